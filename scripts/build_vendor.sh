#!/usr/bin/env bash
# Rebuilds static/vendor from npm packages. The result is committed, so only maintainers need Node.
set -euo pipefail
vendor="$(cd "$(dirname "$0")/.." && pwd)/static/vendor"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

# fetch FOLDER PACKAGE FILE... copies the files, and the package's licence if it ships one.
fetch() {
  local folder="$vendor/$1" package="$2"
  shift 2
  rm -rf package "$folder"
  tar -xzf "$(npm pack --silent "$package")"
  mkdir -p "$folder"
  for file in "$@"; do cp "package/$file" "$folder/"; done
  find package -maxdepth 1 -iname 'licen[sc]e*' -exec cp {} "$folder/LICENSE" \;
}

fetch tabler @tabler/core@1.7.4 dist/css/tabler.min.css
fetch plotly plotly.js-cartesian-dist-min@4.1.1 plotly-cartesian.min.js
fetch inter @fontsource-variable/inter@6.0.3 \
  files/inter-latin-wght-normal.woff2 files/inter-latin-ext-wght-normal.woff2

sed -i.bak '/sourceMappingURL/d' "$vendor/tabler/tabler.min.css" && rm "$vendor/tabler/"*.bak

# CodeMirror comes as many modules, which are bundled into one.
npm install --silent --no-package-lock --prefix . esbuild@0.28.2 codemirror@6.0.2 @lezer/highlight@1.2.5 \
  @codemirror/{autocomplete@6.20.4,commands@6.11.2,lang-json@6.0.2,lang-python@6.2.1,language@6.13.2} \
  @codemirror/{lint@6.9.8,state@6.7.6,view@6.45.0}
cat >codemirror.js <<'JS'
export { basicSetup, minimalSetup } from "codemirror";
export { indentWithTab } from "@codemirror/commands";
export { json, jsonParseLinter } from "@codemirror/lang-json";
export { python } from "@codemirror/lang-python";
export { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
export { linter, lintGutter, setDiagnostics } from "@codemirror/lint";
export { EditorState, Prec } from "@codemirror/state";
export { Decoration, EditorView, keymap, MatchDecorator, ViewPlugin } from "@codemirror/view";
export { tags } from "@lezer/highlight";
JS
rm -rf "$vendor/codemirror"
npx esbuild codemirror.js --bundle --minify --format=esm --log-level=warning --outdir="$vendor/codemirror"
cp node_modules/codemirror/LICENSE "$vendor/codemirror/"
