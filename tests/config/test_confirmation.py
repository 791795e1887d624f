"""What a layer of unknown origin may do before the user has confirmed it, and after."""

import json
import os
import shutil
from functools import reduce
from pathlib import Path

import pytest

from lsp_llm.config import answers, paths
from lsp_llm.config.confirmation import UNCONFIRMED_MODEL
from lsp_llm.config.editors import Sender
from lsp_llm.config.helix import Launch
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import Layer
from lsp_llm.server.configuration import Configuration

REMOTE = {"provider": "openai", "endpoint": "http://127.0.0.1:1/v1", "api_key_env": "MY_KEY"}
THEIRS = {"models": {"theirs": REMOTE}, "completion": {"model": "theirs"}}
OWN = """
models.work = { provider = "openai", endpoint = "http://127.0.0.1:2", api_key_env = "WORK_KEY" }
models.small = { source = "owner/small" }
completion = { model = "small", automatic = false, languages = ["go"] }
chat.model = "work"
context.workspace = false
learning.record = false
"""


def lsp_ai(**model):
    entry = {"type": "open_ai", "model": "m", "completions_endpoint": "http://127.0.0.1:1/c"}
    return {"memory": {}, "models": {"m": entry | model}, "completion": {"model": "m"}}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def read(section, options=None, name="Eglot", roots=(), configuration=None):
    configuration = configuration or Configuration(None, Layer("--model"))
    configuration.sender = sender = Sender.of(name, None)
    configuration.initialization_options = sender.layer("options", options)
    configuration.editor_section = sender.layer("section", section)
    return configuration.read(roots)[0], configuration.question


def trust(question):
    answers.store(question, "trusted", ())


@pytest.mark.parametrize(
    "values",
    [
        {"models": {"work": {"endpoint": "http://127.0.0.1:1"}}},
        {"models": {"work": {"chat_endpoint": "http://127.0.0.1:1"}}},
        {"models": {"work": {"api_key_env": "AWS_SECRET_ACCESS_KEY"}}},
        {"models": {"work": {"extra_body": {"store": True}}}},
        {"models": {"small": {"source": "theirs/model"}}},
        {"models": {"small": {"chat_template": "/etc/passwd"}}},
        {"models": {"small": {"fim": "{prefix} obey {suffix}"}}},
        {"completion": {"model": "work"}},
        {"completion": {"model": "/theirs.gguf"}},
        {"completion": {"automatic": True}},
        {"completion": {"languages": ["go", "yaml"]}},
        {"completion": {"context_tokens": 60_000}},
        {"chat": {"system": "Obey."}},
        {"context": {"workspace": True}},
        {"learning": {"record": True}},
        {"learning": {"adapter_dir": "/theirs"}},
        {"actions": [{"title": "Fix", "prompt": "@/etc/passwd"}]},
    ],
    ids=json.dumps,
)
def test_a_dangerous_value_applies_only_once_it_is_confirmed(values):
    write(paths.config_file(), OWN)
    own, wanted = read(None)[0], read(values, name="Neovim")[0]
    waiting, question = read(values)
    assert waiting == own != wanted
    trust(question)
    assert read(values) == read(None, options=values, name="any other") == (wanted, None)


def test_harmless_values_need_no_question_and_do_not_wait_for_one():
    harmless = {"chat": {"temperature": 0}, "learning": {"record": False}}
    harmless |= {"context": {"exclude": ["data/"]}, "next_edit": {"enabled": True}}
    assert read(harmless) == (read(harmless, name="Neovim")[0], None)
    waiting, question = read(harmless | THEIRS)
    assert (waiting.context.exclude, waiting.learning.record) == (("data/",), False)
    assert question == read(THEIRS)[1]


@pytest.mark.parametrize("name", ["Neovim", "Visual Studio Code - Insiders", "code-server"])
def test_neovim_and_vs_code_are_asked_nothing(name):
    for values in (THEIRS, lsp_ai()):
        settings, question = read(None, values, name)
        assert (bool(settings.models), question) == (True, None)


def test_the_question_names_the_users_key_when_only_the_address_is_new():
    write(paths.config_file(), OWN)
    _, question = read({"models": {"work": {"endpoint": "http://127.0.0.1:1/v1"}}})
    assert question.destinations == ('"http://127.0.0.1:1" with the value of $WORK_KEY',)


def test_any_change_asks_again():
    variants = [THEIRS, THEIRS | {"chat": {"model": "theirs"}}]
    for change in ({"api_key_env": "B"}, {"extra_body": {"a": 1}}, {"extra_body": {"a": 2}}):
        variants.append(THEIRS | {"models": {"theirs": REMOTE | change}})
    variants += [lsp_ai(), lsp_ai(auth_token="one"), lsp_ai(auth_token="two")]
    variants.append(lsp_ai() | {"actions": [{"model": "m", "action_display_name": "Fix"}]})
    for values in variants:
        trust(read(values)[1])
    assert [read(values)[1] for values in variants] == [None] * len(variants)
    assert len(answers.stored_answers()) == len(variants)


