// The playground: buttons that post its form, a draft that is kept as it is typed, and names to insert.

const CHECK_MS = 400;
const form = document.getElementById("playground");
const address = form.getAttribute("hx-post");

function post(values, target, swap = "innerHTML") {
  const dialog = document.querySelector("#dialog[open]");
  const body = { ...htmx.values(form), ...(dialog && htmx.values(dialog)), ...values };
  return htmx.ajax("POST", address, { source: target, target, swap, values: body });
}

let timer;
const prompts = document.getElementById("prompts");
function check() {
  timer = undefined;
  return post({ action: "check" }, prompts, "none");
}

prompts.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(check, CHECK_MS);
});

let template;
prompts.addEventListener("focusin", ({ target }) => {
  if (target.matches("textarea")) template = target;
});

document.addEventListener("click", async ({ target }) => {
  const { action, into, place, insert } = target.dataset;
  if (action) {
    target.disabled = true;
    await post({ action, place }, document.querySelector(into)).finally(() => (target.disabled = false));
  } else if (insert) {
    const box = template?.isConnected ? template : prompts.querySelector("[name=prompt-user]");
    box.focus();
    box.setRangeText(`{{ ${insert} }}`, box.selectionStart, box.selectionEnd, "end");
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

// Enter in a field would otherwise press Try, which costs money.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const isShortcut = event.ctrlKey || event.metaKey;
  if (isShortcut || event.target.matches("input")) event.preventDefault();
  if (isShortcut) form.requestSubmit();
});

addEventListener("pagehide", () => {
  if (timer === undefined) return;
  const draft = new FormData(form);
  draft.set("action", "check");
  navigator.sendBeacon(address, draft);
});
