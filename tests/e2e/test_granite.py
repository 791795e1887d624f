"""Fill-in-the-middle and chat through the server, with a real model that was trained for both."""

import pytest

from tests.support.client import Client
from tests.support.holes import NAMES, fill


@pytest.mark.parametrize("fim", ["auto", "granite", "granite-spm"])
def test_the_suffix_decides_what_fills_a_hole(granite_path, tmp_path, fim):
    models = {"granite": {"source": str(granite_path), "fim": fim, "threads": 1}}
    with Client() as client:
        client.initialize(options={"completion": {"model": "granite"}, "models": models})
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        assert client.command("lsp-llm.status")["info"]["fim"].startswith("granite")
        for name in NAMES:
            assert fill(client, tmp_path, name).startswith(f"{name} = ")


def test_it_answers_in_its_own_chat_template_and_ends_its_turn(granite_path):
    question = {"role": "user", "content": "What is the capital of France? Answer in one word."}
    with Client("--model", granite_path) as client:
        client.initialize()
        answer = client.request("lsp-llm/generate", {"messages": [question], "max_tokens": 32})
    assert "Paris" in answer["text"]
    assert answer["finish_reason"] == "stop"
