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

// A comment that has no answer yet lasts through a skip, or a correction of the ground truth.
const turn = document.getElementById("turn");
const draftKey = () => `comment ${location.pathname} ${turn.querySelector(".turn").dataset.number}`;
function restoreComment() {
  const box = document.getElementById("comment");
  if (box) box.value ||= sessionStorage.getItem(draftKey()) ?? "";
}
turn.addEventListener("input", ({ target }) => sessionStorage.setItem(draftKey(), target.value));
turn.addEventListener("htmx:afterSwap", () => {
  restoreComment();
  scrollTo(0, 0);
});
restoreComment();
