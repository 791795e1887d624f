#!/usr/bin/env bash
# Runs a Windows program under the Wine that install.sh unpacked. `python` is the tests' Python.
set -euo pipefail

folder="$(cd "$(dirname "$0")/../../.cache/windows" && pwd -P)"
export WINEPREFIX="$folder/prefix" WINEDEBUG="${WINEDEBUG:--all}" LC_ALL=C.UTF-8
export LD_LIBRARY_PATH="$folder/wine/usr/lib/x86_64-linux-gnu"
# No .NET, browser, menu entries or debugger, which would hang a crash.
# Wine's own C library lacks functions that numpy calls.
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b"
unset DISPLAY WAYLAND_DISPLAY "${!XDG_@}" "${!PYTHON@}"

case $1 in
    --wait) exec "$folder/wine/usr/lib/wine/wineserver" --wait ;;
    python) set -- "$folder/venv/Scripts/python.exe" "${@:2}" ;;
esac
# Windows' Python cannot use a Unix file or socket as a standard stream.
true | "$folder/wine/usr/lib/wine/wine64" "$@" 2>&1 | cat
