"""Holds the manual and the example file to the schema."""

import json
import re
import tomllib
from pathlib import Path

from lsp_llm.config.keys import ANY_NAME, known_keys
from lsp_llm.config.layers import merge
from lsp_llm.config.settings import LocalModel, RemoteModel, Settings
from lsp_llm.config.sources import user_layer
from lsp_llm.config.trust import WORKSPACE_KEYS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
EXAMPLE = (ROOT / "config.example.toml").read_text(encoding="utf-8")
ROWS = {
    tuple(key.split(".")): (default, bool(workspace))
    for key, default, workspace in re.findall(
        r"^\| `([\w.]+)` \| (.*?) \|\s*(\w*)\s*\|", MANUAL, re.MULTILINE
    )
}
SETTINGS = {key for key in known_keys() if len(key) == (3 if key[0] == "models" else 2)}


def test_the_manual_lists_every_setting_and_no_other():
    assert set(ROWS) == SETTINGS


def test_the_manual_gives_the_real_defaults():
    defaults = Settings().model_dump(mode="json")
    remote = RemoteModel(provider="openai", endpoint="http://host")
    model = remote.model_dump() | LocalModel(source="x").model_dump()
    defaults["models"] = {ANY_NAME: model | dict.fromkeys(("source", "provider", "endpoint"))}
    for key, (documented, _) in ROWS.items():
        value = defaults
        for part in key:
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None:
            assert json.loads(documented.strip("`")) == value, key


def test_the_manual_says_what_a_workspace_may_set():
    assert {key for key, (_, allowed) in ROWS.items() if allowed} == set(WORKSPACE_KEYS)


def test_the_example_changes_nothing_until_it_is_edited():
    assert Settings.model_validate(tomllib.loads(EXAMPLE)) == Settings()


def test_the_example_shows_every_setting_with_a_valid_value():
    uncommented = re.sub(r"^# (?=\[|\w+ = )", "", EXAMPLE, flags=re.MULTILINE)
    Settings.model_validate(tomllib.loads(uncommented))
    assert set(re.findall(r"^(\w+) = ", uncommented, re.MULTILINE)) == {k[-1] for k in SETTINGS}


def test_the_settings_of_the_first_release_still_apply_whole():
    sample = Path(__file__).with_name("formats") / "settings-1.toml"
    settings, problems = merge([user_layer(sample)])
    assert problems == []
    written = tomllib.loads(sample.read_text(encoding="utf-8"))
    assert settings.model_dump(mode="json", exclude_unset=True) == written
