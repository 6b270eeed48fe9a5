// Keeps a page and its address in step. A link or form names, in `data-sets`, the parameters that it changes.
import { isPlainClick } from "./frame.js";

const SEARCH_DELAY_MS = 350;
const REFRESH_MS = 2000;
// Changing only these redraws only that part. Anything else redraws the whole view.
const PARTS = { rows: ["sort", "page", "col"], chart: ["chart", "metric", "label", "by"] };

const view = document.getElementById("view");
const source = document.getElementById("navigator");
let pending = null;

function load(address, part, { remember = true } = {}) {
  const request = (pending = { address, part, remember });
  const done = () => {
    if (pending === request) pending = null;
    view.ariaBusy = Boolean(pending?.remember);
  };
  view.ariaBusy = remember;
  return htmx.ajax("GET", address, { source, target: `#${part}` }).then(done, done);
}

export function change(names, values) {
  // A change that is still on its way is kept, together with the part that it redraws.
  const waiting = pending?.remember ? pending : null;
  const address = new URL(waiting?.address ?? location);
  let part = Object.keys(PARTS).find((each) => names.every((name) => PARTS[each].includes(name))) ?? "view";
  for (const name of [...names, "row", ...(part === "chart" ? [] : ["page"])]) address.searchParams.delete(name);
  for (const [name, value] of values) {
    if (names.includes(name) && (value || name === "value")) address.searchParams.append(name, value);
  }
  if ((waiting && waiting.part !== part) || !document.getElementById(part)) part = "view";
  return load(address.href, part);
}

export const redraw = () => load(location.href, "view", { remember: false });
export const follow = (link) => change(link.dataset.sets.split(" "), new URL(link.href).searchParams);
const send = (form) => change(form.dataset.sets.split(" "), new FormData(form));
const closeMenus = () => document.querySelectorAll("details.menu[open]").forEach((menu) => (menu.open = false));

function showControls() {
  const parameters = new URL(location).searchParams;
  for (const [id, name] of [["search", "q"], ["group", "group"], ["window", "window"]]) {
    const control = document.getElementById(id);
    if (control) control.value = parameters.get(name) ?? "";
  }
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.elt !== source || !detail.shouldSwap) return;
  // The server may have tidied the address.
  if (pending?.remember && detail.xhr.responseURL !== location.href) history.pushState(null, "", detail.xhr.responseURL);
  const scrolled = [...view.querySelectorAll("[id] > :is(.table-scroll, .panel-body)")].map((box) => {
    const selector = `#${box.parentElement.id} > .${box.classList[0]}`;
    return [selector, box.scrollLeft, pending?.remember ? 0 : box.scrollTop];
  });
  const restore = () => scrolled.forEach(([selector, left, top]) => view.querySelector(selector)?.scrollTo(left, top));
  document.addEventListener("htmx:afterSwap", restore, { once: true });
});

// Such a link acts on the rows that are shown. It keeps its own values of the parameters that it names.
function aimAtView({ target }) {
  const link = target.closest("a[data-with-view]");
  if (!link) return;
  const parameters = new URL(location).searchParams;
  for (const kept of link.dataset.withView.split(" ").filter(Boolean)) {
    parameters.set(kept, new URL(link.href).searchParams.get(kept));
  }
  parameters.delete("row");
  link.search = parameters;
}
for (const name of ["pointerdown", "click"]) document.addEventListener(name, aimAtView, true);

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-sets]");
  if (link && isPlainClick(event)) {
    event.preventDefault();
    closeMenus();
    await follow(link);
    if (link.dataset.sets === "group") showControls();
    const rows = document.getElementById("rows");
    if (link.dataset.sets === "page" && rows.getBoundingClientRect().top < 0) rows.scrollIntoView();
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.sets) return;
  event.preventDefault();
  closeMenus();
  send(event.target);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("form[data-sets]:not([data-on-submit]) select")) send(target.form);
});

let typing;
document.getElementById("search").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => send(target.form), SEARCH_DELAY_MS);
});

document.addEventListener("hive:pick", ({ detail }) => change(["add"], detail.map((condition) => ["add", condition])));

for (const menu of document.querySelectorAll("details[data-loads]")) {
  const list = document.getElementById(menu.dataset.loads);
  const fill = () => (menu.open ? htmx.ajax("GET", location.href, { source: list, target: list }) : list.replaceChildren());
  menu.addEventListener("toggle", fill);
  if (menu.open) fill();
}

addEventListener("popstate", () => {
  document.getElementById("drawer").close();
  showControls();
  redraw();
});

// New scores redraw the view, but not under someone's hands.
let isPressed = false;
document.addEventListener("pointerdown", () => (isPressed = true), true);
document.addEventListener("pointerup", () => (isPressed = false), true);
let refreshedAt = Date.now();
async function refresh() {
  // A view that is slow to draw says how long it should last.
  const lasts = Number(view.querySelector("[data-refreshes]")?.dataset.refreshes) || REFRESH_MS;
  const isInUse = isPressed || view.querySelector("details[open], input:focus, select:focus:hover");
  if (pending || isInUse || document.hidden || Date.now() - refreshedAt < lasts) return;
  await redraw();
  refreshedAt = Date.now();
}
document.addEventListener("hive:progress", refresh);
setInterval(() => view.querySelector("[data-refreshes]") && refresh(), REFRESH_MS / 4);

if (view.querySelector("[data-deferred]")) redraw();
