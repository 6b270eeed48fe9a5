// The evaluator editor: testing and saving the draft, and keeping it in this browser until it is saved.
import { createEditor, jsonSupport, markLine, promptSupport, pythonSupport, setText, textOf } from "./code.js";

const form = document.getElementById("editor");
const fields = form.elements;
const byId = (id) => document.getElementById(id);
const isJudge = fields.language.value === "judge";
const readOnly = "readOnly" in form.dataset;
// Each tab keeps a draft of its own, so that saving in one does not take away another's.
const draftPrefixOf = ({ pathname, search }) => `hive-draft:${form.dataset.user}:${pathname}?${new URLSearchParams(search).get("template") ?? ""}#`;
const draftPrefix = draftPrefixOf(location);
const draftKey = draftPrefix + Date.now();
const settingNames = ["returns", "direction", "passing_low", "passing_high", "needs_ground_truth"];
// Python's settings are in its code.
const draftNames = isJudge
  ? ["name", "model", "description", "temperature", "max_tokens", "scale_low", "scale_high", "labels", ...settingNames]
  : ["name"];

const valueOf = (name) => (fields[name].type === "checkbox" ? fields[name].checked : fields[name].value);
const setValue = (name, value) => (fields[name][fields[name].type === "checkbox" ? "checked" : "value"] = value);

function post(action, more = {}) {
  const body = new URLSearchParams(new FormData(form));
  for (const [name, value] of Object.entries({ text: textOf(source), datapoint: textOf(datapoint), ...more })) body.set(name, value);
  return fetch(`${form.dataset.api}${action}/`, { method: "POST", body, redirect: "manual" });
}

const isJson = (response) => response?.ok && response.headers.get("Content-Type").includes("json");

// Gives the reply if it is JSON. Otherwise shows the result, or the trouble, in the pane.
async function ask(action, pane, more) {
  const ticket = (pane.ticket = {});
  pane.ariaBusy = "true";
  await applySettings();
  const response = await post(action, more).catch(() => null);
  const content = response?.ok ? await response.text() : "";
  if (pane.ticket !== ticket) return null;
  pane.ariaBusy = "false";
  if (isJson(response)) return JSON.parse(content);
  const trouble = response ? "Hive could not do that. Reload the page: your draft is kept." : "Hive is not answering. Your draft is kept.";
  htmx.swap(pane, content || `<p class="notice error">${trouble}</p>`, { swapStyle: "innerHTML" });
  const fault = pane.querySelector("[data-line]");
  if (!isJudge) markLine(source, Number(fault?.dataset.line), fault?.querySelector("[data-cause]").textContent);
  return null;
}

async function check(more) {
  if (readOnly) return null;
  const sent = textOf(source);
  const response = await post("check", more).catch(() => null);
  const reply = isJson(response) ? await response.json() : null;
  if (reply && !isJudge && sent === textOf(source)) {
    setText(source, reply.text);
    byId("settings").disabled = !reply.settings;
    byId("settings-note").hidden = Boolean(reply.settings || reply.error);
    for (const name of reply.settings && !settingsAreNew ? settingNames : []) {
      if (fields[name] !== document.activeElement) setValue(name, reply.settings[name]);
    }
    if (reply.function) fields.name.placeholder = reply.function;
    showSettings();
  }
  return reply;
}

// A value that is still being typed counts too, when Run or Save is pressed.
let settingsAreNew = false;
let applying = null;
function applySettings() {
  if (settingsAreNew) applying = check({ apply: "" });
  settingsAreNew = false;
  return applying;
}

