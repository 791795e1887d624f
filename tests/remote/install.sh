#!/usr/bin/env bash
# Installs the CPU builds of llama-server and Ollama that tests/remote/real runs against.
set -euo pipefail

folder="$(cd "$(dirname "$0")/../.." && pwd)/.cache/remote"

# Each has a prefix of its own: in a shared one, Ollama crashes while it loads a model.
install() {
    local program=$1 package=$2
    if [[ -x "$folder/$program/bin/$program" ]]; then
        return
    fi
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is not on PATH. Install it, then run $0 again." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$folder/$program" \
        --override-channels --channel conda-forge "$package=*=cpu*"
}

install llama-server llama.cpp
install ollama ollama
