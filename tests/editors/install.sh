#!/usr/bin/env bash
# Installs the terminal editors that the tests drive, and tmux, from conda-forge into
# .cache/editors. What is already there is kept.
set -euo pipefail
cd "$(dirname "$0")/../.."

install() {
    local prefix="$PWD/.cache/editors/$1" spec=$2
    if [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$spec" ]]; then
        return
    fi
    if ! command -v micromamba >/dev/null; then
        echo "install.sh: micromamba is not on PATH. Install it, then run this again." >&2
        exit 1
    fi
    echo "Installing $spec"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$spec"
    echo "$spec" >"$prefix/.installed"
}

install nvim nvim=0.12
install nvim-0.11 nvim=0.11
install helix helix=25.07
install emacs emacs=30
install tmux tmux
