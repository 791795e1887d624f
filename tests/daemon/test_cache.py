"""Caching changes time only."""

import random
from itertools import islice

import numpy as np
import pytest

from harness.local_model import finish, local_model, uncached_decoder
from harness.tiny_models import tiny_gguf
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.generate import generate
from lsp_llm.daemon.jobs.predict import predict
from lsp_llm.daemon.llama import pace, sequences
from lsp_llm.decoding.arrays import softmax
from lsp_llm.engine.protocol import Anchor, Generation, Prediction, Priority
from lsp_llm.learning.adapter import Adapter

# The shape of a batch changes rounding. The real model rounds its activations to eight bits.
TINY_LOGIT_TOLERANCE = 0.05
REAL_PROBABILITY_TOLERANCE = 0.1
CODE = "import math\n\n\ndef area(r):\n    return math.pi * r ** 2\n\n\ndef volume(r):\n"


@pytest.fixture(params=["llama", "mamba", "gemma3"])
def tiny(request, tmp_path):
    return tiny_gguf(tmp_path / "tiny.gguf", architecture=request.param)


def text_of(seed, length):
    return tuple(random.Random(seed).choices(range(97, 123), k=length))


def read(model, tokens, job=None):
    job = job or Job()
    finish(model.evaluator.logits(job, tokens))
    return job.prefilled_tokens


@pytest.mark.parametrize("parked_bytes", [0, 1 << 30])
def test_any_order_of_requests_gives_the_uncached_logits(tiny, parked_bytes, monkeypatch):
    monkeypatch.setattr(sequences, "PARKED_BYTES", parked_bytes)
    chance = random.Random(1)
    files = [text_of(seed, 200) for seed in range(6)]
    with local_model(tiny) as model, uncached_decoder(tiny) as oracle:
        for _ in range(120):
            index = chance.randrange(len(files))
            kept = chance.choice([len(files[index]), len(files[index]) - 3, 50, 5])
            tokens = files[index] = (files[index][:kept] + text_of(chance.random(), 4))[:400]
            if chance.random() < 0.2:
                tokens = files[index] = tokens + text_of(chance.random(), 100)
            ahead = text_of(chance.random(), chance.randrange(3))
            for end in ((), ahead):
                _, row = finish(model.evaluator.distribution(Job(), tokens + end[:1], ahead))
                expected = softmax(oracle(tokens + end[:1]))
                np.testing.assert_allclose(row.probabilities, expected, rtol=TINY_LOGIT_TOLERANCE)


def test_short_steps_get_past_a_start_that_another_prompt_shares(tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "SHORT_STEP_SECONDS", 0)
    start = text_of(0, 20)
    with local_model(tiny_gguf(tmp_path / "tiny.gguf")) as model:
        read(model, start + text_of(1, 100))
        job = Job(user_is_typing=lambda: True)
        steps = model.evaluator.logits(job, start + text_of(2, 20))
        assert len(list(islice(steps, 100))) < 10
        assert job.prefilled_tokens == 40


def test_each_adapter_has_its_own_kept_distributions(tmp_path):
    with local_model(tiny_gguf(tmp_path / "tiny.gguf")) as model:
        adapters = {token: Adapter.neutral(model.weights.n_vocab) for token in (65, 66)}
        for token, adapter in adapters.items():
            adapter.bias[token] = 100
        for is_known in (False, True):
            for token, adapter in adapters.items():
                job = Job(adapter=adapter)
                _, row = finish(model.evaluator.distribution(job, text_of(0, 9)))
                assert (row.likeliest(1), job.prefilled_tokens == 0) == ([token], is_known)


def test_jobs_that_take_turns_do_not_disturb_each_other(tiny, monkeypatch):
    monkeypatch.setattr(pace, "SHORT_STEP_SECONDS", 0)
    prompts = [text_of(seed, 150) for seed in range(3)]
    with local_model(tiny) as model, uncached_decoder(tiny) as oracle:
        typing = {"user_is_typing": lambda: True}
        jobs = [model.evaluator.logits(Job(**typing), tokens) for tokens in prompts]
        for steps in jobs:
            next(steps)
        for steps, tokens in zip(jobs, prompts, strict=True):
            [row] = finish(steps)[1]
            np.testing.assert_allclose(row, oracle(tokens), atol=TINY_LOGIT_TOLERANCE)


