import json
import runpy
from pathlib import Path

from lsp_llm import __version__
from lsp_llm.config.trust import WORKSPACE_KEYS

EXTENSION = Path(__file__).parents[3] / "editors/vscode"
MANIFEST = (EXTENSION / "package.json").read_text(encoding="utf-8")
SETTINGS = json.loads(MANIFEST)["contributes"]["configuration"]["properties"]


def test_settings_are_the_servers():
    script = EXTENSION / "scripts/settings.py"
    assert runpy.run_path(script)["manifest_text"]() == MANIFEST, f"Run {script}."


def test_a_workspace_can_set_only_what_the_server_allows():
    open_to_it = {
        tuple(name.split(".")[1:])
        for name, setting in SETTINGS.items()
        if setting["scope"] not in ("machine", "application")
    }
    assert open_to_it == set(WORKSPACE_KEYS)


def test_only_models_and_paths_are_ignored_in_the_user_settings_of_a_remote_window():
    assert {name for name, setting in SETTINGS.items() if setting["scope"] == "machine"} == {
        "lsp-llm.server.path",
        "lsp-llm.completion.model",
        "lsp-llm.next_edit.model",
        "lsp-llm.chat.model",
        "lsp-llm.learning.adapter_dir",
        "lsp-llm.models",
    }


def test_each_setting_is_described_and_code_is_markdown():
    for name, setting in SETTINGS.items():
        assert setting.get("description") or setting.get("markdownDescription"), name
        assert "`" not in setting.get("description", ""), name


def test_version_is_the_servers():
    assert json.loads(MANIFEST)["version"] == __version__
