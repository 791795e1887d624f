"""The real server process in front of a scripted service."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.tiny_models import tiny_gguf
from tests.support.client import AUTOMATIC, COMMAND, Client, ResponseError

CODE = "def add(a, b):\n    return "


def team(service, **settings):
    model = {"provider": "openai", "endpoint": service.url, "api_key_env": "TEAM_KEY"}
    return {"completion": {"model": "team"}, "models": {"team": model | settings}}


def test_suggestions_type_through_and_leave_secret_files_at_home(service, tmp_path):
    service.pieces = ["a + b;"]
    with Client() as client:
        client.initialize(root=tmp_path, options=team(service))
        assert client.inline(client.open(tmp_path / ".env", "PASSWORD=hunter2\n")) == []
        uri = client.open(tmp_path / "a.py", CODE)
        [item] = client.inline(uri, kind=AUTOMATIC)
        assert item["insertText"].endswith("a + b;")
        client.edit(uri, len(CODE), len(CODE), "a")
        [item] = client.inline(uri, kind=AUTOMATIC)
        assert item["insertText"].endswith(" + b;")
    [seen] = service.requests
    assert "hunter2" not in json.dumps(seen.body)


def test_an_outage_is_told_once_and_the_key_never(service, tmp_path):
    service.fault = 500
    with Client() as client:
        client.initialize(root=tmp_path, options=team(service))
        uri = client.open(tmp_path / "a.py", CODE)
        for _ in range(3):
            assert client.inline(uri) == []
        status = client.command("lsp-llm.status")
        service.fault = None
        assert client.inline(uri)
        assert client.command("lsp-llm.status")["state"] == "ready"
    assert client.shown() == [f"lsp-llm: {status['message']}"]
    assert "very-secret" not in json.dumps(client.received) + Path(status["log_file"]).read_text()


def test_a_failed_edit_is_told_by_its_reply_alone_and_logged_without_the_services_words(
    service, tmp_path
):
    service.fault = (500, [{"error": {"message": "cannot read (def add)"}}])
    with Client() as client:
        client.initialize(root=tmp_path, options=team(service) | {"chat": {"model": "team"}})
        uri = client.open(tmp_path / "a.py", CODE)
        cursor = client.at(uri, 0)["position"]
        edit = {"uri": uri, "range": {"start": cursor, "end": cursor}, "instruction": "Finish it."}
        with pytest.raises(ResponseError, match=r"answered 500.*def add.*Try again"):
            client.command("lsp-llm.action", edit | {"preview": True})
        log = Path(client.command("lsp-llm.status")["log_file"]).read_text()
    assert client.shown() == []
    assert "The model team failed" in log
    assert "def add" not in log


def test_chat_may_be_remote_while_completion_is_local(service, tmp_path):
    local = {"model": str(tiny_gguf(tmp_path / "tiny.gguf"))}
    with Client() as client:
        client.initialize(options=team(service) | {"completion": local, "chat": {"model": "team"}})
        client.request("lsp-llm/generate", {"prompt": "x", "max_tokens": 1})
        assert service.requests == []
        answer = client.command("lsp-llm.chat", {"messages": [{"role": "user", "content": "Hi"}]})
    assert answer["text"] == "a + b"


def test_retrain_says_that_a_remote_model_cannot_learn(service):
    with Client() as client, pytest.raises(ResponseError, match="remote"):
        client.initialize(options=team(service))
        client.command("lsp-llm.retrain", {"examples": [{"prefix": "a", "completion": "b"}]})


@pytest.mark.parametrize("fault", [None, 401])
def test_doctor_checks_the_endpoint(service, tmp_path, fault):
    service.fault = fault
    config = tmp_path / "config.toml"
    config.write_text(
        'completion.model = "team"\nchat.model = "team"\n[models.team]\nprovider = "openai"\n'
        f'endpoint = "{service.url}"\napi_key_env = "TEAM_KEY"\n'
    )
    done = subprocess.run([COMMAND, "doctor", "--json", "--config", config], capture_output=True)
    assert [seen.path for seen in service.requests] == ["/v1/completions", "/v1/chat/completions"]
    assert done.returncode == len(json.loads(done.stdout)["errors"]) == (1 if fault else 0)
    assert b"very-secret" not in done.stdout + done.stderr


@pytest.mark.parametrize("is_there", [True, False])
def test_doctor_checks_the_edit_model(service, tmp_path, is_there):
    model = "editor" if is_there else tmp_path / "gone.gguf"
    team = f'provider = "openai"\nendpoint = "{service.url}"\n'
    (config := tmp_path / "config.toml").write_text(
        f"completion.model = 'team'\nchat.model = 'team'\nnext_edit.model = '{model}'\n"
        f'[models.team]\n{team}[models.editor]\n{team}model = "sweep"\n'
    )
    done = subprocess.run([COMMAND, "doctor", "--config", config], capture_output=True, text=True)
    assert done.returncode == (0 if is_there else 1)
    if is_there:
        assert service.last.body["model"] == "sweep"
        assert "edits      editor, which loaded in" in done.stdout
    else:
        assert f"next_edit.model: The model {model} does not exist" in done.stdout


@pytest.mark.parametrize("delta", [{"reasoning": "Hm"}, {"content": "<think>Hm"}])
@pytest.mark.parametrize(("max_tokens", "is_flagged"), [(100, True), (500, False)])
def test_doctor_flags_a_chat_model_that_only_thinks(
    service, tmp_path, delta, max_tokens, is_flagged
):
    thought = [{"choices": [{"delta": delta, "finish_reason": "length"}]}]
    service.events = lambda seen: (
        thought if "chat" in seen.path and seen.body["max_tokens"] < 300 else None
    )
    (config := tmp_path / "config.toml").write_text(
        f'completion.model = "team"\nchat = {{ model = "team", max_tokens = {max_tokens} }}\n'
        f'[models.team]\nprovider = "openai"\nendpoint = "{service.url}"\n'
    )
    done = subprocess.run([COMMAND, "doctor", "--json", "--config", config], capture_output=True)
    flag = (
        "The chat model only thought, and gave no answer to a greeting in 100 tokens. "
        'Raise chat.max_tokens, or set extra_body = { reasoning_effort = "low" }.'
    )
    assert json.loads(done.stdout)["errors"] == ([flag] if is_flagged else [])


def test_the_chat_command_talks_to_a_remote_model(service, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(f'[models.team]\nprovider = "llama-server"\nendpoint = "{service.url}"\n')
    flags = ["--config", config, "--model", "team"]
    assert subprocess.check_output([COMMAND, "chat", "Hi", *flags], text=True).strip() == "a + b"
