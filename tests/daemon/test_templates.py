import pytest

from harness.llama_source import source_dir
from lsp_llm.daemon.templates.choice import NAMED, choose_template
from lsp_llm.daemon.templates.isolation import Renderer
from lsp_llm.daemon.templates.render import render
from lsp_llm.engine.protocol import Message
from lsp_llm.engine.reasoning import open_thinking, without_thinking
from lsp_llm.errors import ModelError

TEXTS = ["Be brief.", "First question", "First answer", "Second question"]
ROLES = ["system", "user", "assistant", "user"]
TURNS = [{"role": role, "content": text} for role, text in zip(ROLES, TEXTS, strict=True)]
HELLO = [Message("user", "Hello")]
NOT_FOR_CHAT = {
    "MiniMaxAI-MiniMax-Music3-tts",
    "Zyphra-ZONOS3-Mini-tts",
    "hexgrad-Kokoro-82M-tts",
    "n4ze3m-tiny-voca-tts",
    "google-translategemma-4b-it",
}


@pytest.fixture(scope="module")
def renderer():
    renderer = Renderer(seconds=2)
    yield renderer
    renderer.close()


def test_every_real_chat_template_holds_each_message_once():
    folder = source_dir() / "vendor" / "llama.cpp" / "models" / "templates"
    sources = {path.stem: path.read_text("utf-8") for path in folder.glob("*.jinja")}
    sources |= {name: template.source for name, template in NAMED.items()}
    assert len(sources) > 80
    for name in sources.keys() - NOT_FOR_CHAT:
        prompt = render(sources[name], TURNS, "<s>", "</s>")
        assert [prompt.count(text) for text in TEXTS] == [1] * 4, name
        assert prompt.index(TEXTS[1]) < prompt.index(TEXTS[2]) < prompt.index(TEXTS[3]), name
        if opener := open_thinking(prompt):
            assert without_thinking(opener + "Hmm.") == "", name


def real(name):
    return (source_dir() / f"vendor/llama.cpp/models/templates/{name}.jinja").read_text("utf-8")


@pytest.mark.parametrize(
    "name", ["Qwen3.5-4B", "GLM-4.7-Flash", "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16"]
)
def test_thinking_is_off_unless_the_users_template_turns_it_on(name):
    assert not open_thinking(render(real(name), TURNS, "", ""))
    assert open_thinking(render("{% set enable_thinking = true %}" + real(name), TURNS, "", ""))


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("openai-gpt-oss-120b", "<|start|>assistant<|channel|>final<|message|>"),
        ("upstage-Solar-Open-100B", "assistant<|content|>"),
        ("Qwen3.5-4B", "assistant\n<think>\n\n</think>\n\n"),
        ("Qwen-Qwen2.5-7B-Instruct", "<|im_start|>assistant\n"),
    ],
)
def test_an_answer_that_we_begin_stands_where_the_template_puts_one(name, ending):
    assert render(real(name), TURNS[:3], "", "").endswith(ending)


@pytest.mark.parametrize(
    "source",
    [
        NAMED["mistral"].source,
        "{% for m in messages if m.role != 'system' %}{{ m.content }}|{% endfor %}",
    ],
)
def test_a_system_prompt_that_is_refused_or_dropped_joins_the_first_question(source):
    assert "Be brief.\n\nFirst question" in render(source, TURNS, "", "")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ raise_exception('No\n\x1bway') }}", "No  way"),
        ("{{ messages.__class__ }}", "may not use __class__"),
        ("{{ lipsum.__globals__.os }}", "may not use __globals__"),
        ("{% include 'other' %}", "no loader"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        ("{{ 'a' * 10 ** 6 }}", "writes too much"),
        ("{{ 'a' * 10 ** 11 }}", "too much memory"),
        ("{{ 9 ** (9 ** 9) }}", "did not finish"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "finish",
        ),
    ],
)
def test_a_bad_template_is_an_error_and_the_next_one_works(renderer, source, reason):
    with pytest.raises(ModelError, match=reason):
        renderer.submit(source, HELLO, "", "").result()
    assert renderer.submit("{{ messages[0].content }}", HELLO, "", "").result() == "Hello"


def test_the_setting_is_a_name_a_template_or_a_file(tmp_path):
    (tmp_path / "mine.jinja").write_text("{{ 1 }}", "utf-16")
    assert choose_template("ChatML", "{{ 0 }}") == NAMED["chatml"]
    assert choose_template("{{ 2 }}", "{{ 0 }}").source == "{{ 2 }}"
    assert choose_template(str(tmp_path / "mine.jinja"), None).source == "{{ 1 }}"
    with pytest.raises(ModelError, match="The names are plain, chatml"):
        choose_template("chatlm", None)
