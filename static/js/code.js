// CodeMirror for Python, prompts and JSON, with completion of the datapoint's real field names.
import * as cm from "../vendor/codemirror/codemirror.js";

const PLACEHOLDER = /\{\{([^{}\n]+)\}\}/g;
const { tags } = cm;

const colours = cm.HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null, tags.meta], class: "code-keyword" },
  { tag: [tags.function(tags.definition(tags.variableName)), tags.function(tags.variableName), tags.propertyName], class: "code-name" },
  { tag: [tags.string, tags.special(tags.string)], class: "code-string" },
  { tag: tags.number, class: "code-number" },
  { tag: tags.comment, class: "code-comment" },
]);

// `holder` has the first text in a JSON script element.
export function createEditor(holder, { label, nonce, readOnly, onChange }, extensions) {
  return new cm.EditorView({
    parent: holder,
    doc: JSON.parse(holder.querySelector("script").textContent),
    extensions: [
      // The page handles this key, which would otherwise insert a line.
      cm.Prec.highest(cm.keymap.of([{ key: "Mod-Enter", run: () => true }])),
      extensions,
      cm.syntaxHighlighting(colours),
      cm.EditorView.cspNonce.of(nonce),
      cm.EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      cm.EditorState.readOnly.of(Boolean(readOnly)),
      cm.EditorView.updateListener.of((update) => update.docChanged && onChange?.()),
    ],
  });
}

export const textOf = (view) => view.state.doc.toString();

// Only the part that differs is replaced, so that the cursor stays where it is.
export function setText(view, text) {
  const old = textOf(view);
  let from = 0;
  let kept = 0;
  while (from < Math.min(old.length, text.length) && old[from] === text[from]) from++;
  while (kept < Math.min(old.length, text.length) - from && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  if (old !== text) view.dispatch({ changes: { from, to: old.length - kept, insert: text.slice(from, text.length - kept) } });
}

function onLine(view, number, message, column = 1) {
  const line = view.state.doc.line(Math.min(number, view.state.doc.lines));
  const from = Math.min(line.from + Math.max(column - 1, line.text.search(/\S|$/)), Math.max(line.from, line.to - 1));
  return { from, to: line.to, severity: "error", message };
}

export function markLine(view, number, message) {
  view.dispatch(cm.setDiagnostics(view.state, number ? [onLine(view, number, message)] : []));
}

const completing = (source) => {
  const data = [{ autocomplete: source }];
  return cm.EditorState.languageData.of(() => data);
};

export const jsonSupport = () => [cm.minimalSetup, cm.json(), cm.linter(cm.jsonParseLinter()), cm.EditorView.lineWrapping];

// `check` asks the server about the text, and `datapoint` gives the test pane's, parsed.
export function pythonSupport(check, datapoint) {
  const access = /\b(event|inputs|outputs|ground_truths?|metadata)((?:\[(?:"[^"]*"|'[^']*')\])*)(?:\[|\.get\()(["']?)([^"'\])]*)$/;

  function fields(context) {
    const line = context.state.doc.lineAt(context.pos);
    const match = access.exec(line.text.slice(0, context.pos - line.from));
    if (!match) return null;
    const [, root, path, quote, typed] = match;
    const keys = [...path.matchAll(/\[.(.*?).\](?=\[|$)/g)].map(([, key]) => key);
    const start = root === "event" ? datapoint() : datapoint()[root.replace("truths", "truth")];
    const value = keys.reduce((inner, key) => inner?.[key], start);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return null;
    const written = (key) => (quote ? JSON.stringify(key).slice(1, -1) : JSON.stringify(key));
    const options = Object.keys(value).map((key) => ({ label: key, apply: written(key), type: "property", boost: 9 }));
    return { from: context.pos - typed.length, options };
  }

  async function lint(view) {
    const { error } = (await check()) ?? {};
    return error ? [onLine(view, error.line, error.message, error.column)] : [];
  }

  const keys = cm.keymap.of([cm.indentWithTab]);
  return [cm.basicSetup, cm.python(), cm.indentUnit.of("    "), keys, completing(fields), cm.linter(lint, { delay: 300 }), cm.lintGutter()];
}

export function promptSupport(check, datapointChanged) {
  let names = [];
  const marks = new cm.MatchDecorator({ regexp: PLACEHOLDER, decoration: cm.Decoration.mark({ class: "code-placeholder" }) });
  const highlighter = cm.ViewPlugin.define(
    (view) => ({
      found: marks.createDeco(view),
      update(update) {
        this.found = marks.updateDeco(update, this.found);
      },
    }),
    { decorations: (plugin) => plugin.found },
  );

  function fields(context) {
    const before = context.matchBefore(/\{\{[^{}\n]*/);
    if (!before) return null;
    const opening = before.text.match(/^\{\{\s*/)[0];
    const closing = /^\s*\}\}/.test(context.state.sliceDoc(context.pos, context.pos + 8)) ? "" : "}}";
    const space = opening.length > 2 && context.state.sliceDoc(context.pos, context.pos + 1) !== " " ? " " : "";
    return { from: before.from + opening.length, options: names.map((label) => ({ label, apply: label + space + closing, type: "property" })) };
  }

  async function lint(view) {
    const found = [...textOf(view).matchAll(PLACEHOLDER)];
    const reply = await check();
    names = reply?.names ?? names;
    const unknown = new Map(Object.entries(reply?.unknown ?? {}));
    return found
      .map((match) => ({ from: match.index, to: match.index + match[0].length, severity: "error", message: unknown.get(match[1].trim()) }))
      .filter(({ message }) => message);
  }

  const plainBrackets = [{ closeBrackets: { brackets: [] } }];
  const prose = [cm.EditorView.lineWrapping, cm.Prec.high(cm.EditorState.languageData.of(() => plainBrackets))];
  return [cm.basicSetup, prose, highlighter, completing(fields), cm.linter(lint, { delay: 300, needsRefresh: datapointChanged })];
}
