// Marks the span that is shown, and moves between spans with J and K or the arrow keys.
const tree = document.querySelector(".tree");
const current = () => tree.querySelector("[aria-current]");

tree.addEventListener("htmx:beforeRequest", ({ target }) => {
  current()?.removeAttribute("aria-current");
  target.ariaCurrent = "true";
});
document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1, ...(tree.contains(event.target) && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
  const next = step > 0 ? current()?.nextElementSibling : current()?.previousElementSibling;
  if (!next?.matches("a")) return;
  event.preventDefault();
  next.focus();
  next.click();
});
current()?.scrollIntoView({ block: "nearest" });
