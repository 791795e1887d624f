"""What a remote model is sent, by the real server process and by the engine alone."""

import json
import subprocess
from pathlib import Path

import pytest

from lsp_llm.engine.remote.engine import MOST_MESSAGES
from lsp_llm.errors import ModelError, RequestError
from tests.support.client import COMMAND, Client
from tests.support.remote_model import remote_model

CASES = json.loads((Path(__file__).parents[1] / "cases/secrets.json").read_text())
SECRET = "HUNTER2xyz"
ASKING = "print(billing_db_host, billing_db_"


def team(service):
    model = {"provider": "openai", "endpoint": service.url}
    return {"completion": {"model": "team"}, "chat": {"model": "team"}, "models": {"team": model}}


def sent(service):
    return json.dumps([seen.body for seen in service.requests])


def preview(client, uri):
    return client.command("lsp-llm.preview", {"uri": uri, "position": client.at(uri)["position"]})


@pytest.fixture
def remote(service):
    with remote_model("openai", service.url) as model:
        yield model


def test_no_case_is_sent_from_the_disk_or_from_any_place_in_it(service, tmp_path):
    for case in CASES:
        (tmp_path / case["file"]).write_text(case["text"])
    with Client() as client:
        client.initialize(root=tmp_path, options=team(service))
        uri = client.open(tmp_path / "app.py", ASKING)
        shown = preview(client, uri)["text"]
        assert client.inline(uri)
        for text in (shown, sent(service)):
            assert "#define WIFI_PASSWORD" in text
        for case in CASES:
            uri = client.open(tmp_path / case["file"], case["text"], "plaintext")
            at = case["text"].index(SECRET)
            for offset in (0, at - 5, at - 1, at, at + 3, None):
                client.inline(uri, offset)
            client.close_document(uri)
    assert "xyz" not in shown + sent(service)
    assert "HUN" not in sent(service)


def test_an_edit_keeps_the_value_that_the_model_never_saw(service, tmp_path):
    code = f'connect(password="{SECRET}")\n'
    service.pieces = ['```python\nconnect(password="MASK', "ED_SECRET_", '1", tls=True)\n```']
    with Client() as client:
        client.initialize(root=tmp_path, options=team(service))
        uri = client.open(tmp_path / "a.py", code)
        span = {"start": client.at(uri, 0)["position"], "end": client.at(uri)["position"]}
        asked = {"action": "fix", "uri": uri, "range": span, "diagnostics": [f"{SECRET} is weak"]}
        client.command("lsp-llm.action", asked)
        client.wait_until(lambda: client.params_of("workspace/applyEdit"))
        client.command("lsp-llm.status")  # Its reply is read after the edit has been applied.
    assert client.texts[uri] == f'connect(password="{SECRET}", tls=True)\n'
    assert SECRET not in sent(service)
    assert "MASKED_SECRET_1 is weak" in sent(service)


def test_the_repositorys_settings_apply_in_a_subfolder_and_fail_closed(service, tmp_path):
    (tmp_path / ".git").mkdir()
    (root := tmp_path / "app").mkdir()
    (settings := tmp_path / ".lsp-llm.toml").write_text("context.exclude = 'app\\prod.py'")
    with Client() as client:
        client.initialize(root=root, options=team(service))
        excluded, uri = (client.open(root / name, ASKING) for name in ("prod.py", "a.py"))
        assert "app/prod.py in context.exclude" in preview(client, excluded)["withheld"]
        assert client.inline(excluded) == []
        settings.write_text("context.exclude = ['app/a.py'")
        assert client.inline(uri) == []
        assert client.wait_for_message("nothing goes to a remote model or the history")
        assert service.requests == []
        settings.write_text("")
        assert client.inline(uri)


def test_the_terminal_shows_what_would_be_sent_and_sends_nothing(service, tmp_path):
    (config := tmp_path / "config.toml").write_text(
        f'completion.model = "team"\n[models.team]\nprovider = "openai"\nendpoint = "{service.url}"'
    )
    (tmp_path / "a.py").write_text(f'password = "{SECRET}"\nuse(password)\n')
    shown = subprocess.check_output(
        [COMMAND, "preview", f"{tmp_path}/a.py:2:5", "--config", config]
    )
    assert b'password = ""\nuse(<CURSOR>' in shown
    assert service.requests == []


def test_a_value_in_an_answer_is_masked_when_the_chat_sends_it_again(service, remote):
    service.pieces = ["It is MASKED_", "SECRET_1"]
    answer = remote.chat(("user", f'What is token = "{SECRET}"?')).text
    assert answer == f"It is {SECRET}"
    remote.chat(("user", "Hi"), ("assistant", answer), ("user", "Thanks"))
    assert SECRET not in sent(service)


def test_an_answer_with_a_mask_that_stands_for_nothing_is_refused(service, remote):
    service.pieces = ['pwd = "MASKED_SECRET_12"']
    with pytest.raises(ModelError, match="changed the mask"):
        remote.chat(("user", f'pwd = "{SECRET}"'))


def test_the_users_own_text_may_look_like_a_mask(service, remote):
    service.pieces = ["MASKED_SECRET_1 MASKED_SECRET_2"]
    assert (
        remote.generate(f'MASKED_SECRET_1 # pwd = "{SECRET}"').text == f"MASKED_SECRET_1 {SECRET}"
    )


def test_a_conversation_is_cut_to_fit_up_to_a_limit(service, remote):
    turns = [("assistant" if n % 2 else "user", "word " * 9) for n in range(MOST_MESSAGES - 1)]
    answer = remote.chat(("system", "Be brief."), *turns)
    assert answer.dropped_messages == MOST_MESSAGES - len(service.last.body["messages"]) > 0
    with pytest.raises(RequestError, match="over 50,000 messages"):
        remote.chat(*turns, *turns)
