import json
import runpy
from pathlib import Path

from lsp_llm import __version__
from lsp_llm.config.trust import WORKSPACE_KEYS

EXTENSION = Path(__file__).parents[3] / "editors/vscode"
MANIFEST = (EXTENSION / "package.json").read_text(encoding="utf-8")


def test_settings_are_the_servers():
    script = EXTENSION / "scripts/settings.py"
    assert runpy.run_path(script)["manifest_text"]() == MANIFEST, f"Run {script}."


def test_a_workspace_can_set_only_what_the_server_allows():
    settings = json.loads(MANIFEST)["contributes"]["configuration"]["properties"]
    open_to_it = {
        tuple(name.split(".")[1:])
        for name, setting in settings.items()
        if setting["scope"] not in ("machine", "application")
    }
    assert open_to_it == set(WORKSPACE_KEYS)


def test_version_is_the_servers():
    assert json.loads(MANIFEST)["version"] == __version__
