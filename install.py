#!/usr/bin/env python3
"""Installs lsp-llm with the best engine for this machine. See `--help` and docs/install.md."""

# Any Python must be able to read this file, to say that it is too old.
import sys

OLDEST, NEWEST = (3, 11), (3, 15)

if __name__ == "__main__":
    if sys.version_info < OLDEST:
        sys.exit(
            "lsp-llm needs Python 3.11 or newer, and this is Python " + sys.version.split()[0] + "."
            "\nGet one from https://www.python.org/downloads/ and run install.py with it."
        )
    if sys.version_info[:2] > NEWEST:
        sys.stderr.write(
            "This Python is newer than lsp-llm knows, so pip may have to compile some packages. "
            "If that fails, run install.py with Python 3.15.\n"
        )
    sys.dont_write_bytecode = True
    from pathlib import Path

    HERE = Path(__file__).resolve().parent
    sys.path.insert(0, str(HERE))
    from installer.main import main

    sys.exit(main(HERE))
