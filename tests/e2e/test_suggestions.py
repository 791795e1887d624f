"""What a typist gets from the real model, and what it costs the model."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import ON_BATTERY
from harness.tiny_models import tiny_gguf
from lsp_llm.context.budget import default_tokens
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.text.tokens import CHARACTERS_PER_TOKEN
from tests.support.client import AUTOMATIC, COMMAND, Client

HANDLERS = "".join(f"register_handler('event_{n}', default_handler)\n" for n in range(25))
REQUEST = re.compile(r"prediction \((\w+)\) \w+: prompt=(\d+) cached=(\d+)")


@contextmanager
def editor(model, root, command=(COMMAND,), **completion):
    with Client("--model", model, command=command) as client:
        client.initialize(root=root, options={"completion": {"max_lines": 1, **completion}})
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        yield client


def suggestion(client, uri, **options):
    return "".join(item["insertText"] for item in client.inline(uri, **options))


def press(client, uri, key):
    end = len(client.texts[uri])
    client.edit(uri, *((end - 1, end, "") if key == "\b" else (end, end, key)))
    return suggestion(client, uri, kind=AUTOMATIC)


def requests(client):
    """Each prediction so far: its priority, its prompt's tokens, and how many of them were read."""
    log = Path(client.command("lsp-llm.status")["log_file"]).read_text()
    return [(kind, int(all_), int(all_) - int(old)) for kind, all_, old in REQUEST.findall(log)]


def test_keys_typos_and_going_back_read_only_a_few_tokens(model_path, tmp_path):
    with editor(model_path, tmp_path) as client:
        uris = [client.open(tmp_path / f"{n}.py", f"# part {n}\n{HANDLERS}") for n in range(3)]
        for uri in uris:
            client.inline(uri)
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        first_visits = len(requests(client))
        for uri in uris:
            shown = [press(client, uri, key) for key in "regixx\b\bs"]
            assert shown[-1].startswith("ter")
        later = requests(client)[first_visits:]
    assert min(prompt for _, prompt, _ in later) > 300
    assert max(read for _, _, read in later) < 10


def test_a_cold_file_is_answered_from_a_narrow_window_and_low_power_does_not_guess_ahead(
    model_path, tmp_path
):
    with editor(model_path, tmp_path, low_power=True) as client:
        uri = client.open(tmp_path / "a.py", HANDLERS + "re")
        client.notify("lsp-llm/cursor", client.at(uri))
        client.edit(uri, len(HANDLERS) + 2, len(HANDLERS) + 2, "g")
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        assert requests(client) == []
        shown = suggestion(client, uri, kind=AUTOMATIC)
        assert shown.startswith("ister")
        assert press(client, uri, "i") == shown[1:]
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        [prompt] = [prompt for kind, prompt, _ in requests(client) if kind == "keystroke"]
        assert "background" not in [kind for kind, _, _ in requests(client)]
    assert prompt < 150


@pytest.mark.parametrize(("settings", "is_thrifty"), [({}, True), ({"low_power": False}, False)])
def test_on_battery_less_is_read_unless_low_power_is_off(tmp_path, settings, is_thrifty):
    def longest_prompt():
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        return max(prompt for _, prompt, _ in requests(client))

    with editor(tiny_gguf(tmp_path / "tiny.gguf"), None, ON_BATTERY, **settings) as client:
        client.inline(client.open(tmp_path / "a.py", 8 * HANDLERS + "re"))
        threads = client.command("lsp-llm.status")["info"]["threads"]
        usual = default_tokens(ModelInfo("", "", 4096, None, "CPU", threads)) * CHARACTERS_PER_TOKEN
        assert (longest_prompt() < 0.6 * usual) == is_thrifty


def test_a_name_from_another_file_is_completed_unless_it_is_secret(model_path, tmp_path):
    (tmp_path / "herd.py").write_text("def reckon_zebra_stripes(herd):\n    return 7\n")
    (tmp_path / ".env").write_text("vault_quokka_password=hunter2\n")
    with editor(model_path, tmp_path) as client:
        uri = client.open(tmp_path / "a.py", "total = reckon_z")
        assert suggestion(client, uri).startswith("ebra_stripes")
        uri = client.open(tmp_path / "b.py", "value = vault_q")
        assert "uokka" not in suggestion(client, uri)
        uri = client.open(tmp_path / ".env", HANDLERS + "reg")
        assert suggestion(client, uri) == ""


@pytest.mark.parametrize(
    "setting", [{"languages": ["rust"]}, {"files": ["*.rs"]}, {"automatic": False}]
)
def test_settings_that_limit_where_and_when(model_path, tmp_path, setting):
    with editor(model_path, tmp_path, **setting) as client:
        python = client.open(tmp_path / "a.py", HANDLERS + "reg")
        assert suggestion(client, python, kind=AUTOMATIC) == ""
        rust = client.open(tmp_path / "a.rs", HANDLERS[:200] + "\nreg", "rust")
        assert suggestion(client, rust).startswith("ister_")


def test_on_request_only_the_popup_answers_when_it_is_opened(model_path, tmp_path):
    with editor(model_path, tmp_path, automatic=False, popup_deadline_ms=10_000) as client:
        uri = client.open(tmp_path / "a.py", HANDLERS[:230] + "\nregister_handler(")
        typed = client.at(uri) | {"context": {"triggerKind": 2, "triggerCharacter": "("}}
        assert client.request("textDocument/completion", typed)["items"] == []
        assert "('event" in client.popup(uri)["items"][0]["textEdit"]["newText"]


@pytest.mark.parametrize(
    ("layout", "reads_the_suffix_again"), [("anchored", False), ("plain", True)]
)
def test_with_fim_only_the_plain_layout_reads_the_suffix_again(
    tmp_path, layout, reads_the_suffix_again
):
    tokens = ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"]
    model = tiny_gguf(tmp_path / "fim.gguf", control_tokens=tokens)
    with editor(model, None, layout=layout, low_power=True) as client:
        uri = client.open("untitled:a", "x = \n" + "y = 1\n" * 30)
        client.inline(uri, 4)
        client.edit(uri, 4, 4, "f()")
        client.inline(uri, 6)
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        _, _, read = requests(client)[-1]
    assert (read > 180) == reads_the_suffix_again
