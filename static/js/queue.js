// A labelling queue's keys. Each control names its own in `data-key`.

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("textarea")) return key === "Escape" && target.blur();
  const control = [...document.querySelectorAll("#turn [data-key]")].find((each) => each.dataset.key === key.toLowerCase());
  // A key that is held down must not label rows that nobody has read.
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
});
document.getElementById("turn").addEventListener("htmx:afterSwap", () => scrollTo(0, 0));
