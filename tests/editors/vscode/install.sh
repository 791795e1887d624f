#!/usr/bin/env bash
# Installs what the VS Code tests need, unless it is there: code-server, Chromium and npm packages.
set -euo pipefail
cd "$(dirname "$0")/../../.."

if [[ ! -x .cache/code-server/bin/code-server ]]; then
  micromamba create --yes --quiet --prefix "$PWD/.cache/code-server" \
    --override-channels --channel conda-forge code-server=4.114
fi

if ! command -v chromium >/dev/null; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core
fi

cd editors/vscode
if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
  npm ci --no-audit --no-fund
fi
