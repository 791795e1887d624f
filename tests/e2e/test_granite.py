"""Fill-in-the-middle and chat through the server, with a real model that was trained for both."""

import subprocess
from pathlib import Path

import pytest

from harness.local_model import finish, local_model
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.predict import predict
from lsp_llm.engine.protocol import Anchor, Prediction
from tests.support.client import COMMAND, Client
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


def test_the_demo_is_right_by_a_wide_margin(granite_path):
    place, right = (
        Path(__file__).parents[2] / "examples/inventory.py",
        " sum(item.price * item.quantity for item in items)",
    )
    command = [COMMAND, "complete", "--show", "--model", granite_path, f"{place}:17"]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert shown == f"{place.read_text().rstrip()}«{right}»\n"
    anchor = Anchor("", "inventory.py", "", "\n")
    with local_model(granite_path) as model:
        guesses, _ = finish(
            predict(Job(), model, Prediction(anchor, place.read_text().rstrip(), 10))
        )
    assert right.startswith("".join(each.text for each in guesses))
    assert min(each.probability for each in guesses) > 0.6, guesses
