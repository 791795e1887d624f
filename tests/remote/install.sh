#!/usr/bin/env bash
# Installs the CPU builds of llama-server and Ollama that tests/remote/real runs against.
set -euo pipefail

prefix="$(cd "$(dirname "$0")/../.." && pwd)/.cache/remote"
if [[ -x "$prefix/bin/llama-server" && -x "$prefix/bin/ollama" ]]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH. Install it, then run $0 again." >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    'llama.cpp=*=cpu*' 'ollama=*=cpu*'