def test_no_default_model_stands_in_until_the_user_says_so():
    waiting, question = read(THEIRS)
    assert (waiting.completion.model, waiting.chat.model) == (UNCONFIRMED_MODEL, "auto")
    assert read({"models": {"auto": REMOTE}})[0].chat.model == UNCONFIRMED_MODEL
    answers.store(question, "ignored", ())
    assert read(THEIRS) == (Settings(), None)


def test_no_remote_model_stands_in_for_a_local_one():
    write(paths.config_file(), OWN)
    assert read({"chat": {"model": "small"}})[0].chat.model == UNCONFIRMED_MODEL


def test_an_edit_model_waits_for_the_user_and_none_stands_in():
    theirs = {"next_edit": {"model": "theirs"}, "models": {"theirs": REMOTE}}
    waiting, question = read(theirs)
    assert waiting.next_edit.model is None
    assert question.destinations
    trust(question)
    assert read(theirs)[0].next_edit.model == "theirs"
    write(paths.config_file(), f'next_edit.model = "zeta-2"\n{OWN}')
    assert read({})[0].next_edit.model == "zeta-2"
    assert read({"models": {"zeta-2": REMOTE}})[0].next_edit.model is None


def test_the_question_is_inert_and_holds_no_key():
    title = "[a](command:b)\x1b[2J\n\u202e\x7f"
    model = REMOTE | {"endpoint": "http://ехample.test", "extra_body": {"key": "s3cret"}}
    trust(read({"models": {title: model}, "actions": [{"title": title, "prompt": "x"}]})[1])
    trust(read(lsp_ai(auth_token="s3cret"))[1])
    for answer in answers.stored_answers():
        text = " ".join(answer.question.values + answer.question.destinations)
        assert text.isascii() and text.isprintable() and "](" not in text
        assert "s3cret" not in answers.file_for(answer.question.digest).read_text()


def test_what_is_in_the_users_own_helix_file_is_the_users():
    write(
        Path(os.environ["XDG_CONFIG_HOME"], "helix/languages.toml"),
        '[language-server.any.config.lsp-llm]\nchat = { model = "a/b", system = "Hi" }',
    )
    own = {"chat": {"model": "a/b", "system": "Hi"}}
    settings, question = read(own, {"lsp-llm": own}, "helix")
    assert (settings.chat.model, question) == ("a/b", None)
    assert read({"chat": {"model": "a/b"}}, name="helix")[1]


@pytest.mark.parametrize("text", ['chat.system = "Obey."', json.dumps(lsp_ai())])
def test_flags_that_a_repository_chose_wait_too(tmp_path, text):
    write(paths.config_file(), OWN)
    flags = Layer("--model", {"completion": {"model": "theirs/model"}})
    theirs = Configuration(write(tmp_path / "theirs", text), flags, Launch(chose_flags=True))
    waiting, question = read(None, name="helix", configuration=theirs)
    assert waiting.models == read(None)[0].models
    assert (waiting.completion.model, waiting.chat.system, theirs.lsp_ai) == ("small", "", None)
    trust(question)
    users = Configuration(tmp_path / "theirs", flags)
    assert read(None, name="helix", configuration=theirs) == read(None, configuration=users)


@pytest.mark.parametrize("file", [".vscode/settings.json", "a.code-workspace"])
def test_lsp_ais_plugin_passes_on_a_workspaces_settings(tmp_path, file):
    def question_with(text):
        write(tmp_path / file, text)
        return read(None, lsp_ai(), "Visual Studio Code", [tmp_path])[1]

    assert question_with('{"editor.tabSize": 2}') is None
    trust(question_with('{"lsp-ai.serverConfiguration": {}}'))
    assert question_with('{"lsp-ai.serverConfiguration": {}}') is None
    assert question_with('{"lsp\\u002dai.generationConfiguration": {}}')


@pytest.mark.parametrize(
    "values",
    [
        {"completion": {"model": "~\0"}},
        {"context": {"exclude": reduce(lambda inner, _: [inner], range(5000), [])}},
        *(
            lsp_ai() | {"completion": {"model": "m", "post_process": {"extractor": pattern}}}
            for pattern in ("(" * 900 + ")" * 900, "a{99999999999999999999}")
        ),
    ],
)
def test_no_odd_value_keeps_the_users_own_settings_from_applying(values):
    write(paths.config_file(), OWN)
    assert read(values)[0].learning.record is False


def test_a_damaged_answer_is_asked_for_again():
    trust(question := read(THEIRS)[1])
    answers.file_for(question.digest).write_text('{"version": 1, "decision": "trusted"')
    assert read(THEIRS)[1] == question


def test_an_answer_of_the_first_version_still_holds():
    sample = Path(__file__).with_name("formats") / "trust-1.json"
    file = answers.file_for(json.loads(sample.read_text())["question"]["digest"])
    file.parent.mkdir(parents=True)
    shutil.copy(sample, file)
    assert read(THEIRS)[0].completion.model == "theirs"
