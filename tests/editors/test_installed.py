"""`lsp-llm setup` from a wheel, unpacked where a path needs every kind of quoting."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from harness.editors.terminal import program


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / 'Zoë\'s "tools", 😀'
    builder = WheelBuilder(str(Path(__file__).parents[2]))
    [wheel] = builder.build(directory=str(folder.parent), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "lib")
    script = folder / "lsp-llm"
    script.write_text(f"#!{sys.executable}\nfrom lsp_llm.__main__ import main\nmain()\n")
    script.chmod(0o755)
    return script


def setup(command, editor):
    environment = {**os.environ, "PYTHONPATH": str(command.parent / "lib")}
    return output("./lsp-llm", "setup", editor, cwd=command.parent, env=environment)


def output(*arguments, **options):
    return subprocess.check_output(arguments, encoding="utf-8", **options)


def test_vscode(command):
    [(key, path)] = json.loads(setup(command, "vscode")).items()
    assert path == str(command)
    assert f'"{key}"' in (Path(__file__).parents[2] / "editors/vscode/package.json").read_text()


def test_helix(command):
    config = tomllib.loads(setup(command, "helix"))
    assert config["language-server"] == {"lsp-llm": {"command": str(command), "timeout": 300}}


def test_neovim(command, tmp_path):
    init = tmp_path / "init.lua"
    report = """
        io.write(require('lsp-llm.server').cmd()[1], '\\n')
        io.write(vim.fs.normalize(debug.getinfo(require('lsp-llm').setup).source:sub(2)))
    """
    init.write_text(setup(command, "neovim") + report, encoding="utf-8")
    assert output(program("nvim", "nvim"), "--clean", "-l", init).splitlines() == [
        str(command),
        str(command.parent / "lib/lsp_llm/editors/neovim/lua/lsp-llm/init.lua"),
    ]


def test_emacs(command, tmp_path):
    init = tmp_path / "init.el"
    report = '(princ (concat lsp-llm-program "\\n" (locate-library "lsp-llm")))'
    init.write_text(setup(command, "emacs") + report, encoding="utf-8")
    emacs = [program("emacs", "emacs"), "-Q", "--batch", "-l", init]
    assert output(*emacs, env={**os.environ, "LC_ALL": "C.UTF-8"}).splitlines() == [
        str(command),
        str(command.parent / "lib/lsp_llm/editors/emacs/lsp-llm.el"),
    ]
