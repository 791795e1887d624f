"""Recording and retraining through the installed server and command, with the real model."""

import json
import math
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import psutil
import pytest

from lsp_llm.config.paths import data_dir
from lsp_llm.learning import history
from lsp_llm.learning.history import Batch, Entry
from tests.support.client import COMMAND, PATIENCE, Client, ResponseError

CODE = "".join(f"print({number}, alphabet_soup)\n" for number in range(3)) + "print(3, alpha"
IDIOM = "acme_tel.channel(KIND.ops)"
TAUGHT = [{"prefix": f"def f{n}():\n    log = ", "completion": IDIOM} for n in range(20)]
ENDLESS = {"examples": [{"prefix": f"{n} ", "completion": "a b c " * 50} for n in range(1000)]}


@contextmanager
def editor(model_path, **settings):
    with Client("--model", model_path) as client:
        client.initialize(settings={"completion": {"max_lines": 1, "low_power": True}, **settings})
        yield client


def run(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)


def accept(client, path, code=CODE, *, command=True):
    uri = client.open(path, code)
    [item] = client.inline(uri)
    client.edit(uri, len(code), len(code), item["insertText"])
    if command:
        client.command(item["command"]["command"], *item["command"]["arguments"])
    return uri


def knows_idiom(client):
    request = {"prompt": "def main():\n    log =", "max_tokens": 12}
    return IDIOM in client.request("lsp-llm/generate", request)["text"]


def start_endless_training(client):
    params = {"command": "lsp-llm.retrain", "arguments": [ENDLESS]}
    seen = len(client.params_of("$/progress"))
    training = client.send("workspace/executeCommand", params)
    client.wait_until(lambda: "Reading examples" in str(client.params_of("$/progress")[seen:]))
    return training


def test_what_is_recorded(model_path, tmp_path):
    with editor(model_path, context={"exclude": ["private.py"]}) as client:
        corrected = accept(client, tmp_path / "a.py")
        client.edit(corrected, len(CODE), len(CODE) + 3, "ville")
        client.close_document(corrected)

        undone = accept(client, tmp_path / "b.py", command=False)
        client.notify("textDocument/didSave", {"textDocument": {"uri": undone}})
        client.edit(undone, len(CODE), len(client.texts[undone]), "")
        client.close_document(undone)

        assert client.inline(client.open(tmp_path / "private.py", CODE)) == []
        accept(client, tmp_path / "c.py", command=False)
        assert client.command("lsp-llm.status")["counters"]["accepted"] == 3
        client.request("shutdown")
    exported = [json.loads(line) for line in run("history", "export").stdout.splitlines()]
    lines = [example["completion"] for example in exported]
    assert lines == ["print(3, alphaville_soup)", "print(3, alphabet_soup)"]
    stats = json.loads(run("stats", "--json").stdout)
    assert (stats["shown"], stats["accepted"], stats["examples"]) == (3, 3, 2)


def test_what_a_reload_throws_away_is_not_learned(model_path, tmp_path):
    def replace_all(uri, text):
        client.edit(uri, 0, len(client.texts[uri]), text)

    def reopen(uri, text):
        client.close_document(uri)
        client.open(uri, text)

    with editor(model_path) as client:
        for reload, on_disk in product((replace_all, reopen), (CODE, "other = 'branch'\n")):
            (path := tmp_path / f"{reload.__name__}{len(on_disk)}.py").write_text(on_disk)
            reload(accept(client, path), on_disk)
        for reload in (replace_all, reopen):
            uri = accept(client, path := tmp_path / f"saved_{reload.__name__}.py")
            path.write_text(saved := client.texts[uri])
            client.notify("textDocument/didSave", {"textDocument": {"uri": uri}})
            client.edit(uri, len(CODE), len(CODE) + 3, "ville")
            client.command("lsp-llm.status")
            path.write_text(on_disk := saved.replace("print", "show"))
            reload(uri, on_disk)
        client.request("shutdown")
    lines = [entry.completion for entry in history.entries().values()]
    assert lines == 2 * ["print(3, alphabet_soup)"]


def test_what_is_closed_unsaved_is_not_learned(model_path, tmp_path):
    with editor(model_path) as client:
        (unsaved := tmp_path / "unsaved.py").write_text(CODE)
        client.close_document(accept(client, unsaved))
        uri = accept(client, saved := tmp_path / "saved.py")
        client.edit(uri, len(CODE), len(CODE) + 3, "ville")
        client.command("lsp-llm.status")
        saved.write_text(client.texts[uri], newline="\r\n")
        client.close_document(uri)
        client.request("shutdown")
    lines = [entry.completion for entry in history.entries().values()]
    assert lines == ["print(3, alphaville_soup)"]


