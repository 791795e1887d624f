import os

import pytest

from lsp_llm.compat.lsp_ai.prompts import post_processed
from lsp_llm.compat.lsp_ai.translation import translate
from lsp_llm.config.layers import merge
from lsp_llm.config.sources import Layer

LOCAL = {"type": "llama_cpp", "file_path": "/m.gguf"}


def translated(**options):
    base = {"memory": {"file_store": []}, "models": {"m": LOCAL}}
    return translate(Layer("file"), Layer("editor", base | options))


def test_every_key_without_effect_is_named():
    [note] = translated(
        colour=1,
        models={"m": LOCAL | {"chat_endpoint": "x"}},
        completion={"model": "m", "parameters": {"max_new_tokens": 5, "temperature": 1}},
        actions=[
            {"action_display_name": "A", "model": "m", "trigger": "!", "post_process": {"x": 1}}
        ],
    ).notes
    assert note.partition(": ")[2].removesuffix(".").split(", ") == [
        "colour",
        "models.m.chat_endpoint",
        "completion.parameters.max_new_tokens",
        "completion.parameters.temperature",
        "actions.0.trigger",
        "actions.0.post_process.x",
    ]


def test_an_inline_key_reaches_its_models_but_neither_the_environment_nor_a_dump():
    environment = dict(os.environ)
    remote = {"type": "open_ai", "chat_endpoint": "http://127.0.0.1:1/v1", "auth_token": "sk-own"}
    result = translated(models={"m": remote}, completion={"model": "m"})
    settings, problems = merge([result.layer, Layer("later", {"completion": {"max_lines": 2}})])
    assert problems == []
    assert [each.key.get_secret_value() for each in settings.models.values()] == 2 * ["sk-own"]
    assert os.environ == environment
    assert "sk-own" not in settings.model_dump_json() + repr(settings) + repr(result)


def test_mistral_gets_no_top_p_with_a_temperature_of_zero():
    model = {"type": "mistral_fim", "model": "codestral", "fim_endpoint": "http://127.0.0.1:1/v1"}
    use = {"model": "m", "parameters": {"top_p": 0.9}}
    task = translated(models={"m": model}, completion=use).completion
    assert task.model.extra_body == {"temperature": 0.1, "top_p": 0.9}


def test_a_vector_store_becomes_our_index():
    result = translated(memory={"vector_store": {"crawl": {}, "data_type": "f32"}})
    [note] = result.notes
    assert "own index" in note
    assert merge([result.layer])[0].context.workspace
    assert not merge([translated().layer])[0].context.workspace


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": 3}, "models should be an object"),
        ({"models": {"m": {"type": "gpt"}}}, "models.m.type"),
        ({"models": {"m": {"type": "llama_cpp"}}}, "needs file_path"),
        ({"models": {"m": {"type": "open_ai", "model": "x"}}}, "no endpoint"),
        ({"completion": {"model": "n"}}, "n is not among the models (m)"),
        ({"completion": {"model": "m", "post_process": {"extractor": "("}}}, "extractor"),
        ({"chats": {"trigger": "!"}}, "chats should be a list"),
        ({"actions": [7]}, "actions.0"),
    ],
)
def test_a_mistake_is_named_and_no_default_model_takes_over(options, words):
    result = translated(**options)
    assert words in result.notes[0]
    settings, problems = merge([result.layer])
    assert problems == []
    assert "auto" not in (settings.completion.model, settings.chat.model)


@pytest.mark.parametrize(
    ("place", "reply", "steps", "expected"),
    [
        ("x = $0", "x = 1", {}, "1"),
        ("x = $0", "x = 1", {"remove_duplicate_start": False}, "x = 1"),
        ("f($0)", "a, b)", {}, "a, b"),
        ("f($0)", "g(a)", {}, "g(a)"),
        ("f($0)", "g(a))", {}, "g(a)"),
        ("f($0)", "(a, b)", {}, "(a, b)"),
        ("$0", "<a>x\ny", {"extractor": r"(?s)<a>(?<code>.*)\z"}, "x\ny"),
        ("$0", "none", {"extractor": "<a>(.*)"}, ""),
    ],
)
def test_post_processing(place, reply, steps, expected):
    task = translated(completion={"model": "m", "post_process": steps}).completion
    assert post_processed(task, reply, *place.split("$0")) == expected
