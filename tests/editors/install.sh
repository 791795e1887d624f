#!/usr/bin/env bash
# Installs the terminal editors that the tests drive, and tmux, from conda-forge into
# .cache/editors, and Corfu and Company from Debian. What is already there is kept.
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

# Emacs's completion popups are not in conda-forge, and Corfu is not in Debian before 13.
# They are only Lisp, so they are unpacked here whatever the system's own release.
install_popups() {
    local target="$PWD/.cache/editors/emacs-popups"
    local packages=(elpa-company elpa-corfu elpa-corfu-terminal elpa-popon elpa-compat)
    local keys=/usr/share/keyrings/debian-archive-keyring.gpg
    if [[ -f $target/.installed && $(<"$target/.installed") == "${packages[*]}" ]]; then
        return
    fi
    if ! command -v apt-get >/dev/null || [[ ! -f $keys ]]; then
        echo "install.sh: Corfu and Company need apt-get and debian-archive-keyring." >&2
        exit 1
    fi
    echo "Installing ${packages[*]}"
    rm -rf "$target"
    mkdir -p "$target/apt/lists/partial"
    local mirror
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' || true)
    : "${mirror:?apt needs a Debian mirror among its sources, for Corfu and Company}"
    echo "deb [signed-by=$keys] $mirror trixie main" >"$target/apt/debian.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$target/apt/debian.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$target/apt/lists" -o "Dir::Cache=$target/apt"
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
    (cd "$target/apt" && "${apt[@]}" update && "${apt[@]}" download "${packages[@]}")
    for archive in "$target"/apt/*.deb; do
        dpkg-deb --extract "$archive" "$target"
    done
    rm -r "$target/apt"
    echo "${packages[*]}" >"$target/.installed"
}

install_popups