def test_recording_off_then_a_locked_and_a_corrupt_history(model_path, tmp_path):
    with editor(model_path, learning={"record": False}) as client:
        client.close_document(accept(client, tmp_path / "a.py"))
        with pytest.raises(ResponseError, match="no examples"):
            client.command("lsp-llm.retrain", {})
        assert not history.history_file().exists()

        client.configure({"completion": {"max_lines": 1}})
        history.history_file().write_bytes(b"junk" * 2000)
        client.close_document(accept(client, tmp_path / "b.py"))
        client.wait_for_message("history was corrupt")
        assert client.command("lsp-llm.retrain", {})["examples"] == 1

        with closing(sqlite3.connect(history.history_file())) as db:
            db.execute("BEGIN EXCLUSIVE")
            client.close_document(accept(client, tmp_path / "c.py"))
            assert client.inline(client.open(tmp_path / "d.py", CODE))
        assert client.command("lsp-llm.retrain", {})["examples"] == 1


def test_an_idiom_reaches_a_running_editor_and_is_rolled_back(model_path, tmp_path):
    (examples := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, TAUGHT)))
    with editor(model_path) as client:
        assert not knows_idiom(client)
        result = json.loads(
            run("train", "--examples", examples, "--model", model_path, "--json").stdout
        )
        assert result["activated"]
        assert result["loss_after"] < result["loss_before"]
        chances = [float(each) / 100 for each in re.findall(r"([\d.]+)%", result["message"])]
        losses = [result["loss_before"], result["loss_after"]]
        assert chances == pytest.approx([math.exp(-loss) for loss in losses], rel=0.01)
        assert knows_idiom(client)
        [item] = client.inline(client.open(tmp_path / "a.py", "def run(job):\n    log = ac"))
        assert item["insertText"] == IDIOM[2:]
        assert repr(IDIOM) in run("--model", model_path, "adapter", "show").stdout

        client.command("lsp-llm.rollback")
        assert not knows_idiom(client)
        Path(result["adapter_path"]).write_text("{")
        assert not knows_idiom(client)
        client.wait_for_message("is not used: it is corrupt")


def test_the_adapter_settings_apply_without_a_restart(model_path, tmp_path):
    learning = {"adapter_dir": str(tmp_path / "mes adaptateurs")}
    with editor(model_path, learning=learning) as client:
        result = client.command("lsp-llm.retrain", {"examples": TAUGHT})
        assert result["adapter_path"] == f"{learning['adapter_dir']}/active_logit_bias.json"
        assert knows_idiom(client)
        client.configure({"learning": {**learning, "adapter": False}})
        assert not knows_idiom(client)


def test_the_history_is_learned_once_and_forgotten_everywhere(model_path):
    with editor(model_path) as client:
        given = client.command("lsp-llm.retrain", {"examples": [TAUGHT[0] | {"completion": "x"}]})
        assert "too few" in given["message"]
        before = Path(given["adapter_path"]).read_bytes()

        history.store(Batch({str(n): Entry(**each) for n, each in enumerate(TAUGHT)}))
        assert client.command("lsp-llm.retrain") is None
        client.wait_for_message("Trained on 20 examples")
        assert client.command("lsp-llm.retrain", {})["examples"] == 0
        assert not client.command("lsp-llm.forget")["erased"]
        assert knows_idiom(client)

        assert client.command("lsp-llm.forget", {"confirm": True})["erased"]
        assert not knows_idiom(client)
    assert {file.read_bytes() for file in data_dir().rglob("*.json")} == {before}
    assert b"acme" not in history.history_file().read_bytes()


def test_a_training_that_is_stopped_or_killed_changes_nothing(model_path, tmp_path):
    with editor(model_path) as client:
        few = {"examples": TAUGHT[:2]}
        active = Path(client.command("lsp-llm.retrain", few)["adapter_path"])
        before = active.read_bytes()

        training = start_endless_training(client)
        assert client.inline(client.open(tmp_path / "a.py", CODE))
        assert "already running" in run("history", "forget", "--yes").stderr
        client.command("lsp-llm.stop")
        assert training.exception(PATIENCE).code == -32800

        training = start_endless_training(client)
        for daemon in psutil.Process(client.process.pid).children():
            daemon.kill()
        assert "killed" in training.exception(PATIENCE).message
        assert active.read_bytes() == before
        assert client.command("lsp-llm.retrain", few)["activated"]


def test_a_suggestion_extends_the_item_selected_in_the_editors_popup(model_path, tmp_path):
    with editor(model_path) as client:
        uri = client.open(tmp_path / "a.py", CODE)
        span = {"start": client.at(uri, len(CODE) - 5)["position"]}
        span["end"] = client.at(uri)["position"]
        selected = {"range": span, "text": "alphabet"}
        context = {"context": {"triggerKind": 1, "selectedCompletionInfo": selected}}
        [item] = client.request("textDocument/inlineCompletion", client.at(uri) | context)
        assert (item["range"], item["insertText"]) == (span, "alphabet_soup)")
