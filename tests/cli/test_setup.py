import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from harness import COMMAND
from lsp_llm.cli.setup import EditorName, configuration
from lsp_llm.errors import UserError

EDITORS = Path(__file__).parents[2] / "editors"


@pytest.mark.parametrize("start", [[COMMAND], [sys.executable, "-m", "lsp_llm"]])
def test_it_prints_the_shipped_file_with_the_absolute_path(start):
    printed = tomllib.loads(subprocess.check_output([*start, "setup", "helix"], encoding="utf-8"))
    shipped = tomllib.loads((EDITORS / "helix/languages.toml").read_text(encoding="utf-8"))
    server = {"command": COMMAND, "timeout": 300}
    assert printed == {**shipped, "language-server": {"lsp-llm": server}}


@pytest.mark.parametrize("editor", EditorName)
def test_backslashes_and_quotes_are_escaped(editor):
    printed = configuration(editor, Path(r'C:\1 "é"\lsp-llm.exe'), EDITORS)
    assert r'"C:\\1 \"é\"\\lsp-llm.exe"' in printed


def test_a_path_that_is_not_text_is_refused():
    with pytest.raises(UserError, match="plainer name"):
        configuration(EditorName.HELIX, Path("/caf\udce9/lsp-llm"), EDITORS)
