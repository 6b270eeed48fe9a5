// The row drawer. The address says which row is open, so that it can be shared and reloaded.
import { isPlainClick } from "./frame.js";

const drawer = document.getElementById("drawer");
const rows = document.getElementById("rows");
const openPlace = () => drawer.querySelector("[data-place]")?.dataset.place;
const linkTo = (place) => document.getElementById(`row-${place}`);

function neighbour(step) {
  const line = linkTo(openPlace())?.closest("tr");
  return (step > 0 ? line?.nextElementSibling : line?.previousElementSibling)?.querySelector("[data-row]");
}

function reflect(place) {
  const address = new URL(location);
  if (place) address.searchParams.set("row", place);
  else address.searchParams.delete("row");
  history.replaceState(history.state, "", address);
  rows.querySelector(".opened")?.classList.remove("opened");
  linkTo(place)?.closest("tr").classList.add("opened");
  for (const button of drawer.querySelectorAll("[data-step]")) {
    button.hidden = !neighbour(Number(button.dataset.step));
  }
}

function open(link) {
  if (link) htmx.ajax("GET", link.href, { source: drawer, target: drawer });
}

rows.addEventListener("click", (event) => {
  if (event.target.matches("[data-row]") && isPlainClick(event)) {
    event.preventDefault();
    open(event.target);
  }
});
drawer.addEventListener("click", ({ target }) => {
  if (target.dataset.step) open(neighbour(Number(target.dataset.step)));
});
document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[event.key];
  if (drawer.open && step && isPlainClick(event)) open(neighbour(step));
});
drawer.addEventListener("htmx:afterSwap", () => {
  drawer.scrollTop = 0;
  reflect(openPlace());
});
drawer.addEventListener("close", () => {
  linkTo(openPlace())?.focus();
  reflect(null);
});

// Sorting and new scores replace the table, which would scroll it back to its first column.
let scrolled = 0;
rows.addEventListener("scroll", ({ target }) => (scrolled = target.scrollLeft), true);
new MutationObserver(() => (rows.firstElementChild.scrollLeft = scrolled)).observe(rows, { childList: true });

if (openPlace()) {
  drawer.showModal();
  reflect(openPlace());
}