function showSettings() {
  const kind = fields.returns.value || "any";
  for (const part of form.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(kind);
  for (const option of fields.direction.querySelectorAll("[data-boolean]")) {
    option.textContent = kind === "boolean" ? option.dataset.boolean : option.dataset.number;
  }
}

function parsedDatapoint() {
  try {
    return JSON.parse(textOf(datapoint)) ?? {};
  } catch {
    return {};
  }
}

let datapointIsNew = false;
function takeDatapointNews() {
  const wasNew = datapointIsNew;
  datapointIsNew = false;
  return wasNew;
}

const shared = { nonce: form.dataset.nonce, readOnly };
const source = createEditor(
  byId("source"),
  { ...shared, label: isJudge ? "Prompt" : "Code", onChange: () => keepDraft() },
  isJudge ? promptSupport(check, takeDatapointNews) : pythonSupport(check, parsedDatapoint),
);
const datapoint = readOnly ? null : createEditor(byId("datapoint"), { ...shared, label: "Datapoint", onChange: recheck }, jsonSupport());

function recheck() {
  datapointIsNew = true;
  source.dispatch({});
}

const snapshot = () => ({ text: textOf(source), values: draftNames.map(valueOf) });
const asSaved = JSON.stringify(snapshot());
const began = snapshot().values;

let isLeaving = false;
function keepDraft() {
  if (isLeaving) return;
  const changed = JSON.stringify(snapshot()) !== asSaved;
  byId("unsaved").hidden = !changed;
  // With the version that it began from, so that a draft left for a week cannot overwrite that week's saves unasked.
  if (changed) localStorage.setItem(draftKey, JSON.stringify({ ...snapshot(), base: fields.base.value, began }));
  else localStorage.removeItem(draftKey);
}

function restoreDraft() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(draftPrefix)).sort();
  const own = sessionStorage.getItem(draftPrefix);
  sessionStorage.setItem(draftPrefix, draftKey);
  if (own === "done") return; // Having just saved or discarded, it shows what is saved and not another tab's draft.
  const key = keys.includes(own) ? own : keys.at(-1);
  const draft = JSON.parse(localStorage.getItem(key));
  localStorage.removeItem(key); // It becomes this tab's.
  if (!draft || JSON.stringify({ text: draft.text, values: draft.values }) === asSaved) return;
  fields.base.value = draft.base;
  // A field that was left alone follows the page, whose model may name a provider that has been added since.
  draftNames.forEach((name, place) => draft.values[place] !== draft.began[place] && setValue(name, draft.values[place]));
  setText(source, draft.text);
  keepDraft();
}

function leaveFor(address) {
  isLeaving = true;
  localStorage.removeItem(draftKey);
  const next = new URL(address, location.href);
  sessionStorage.setItem(draftPrefixOf(next), "done");
  sessionStorage.setItem(`hive-datapoint:${next.pathname}`, JSON.stringify([textOf(datapoint), fields.output_name.value]));
  location.assign(address);
}

function restoreDatapoint() {
  const key = `hive-datapoint:${location.pathname}`;
  const [text, outputName] = JSON.parse(sessionStorage.getItem(key)) ?? [];
  sessionStorage.removeItem(key);
  if (text) {
    setText(datapoint, text);
    fields.output_name.value = outputName;
  }
}

async function save(more) {
  if (byId("save-result").ariaBusy === "true") return;
  const saved = await ask("save", byId("save-result"), more);
  if (saved) leaveFor(saved.url);
}

async function fetchDatapoint(more) {
  const row = await ask("datapoint", byId("test-result"), more);
  if (row) {
    fields.source.value = row.source;
    fields.output_name.value = row.output_name;
    setText(datapoint, row.text);
    byId("test-result").replaceChildren(hint);
  }
}

const hint = byId("test-result")?.firstElementChild;
function test() {
  byId("try-result").querySelector(":scope > .notice")?.remove(); // It was about an earlier draft.
  if (!byId("save-result").querySelector("button")) byId("save-result").replaceChildren(); // Unless it offers a choice.
  ask("test", byId("test-result"));
}
const actions = {
  "#save": () => save(),
  "[data-save-over]": ({ saveOver }) => save({ base: saveOver }),
  "#discard, [data-discard]": () => confirm("Discard your unsaved changes?") && leaveFor(location.pathname + location.search),
  "#test": test,
  "#try": () => ask("try", byId("try-result")),
  "#tune": () => ask("tune", byId("tune-result")),
  "#latest": () => fetchDatapoint({ latest: "" }),
  "#random": () => fetchDatapoint(),
  "[data-place]": ({ place, source }) => fetchDatapoint({ place, source }),
};

form.addEventListener("submit", (event) => event.preventDefault());
if (!readOnly) {
  restoreDraft();
  restoreDatapoint();
  form.addEventListener("click", ({ target }) => {
    for (const [selector, act] of Object.entries(actions)) {
      const button = target.closest(selector);
      if (button) act(button.dataset);
    }
  });
  form.addEventListener("input", keepDraft);
  addEventListener("pagehide", keepDraft); // A tab that was opened since may have taken it.
  addEventListener("pageshow", () => (isLeaving = false));
  byId("settings").addEventListener("input", () => (settingsAreNew = !isJudge));
  fields.source?.addEventListener("change", () => fetchDatapoint());
  byId("settings").addEventListener("change", ({ target }) => {
    if (target === fields.returns && ["boolean", "label"].includes(target.value)) fields.passing_low.value = fields.passing_high.value = "";
    showSettings();
    if (isJudge) keepDraft();
    else applySettings();
  });
  document.addEventListener("keydown", (event) => {
    const act = (event.ctrlKey || event.metaKey) && { Enter: test, s: save }[event.key];
    if (act) {
      event.preventDefault();
      if (!event.repeat) act();
    }
  });
}
showSettings();
form.inert = false; // Until now, a click would have done nothing.
