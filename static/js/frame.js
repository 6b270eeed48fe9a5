// What every page does: menus, dialogs, rows that are links, and saying when a request has failed.

export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey);

const dialog = document.getElementById("dialog");
const trouble = document.getElementById("trouble");

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

document.addEventListener("focusin", ({ target }) => closeMenus(target));
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") {
    target.closest("details.menu[open]")?.querySelector("summary").focus();
    closeMenus(null);
  }
});

// A drag that selects text and ends on the backdrop also counts as a click on the dialog.
let pressed;
document.addEventListener("pointerdown", ({ target }) => (pressed = target));

document.addEventListener("click", (event) => {
  const { target } = event;
  closeMenus(target);
  const opener = target.closest("a[data-dialog]");
  if (opener && isPlainClick(event)) {
    event.preventDefault();
    closeMenus(null);
    htmx.ajax("GET", opener.href, { target: dialog });
  } else if (target.closest("dialog [data-close]") || (target.matches("dialog") && pressed === target)) {
    event.preventDefault();
    target.closest("dialog").close();
  } else if (target.matches("[data-copy]")) {
    const field = document.getElementById(target.dataset.copy);
    field.select();
    navigator.clipboard?.writeText(field.value).then(() => (target.textContent = "Copied"));
  } else if (!target.closest("a, button, input, .tick") && getSelection().isCollapsed) {
    target.closest("tr[data-href]")?.querySelector(".row-link").click();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("form[data-submits] select")) target.form.requestSubmit();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.matches("dialog") && !target.open) target.showModal();
});

// htmx has no setting for this: it logs a request that a newer one replaced as an error, though nothing failed.
document.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  const tidyUp = xhr.onabort;
  xhr.onabort = () => {
    const { error } = console;
    console.error = console.debug;
    tidyUp();
    console.error = error;
  };
});

// An open dialog covers the page's notice, so it gets a copy.
let troubled = null; // The element whose request was refused.
function showTrouble(text, element = null) {
  troubled = element;
  trouble.hidden = !text;
  trouble.textContent = text;
  dialog.querySelector(".trouble")?.remove();
  const copy = Object.assign(trouble.cloneNode(true), { id: "", className: "notice error trouble" });
  if (text && dialog.open) dialog.querySelector(".actions")?.before(copy);
}

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const { elt, triggeringEvent } = detail.requestConfig;
  if (!trouble || elt.matches("[data-quiet]")) return;
  if (!detail.failed) {
    // A page that refreshes itself must not clear what nobody has had time to read.
    if (triggeringEvent || !troubled || troubled === elt) showTrouble("");
    return;
  }
  const reasons = {
    403: "You are not allowed to do that.",
    404: "That is no longer there. Reload the page.",
  };
  showTrouble(reasons[detail.xhr.status] ?? "Something went wrong in Hive. Its log has the cause.", elt);
});

document.addEventListener("htmx:sendError", ({ detail }) => {
  const unreachable = "Hive is not answering";
  if (detail.elt.matches(".worker-status")) {
    detail.elt.textContent = unreachable;
  } else if (trouble && !detail.elt.matches("[data-quiet]")) {
    showTrouble(`${unreachable}. Check that it is running, then try again.`);
  }
});
