#!/usr/bin/env bash
# Installs the type checkers that run beside lsp-llm in tests and benchmarks, into .cache/checkers.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages="pyright@1.1 typescript@5 typescript-language-server@4"
prefix=.cache/checkers
if [[ ! -f $prefix/.installed || $(<"$prefix/.installed") != "$packages" ]]; then
    mkdir -p "$prefix"
    # shellcheck disable=SC2086
    npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock --silent $packages
    echo "$packages" >"$prefix/.installed"
fi
