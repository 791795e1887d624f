import pytest

from harness.local_model import finish, local_model
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.generate import generate
from lsp_llm.engine.protocol import Control, Generation, Sampling
from lsp_llm.errors import RequestError

COUNTING = "1, 2, 3, 4, 5,"
QUESTION = (
    *(Control("<|im_start|>"), "user\nWhat is 2 + 2?", Control("<|im_end|>"), "\n"),
    *(Control("<|im_start|>"), "assistant\n2 + 2 = 4."),
)


@pytest.fixture(scope="module")
def model(model_path):
    with local_model(model_path, n_ctx=64) as model:
        yield model


def run(model, prompt, **options):
    parts = (prompt,) if isinstance(prompt, str) else prompt
    pieces, result = finish(generate(Job(), model, Generation(parts, **options)))
    assert "".join(pieces) == result.text
    return result


def test_greedy_text_and_its_account(model):
    result = run(model, COUNTING, max_tokens=6)
    assert (result.text, result.finish_reason) == (" 6, 7,", "length")
    assert (result.usage.prompt_tokens, result.usage.completion_tokens) == (14, 6)


def test_a_stop_string_over_several_tokens_never_reaches_the_output(model):
    result = run(model, COUNTING, max_tokens=20, stop=("7, 8",))
    assert (result.text, result.finish_reason) == (" 6, ", "stop")


def test_the_start_of_a_stop_string_is_not_lost_at_the_end(model):
    assert run(model, COUNTING, max_tokens=5, stop=("7, 8",)).text == " 6, 7"


def test_min_tokens_holds_off_the_end(model):
    ended = run(model, QUESTION, max_tokens=8)
    assert (ended.text, ended.finish_reason) == ("", "stop")
    assert run(model, QUESTION, max_tokens=8, min_tokens=8).usage.completion_tokens == 8


def test_a_character_of_several_tokens_streams_whole(model):
    assert set(run(model, "🦊" * 8, max_tokens=7).text) == {"🦊"}


def test_the_same_seed_gives_the_same_text(model):
    def sample(seed):
        return run(model, "Once", max_tokens=10, sampling=Sampling(1.0, seed=seed)).text

    assert sample(1) == sample(1) != sample(2)


def test_a_request_that_cannot_fit_names_the_numbers(model):
    with pytest.raises(RequestError, match="14 tokens plus max_tokens 51 exceed n_ctx 64"):
        run(model, COUNTING, max_tokens=51)


def test_the_default_length_shrinks_to_fit(model):
    usage = run(model, COUNTING * 4).usage
    assert usage.prompt_tokens + usage.completion_tokens == 64
