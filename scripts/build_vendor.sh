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
