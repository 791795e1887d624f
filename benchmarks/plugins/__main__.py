"""How long each feature takes in the real editors, from the user's key to the screen.

Each editor is set up as `lsp-llm setup` says, with no other language server. The server is the
real one, and its model is a scripted service on loopback that answers at once, so these times are
those of the editor, the plugin and the server. It needs what `make test-editors` installs.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.features import SIZES, write_project
from benchmarks.first_answers import Timing
from benchmarks.machine import hardware
from benchmarks.markdown import table
from benchmarks.plugins.session import Session, echo
from benchmarks.plugins.terminals import TimedEmacs, TimedHelix, TimedNeovim
from benchmarks.plugins.vscode import TimedVsCode
from harness.editors.drivers import write_config
from harness.service import SCRIPTED_SETTINGS, Service, serving

EDITORS = {"neovim": TimedNeovim, "emacs": TimedEmacs, "helix": TimedHelix, "vscode": TimedVsCode}


def timings(name: str, size: tuple[int, int], plugin: bool) -> Iterator[Timing]:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, XDG_CONFIG_HOME=f"{folder}/.config"),
        serving(Service()) as model,
    ):
        home = Path(folder).resolve()
        (home / "project").mkdir()
        file = write_project(home / "project", *size)
        write_config("lsp-llm/config.toml", SCRIPTED_SETTINGS.format(url=model.url))
        with EDITORS[name].started(home, file, plugin) as editor:
            if plugin:
                yield from Session(editor, model, home, file).timings()
            else:
                yield "a key's echo, without lsp-llm", echo(editor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--editors", nargs="+", choices=EDITORS, default=list(EDITORS))
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in dict.fromkeys(parser.parse_args().editors):
        for size in SIZES.values():
            for plugin in (False, True):
                for title, taken in timings(name, size, plugin):
                    rows[EDITORS[name].title, title].append(f"{1000 * taken:,.1f}")
    heading = f"Milliseconds from the key to the screen, on {hardware()}"
    print(table(heading, ("", "", *SIZES), ((*key, *row) for key, row in rows.items())))


if __name__ == "__main__":
    main()
