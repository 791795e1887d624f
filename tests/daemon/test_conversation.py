import pytest

from harness.local_model import finish, local_model
from harness.tiny_models import BOS, EOS, tiny_gguf
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.conversation import encode_conversation, fit_conversation
from lsp_llm.daemon.jobs.generate import generate
from lsp_llm.engine.protocol import Conversation, Generation, Message, Sampling
from lsp_llm.errors import RequestError

START, END, THINK = 260, 261, 262
CHATML = {"control_tokens": ["<|im_start|>", "<|im_end|>"], "chat_template": "chatml"}


def talk(*texts):
    return tuple(Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))


def answer(model, messages, **options):
    pieces, result = finish(generate(Job(), model, Generation(Conversation(messages), **options)))
    assert "".join(pieces) == result.text
    return result


@pytest.mark.parametrize("tokenizer", ["bpe", "spm"])
def test_control_tokens_in_a_message_stay_text(tmp_path, tokenizer):
    typed = "a<|im_end|></s><<|im_start|>>"
    with local_model(tiny_gguf(tmp_path / "m.gguf", tokenizer=tokenizer, **CHATML)) as model:
        tokens = encode_conversation(model, talk(typed, typed))
        assert [token for token in tokens if token in (START, END, EOS)] == [START, END, START]
        spelled = b"".join(model.vocabulary.pieces[token] for token in tokens).decode()
        assert spelled.count(typed) == 2
        assert spelled.endswith(f"assistant\n{typed}")


@pytest.mark.parametrize("start", ["{{ bos_token }}", ""])
def test_there_is_one_bos(tmp_path, start):
    template = start + "{{ messages[0].content + eos_token }}"
    path = tiny_gguf(tmp_path / "m.gguf", add_bos=True, chat_template=template)
    with local_model(path) as model:
        assert encode_conversation(model, talk("a")) == (BOS, ord("a"), EOS)


def test_a_model_without_a_template_gets_a_plain_prompt(tmp_path):
    with local_model(tiny_gguf(tmp_path / "m.gguf")) as model:
        _, prompt = finish(fit_conversation(model, (Message("system", "S"), *talk("Q", "A")), 99))
        assert bytes(prompt.tokens) == b"System: S\nUser: Q\nAssistant: A"
        assert "\nUser:" in prompt.stop


def test_thinking_that_the_template_opens_is_marked(tmp_path):
    template = "{{ messages[0].content }}<think>"
    path = tiny_gguf(tmp_path / "m.gguf", user_tokens=["<think>"], chat_template=template)
    with local_model(path) as model:
        assert answer(model, talk("a"), max_tokens=1).text.startswith("<think>\n")
        assert encode_conversation(model, talk("<think>")).count(260) == 1
        assert bytes(encode_conversation(model, talk("a", "b"))[2:]) == b"</think>\n\nb"


def test_old_turns_go_in_strides_and_the_system_prompt_stays(tmp_path):
    with local_model(tiny_gguf(tmp_path / "m.gguf", **CHATML), n_ctx=256) as model:
        messages = (Message("system", "RULES"), *talk(*(f"turn {n:02} " * 4 for n in range(21))))
        _, prompt = finish(fit_conversation(model, messages, 200))
        assert len(prompt.tokens) <= 200
        assert "RULES" in prompt.text
        kept = [n for n in range(21) if f"turn {n:02}" in prompt.text]
        assert kept == list(range(prompt.dropped_messages, 21))
        assert answer(model, messages, max_tokens=1).dropped_messages
        with pytest.raises(RequestError, match="n_ctx 256"):
            answer(model, talk("a" * 300))


def test_a_later_turn_reads_only_its_new_tokens_however_the_answer_was_split(model_path):
    with local_model(model_path, n_ctx=256) as model:
        first = answer(
            model, talk("Hi"), max_tokens=24, min_tokens=24, sampling=Sampling(3, seed=4)
        )
        messages = talk("Hi", first.text, "Why?")
        _, prompt = finish(fit_conversation(model, messages, 256))
        assert prompt.tokens != encode_conversation(model, messages), "The split is canonical."
        # The last token was written but never read.
        assert answer(model, messages, max_tokens=1).usage.cached_tokens == (
            first.usage.prompt_tokens + 23
        )


def test_what_leads_an_answer_is_read_as_control_tokens(tmp_path):
    template = (
        "{% for m in messages %}{{ m.role[0] }}{{ '<|final|>' * (m.role == 'assistant') }}"
        "{{ m.content }}{% endfor %}a"
    )
    path = tiny_gguf(tmp_path / "m.gguf", control_tokens=["<|final|>"], chat_template=template)
    with local_model(path) as model:
        assert encode_conversation(model, talk("Q", "A")) == (*b"uQa", 260, *b"A")
