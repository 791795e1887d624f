"""Drafts change how many batches a text takes, and not the text."""

from unittest.mock import patch

import pytest

from harness.local_model import finish, local_model
from harness.tiny_models import tiny_gguf
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.generate import generate
from lsp_llm.daemon.jobs.predict import predict
from lsp_llm.daemon.llama.native import Context
from lsp_llm.daemon.llama.timing import BatchSeconds, warm_up
from lsp_llm.decoding.speculation import BatchCosts
from lsp_llm.engine.protocol import Anchor, Generation, Prediction, Sampling

CODE = """def total_price(items, tax):
    subtotal = sum(item.price * item.count for item in items)
    return round(subtotal * (1 + tax), 2)
"""
BEGUN = CODE[: CODE.index(" = sum")]
COPY = f"{CODE}\n{CODE}\n{BEGUN}"
NEVER, USUAL, EAGER = BatchCosts(1, 1), BatchCosts(0.3, 0.3), BatchCosts(0.001, 0.001)


@pytest.fixture(scope="module")
def model(model_path):
    with local_model(model_path, n_ctx=256) as model:
        yield model


def run(model, costs, steps):
    """The job's events, and how many rows of logits each of its batches gave."""
    model.batch_costs = costs
    with patch.object(Context, "decode", autospec=True, side_effect=Context.decode) as decode:
        events, _ = finish(steps)
    return events, [call.args[4] for call in decode.call_args_list if call.args[4]]


def written(model, costs, prompt, job=None, **options):
    pieces, rows = run(
        model, costs, generate(job or Job(), model, Generation((prompt,), **options))
    )
    return "".join(pieces), rows


def test_a_copy_takes_few_batches(model):
    text, rows = written(model, USUAL, COPY, max_tokens=29)
    assert CODE.startswith(BEGUN + text)
    assert len(rows) <= 6 and sum(rows) == 29


@pytest.mark.parametrize(("seconds", "count"), [(0, 12), (3600, 2)])
def test_the_first_token_goes_out_at_once_and_quick_ones_together(model, seconds, count):
    with patch.object(model, "seconds_between_pieces", seconds):
        pieces, _ = run(model, NEVER, generate(Job(), model, Generation((COPY,), max_tokens=12)))
    assert (pieces[0], len(pieces)) == (" =", count)
    assert CODE.startswith(f"{BEGUN}{''.join(pieces)}") and "item.price" in "".join(pieces)


def test_a_stop_string_ends_the_text_within_a_draft(model):
    assert written(model, USUAL, COPY, max_tokens=29, stop=(" * ",))[0] == " = sum(item.price"


def test_batches_are_short_while_the_user_types(model):
    job = Job(user_is_typing=lambda: True)
    assert max(written(model, USUAL, COPY, job, max_tokens=12)[1]) == 4


def test_a_key_aborts_a_long_draft_and_the_text_goes_on(model):
    def with_a_key_after_the_first_piece(job):
        steps = generate(job, model, Generation((COPY,), max_tokens=17))
        yield next(filter(None, steps))
        job.must_yield.set()
        yield next(steps)
        job.must_yield.clear()
        yield from steps

    pieces, rows = run(model, USUAL, with_a_key_after_the_first_piece(Job()))
    assert CODE.startswith(BEGUN + "".join(pieces))
    assert sum(rows) >= 16 + 8  # One batch was read twice.


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(0.7, seed=3, repeat_penalty=1.2)])
def test_drafts_that_are_mostly_wrong_leave_the_text_as_it_was(tmp_path, sampling):
    with local_model(tiny_gguf(tmp_path / "tiny.gguf")) as model:
        (plain, _), (drafted, rows) = (
            written(model, costs, CODE, max_tokens=60, sampling=sampling)
            for costs in (NEVER, EAGER)
        )
    assert drafted == plain
    assert sum(rows) > 60


def test_a_model_that_cannot_drop_a_tail_makes_no_drafts(tmp_path):
    with local_model(tiny_gguf(tmp_path / "tiny.gguf", architecture="mamba")) as model:
        assert written(model, EAGER, CODE, max_tokens=60)[1] == [1] * 60


def test_a_long_suggestion_is_drafted_from_the_references(model):
    anchor = Anchor("", "", CODE.partition("\n")[0] + "\n", "")
    request = Prediction(anchor, "    subtotal = sum(", max_tokens=22, references=(CODE,))
    guesses, rows = run(model, USUAL, predict(Job(), model, request))
    assert "".join(guess.text for guess in guesses) in CODE
    assert len(rows) <= 8


def test_warming_up_measures_the_costs_and_leaves_the_cache_empty(model_path):
    with local_model(model_path, n_ctx=256) as fresh:
        seconds = warm_up(fresh._context, 64)
        assert min(seconds) > 0 and 0 < seconds.costs.further_wide_row <= 1
        assert CODE.startswith(BEGUN + written(fresh, seconds.costs, COPY, max_tokens=12)[0])


def test_costs_are_shares_of_one_token():
    assert BatchSeconds(2.0, 4.8, 2.1).costs == BatchCosts(0.2, 0.05)