def test_an_aborted_batch_leaves_nothing_behind(tiny):
    tokens = text_of(0, 100)
    with local_model(tiny) as model, uncached_decoder(tiny) as oracle:
        read(model, tokens[:20])
        job = Job(Priority.BACKGROUND)
        job.must_yield.set()
        steps = model.evaluator.logits(job, tokens)
        next(steps)
        assert job.prefilled_tokens == 0
        [row] = finish(model.evaluator.logits(Job(), tokens))[1]
        np.testing.assert_allclose(row, oracle(tokens), atol=TINY_LOGIT_TOLERANCE)


def test_only_the_changed_tail_is_read_even_after_other_files(tmp_path):
    files = [text_of(seed, 300) for seed in range(4)]
    with local_model(tiny_gguf(tmp_path / "tiny.gguf")) as model:
        assert [read(model, tokens) for tokens in files] == [300] * 4
        assert [read(model, (*tokens[:-5], 65, 66)) for tokens in files] == [2] * 4


def test_a_sliding_window_is_right_after_its_sequence_is_restored_and_cut(tmp_path):
    path = tiny_gguf(tmp_path / "tiny.gguf", architecture="gemma3")
    files = [text_of(seed, 200) for seed in range(3)]
    with local_model(path) as model, uncached_decoder(path) as oracle:
        for tokens in files:
            read(model, tokens)
        [row] = finish(model.evaluator.logits(Job(), files[0][:-20]))[1]
        np.testing.assert_allclose(row, oracle(files[0][:-20]), atol=TINY_LOGIT_TOLERANCE)
        assert read(model, files[0][:-40]) == 1  # It was not restored since.


@pytest.mark.parametrize("flash_attention", [True, False])
def test_both_sequences_survive_when_the_cache_grows(tmp_path, flash_attention):
    path, short, long = tiny_gguf(tmp_path / "tiny.gguf"), text_of(0, 100), text_of(1, 500)
    with (
        local_model(path, n_ctx=512, flash_attention=flash_attention) as model,
        uncached_decoder(path) as oracle,
    ):
        read(model, short[:-1])
        read(model, long[:250])
        for tokens, new in ((long, 250), (short, 1)):
            [row] = finish(model.evaluator.logits(job := Job(), tokens))[1]
            assert job.prefilled_tokens == new
            np.testing.assert_allclose(row, oracle(tokens), atol=TINY_LOGIT_TOLERANCE)


def test_a_model_that_cannot_drop_a_tail_returns_to_its_anchor(tmp_path):
    anchor = Anchor("", "", "x" * 300 + "\n", "")
    with local_model(tiny_gguf(tmp_path / "tiny.gguf", architecture="mamba")) as model:
        for typed in ("abc", "ax", "b"):
            job = Job()
            finish(predict(job, model, Prediction(anchor, typed, max_tokens=3)))
        assert job.prefilled_tokens < 20


def test_the_real_model_agrees_with_the_uncached_decoder(model_path):
    with local_model(model_path) as model, uncached_decoder(model_path) as oracle:
        for other in (CODE + "    pass\n", "SELECT name FROM", "fn main() {"):
            finish(generate(Job(), model, Generation((other,), max_tokens=2)))
        _, cached = finish(generate(Job(), model, Generation((CODE,), max_tokens=8)))
        assert cached.usage.cached_tokens >= cached.usage.prompt_tokens - 2

        tokens, text = model.vocabulary.encode((CODE,)), b""
        for _ in range(8):
            expected = oracle(tokens)
            [row] = finish(model.evaluator.logits(Job(), tokens))[1]
            assert np.abs(softmax(row) - softmax(expected)).max() < REAL_PROBABILITY_TOLERANCE
            tokens += (int(expected.argmax()),)
            text += model.vocabulary.pieces[tokens[-1]]
        assert cached.text == text.decode()
