// The row drawer. The address says which row is open, so that it can be shared and reloaded.
import { isPlainClick } from "./frame.js";
import { follow, redraw } from "./view.js";

const drawer = document.getElementById("drawer");
let wasLabelled = false;
document.addEventListener("hive:labelled", () => (wasLabelled = true));
const openPlace = () => drawer.querySelector("[data-place]")?.dataset.place;
const linkTo = (place) => document.getElementById(`row-${place}`);

// The link to the row beside the open one, or at the end of a page, to the page beside it.
function neighbour(step) {
  const line = linkTo(openPlace())?.closest("tr");
  const beside = (step > 0 ? line?.nextElementSibling : line?.previousElementSibling)?.querySelector("[data-row]");
  return beside ?? (line && document.getElementById(step > 0 ? "next-page" : "previous-page"));
}

function reflect(place) {
  const address = new URL(location);
  if (place) address.searchParams.set("row", place);
  else address.searchParams.delete("row");
  history.replaceState(history.state, "", address);
  document.querySelector("#rows .opened")?.classList.remove("opened");
  linkTo(place)?.closest("tr").classList.add("opened");
  for (const button of drawer.querySelectorAll("[data-step]")) {
    button.hidden = !neighbour(Number(button.dataset.step));
  }
}

const open = (link) => htmx.ajax("GET", link.href, { source: drawer, target: drawer });

async function move(step) {
  const link = neighbour(step);
  if (!link) return;
  if (link.dataset.row) return open(link);
  await follow(link);
  open([...document.querySelectorAll("#rows [data-row]")].at(step > 0 ? 0 : -1));
}

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-row]") && isPlainClick(event)) {
    event.preventDefault();
    open(event.target);
  } else if (event.target.dataset.step) {
    move(Number(event.target.dataset.step));
  }
});
document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1, ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (drawer.open && step && isPlainClick(event) && !event.altKey && !event.target.closest("#dialog, input, textarea")) move(step);
});
drawer.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== drawer) return;
  drawer.scrollTop = 0;
  reflect(openPlace());
});
drawer.addEventListener("close", () => {
  linkTo(openPlace())?.focus();
  reflect(null);
  if (wasLabelled) redraw();
  wasLabelled = false;
});

if (openPlace()) {
  drawer.showModal();
  reflect(openPlace());
}
