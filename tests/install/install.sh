#!/usr/bin/env bash
# Installs the oldest and the newest Python that the README claims.
set -euo pipefail

folder="$(cd "$(dirname "$0")/../.." && pwd)/.cache/python"

if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH. Install it, then run $0 again." >&2
    exit 1
fi

install() {
    local age=$1 version=$2
    if [[ ! -x "$folder/$age/bin/python$version" ]]; then
        rm -rf "${folder:?}/$age"
        micromamba create --yes --quiet --prefix "$folder/$age" \
            --override-channels --channel conda-forge "python=$version"
    fi
}

install oldest 3.11
install newest 3.15
