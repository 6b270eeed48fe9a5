// A change of role has the list of evaluators drawn again. What was ticked while that was on its way stays ticked.

const picker = document.querySelector("#picker");
const boxes = () => [...picker.querySelectorAll("[name=evaluator]:enabled")];
let ticks = new Map();

picker?.addEventListener("htmx:beforeSwap", () => {
  ticks = new Map(boxes().map((box) => [box.value, box.checked]));
});

picker?.addEventListener("htmx:afterSwap", () => {
  for (const box of boxes()) box.checked = ticks.get(box.value) ?? box.checked;
});
