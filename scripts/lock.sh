#!/usr/bin/env bash
# Writes the lock files. Needs uv; arguments go to it, as in: --upgrade
set -euo pipefail
cd "$(dirname "$0")/.."
compile() {
  uv pip compile --quiet --universal --python-version 3.14 --no-annotate \
    --custom-compile-command scripts/lock.sh "$@"
}
compile pyproject.toml --output-file requirements.txt "$@"
compile pyproject.toml --extra embeddings --group dev --constraint requirements.txt --output-file requirements-dev.txt "$@"
echo honeyhive==1.7.0 | compile - --output-file tests/environments/honeyhive-1.7.0.txt "$@"
# The protobuf that this release asks for does not load on Python 3.14.
printf 'honeyhive==0.2.44\nsetuptools<81\n' |
  compile - --override <(echo 'protobuf>=5.29') --output-file tests/environments/honeyhive-0.2.44.txt "$@"
# It holds NumPy back, and would take an ancient numba that accepts any.
printf 'ppi-python\nnumba>=0.68\n' | compile - --output-file tests/environments/ppi-python.txt "$@"
