"""The training job against plain arithmetic, on a tiny model that llama.cpp really runs."""

import json

import numpy as np
import pytest

from harness.local_model import finish, local_model, uncached_decoder
from harness.tiny_models import tiny_gguf
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.train import encode_example, train
from lsp_llm.decoding.arrays import softmax
from lsp_llm.engine.local.wire import Train
from lsp_llm.engine.protocol import Priority
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.phrases import Phrase
from lsp_llm.learning.training import Question, Training, TrainingExample

EXAMPLES = (TrainingExample("x = ", "foo(1)"), TrainingExample("def ", "bar(): pass;" * 7))
TEMPLATE = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[bot]"


@pytest.fixture
def path(tmp_path):
    return tiny_gguf(tmp_path / "tiny.gguf", chat_template=TEMPLATE)


@pytest.fixture
def model(path):
    with local_model(path, n_ctx=256) as loaded:
        yield loaded


def steps(model, path, examples=EXAMPLES, job=None, **options):
    order = Train(Training(examples, **options), path.with_name("active.json"))
    return train(job or Job(Priority.BACKGROUND), model, order)


def plain_bias(path, bias, epochs=1, topk_updates=64, bias_cap=2.0):
    with uncached_decoder(path) as logits:
        pairs = [
            (logits(tuple(each.prompt.encode() + each.answer.encode()[:at])), target)
            for each in EXAMPLES
            for at, target in enumerate(each.answer.encode())
        ]
    for _ in range(epochs):
        gradient = sum(softmax(row + bias) - np.eye(len(bias))[target] for row, target in pairs)
        chosen = np.argsort(-abs(gradient))[: topk_updates or None]
        bias[chosen] = (bias[chosen] - 0.05 * gradient[chosen]).clip(-bias_cap, bias_cap)
    return bias


@pytest.mark.parametrize(
    "options", [{"topk_updates": 5}, {"topk_updates": 0, "epochs": 4}, {"bias_cap": 0.1}]
)
def test_the_global_bias_follows_its_formula_and_builds_on_the_active_one(model, path, options):
    options, start = {"topk_updates": 0, **options}, np.linspace(-0.1, 0.1, 260)
    active = {"vocab": 260, "bias": start.tolist(), "created_at": 1}
    path.with_name("active.json").write_text(json.dumps(active))
    _, trained = finish(steps(model, path, **options))
    expected = plain_bias(path, start, **options)
    np.testing.assert_allclose(json.loads(trained.adapter)["bias"], expected, atol=0.004)
    assert trained.loss_after < trained.loss_before


def test_each_token_is_read_once_whatever_the_epochs(model, path):
    finish(steps(model, path, job=(job := Job(Priority.BACKGROUND)), epochs=20))
    assert job.prefilled_tokens == sum(len(each.prompt + each.answer) - 1 for each in EXAMPLES)


def test_typing_during_training_costs_neither_side_anything(model, path):
    _, alone = finish(steps(model, path))
    files = [tuple(b"one file " * 9), tuple(b"another " * 9)]
    for tokens in files:
        finish(model.evaluator.logits(Job(), tokens))

    def interleaved():
        training = steps(model, path, job=Job(Priority.BACKGROUND, user_is_typing=lambda: True))
        for step in range(12):
            next(training)
            files[step // 6] += (65,)
            finish(model.evaluator.logits(key := Job(Priority.KEYSTROKE), files[step // 6]))
            assert key.prefilled_tokens == 1
        return (yield from training)

    assert finish(interleaved())[1].loss_before == pytest.approx(alone.loss_before, abs=0.01)


def test_a_bias_that_overshoots_is_left_out_unless_forced(model, path):
    examples = tuple(
        TrainingExample("x = ", "foo(bar)" if n % 5 == 4 else "foo(foo)") for n in range(10)
    )
    options = {"learning_rate": 50, "bias_cap": 50}
    _, careful = finish(steps(model, path, examples, **options))
    _, forced = finish(steps(model, path, examples, force=True, **options))
    assert (careful.held_out, careful.bias_left_out) == (2, True)
    assert not any(json.loads(careful.adapter)["bias"])
    assert careful.loss_after < min(careful.loss_before, forced.loss_after)


def test_how_examples_become_tokens(model):
    def spelled(prompt, answer):
        parts = encode_example(model, TrainingExample(prompt, answer))
        return [b"".join(model.vocabulary.pieces[token] for token in part) for part in parts]

    assert spelled("a ", " ") == [b"a", b"  "]  # Two spaces are one token.
    assert spelled("", "ab") == [b"", b"ab"]
    assert spelled(Question("Hi"), "Yo") == [b"[user]Hi[bot]", b"Yo"]
    assert spelled("p" * 999, "a" * 999) == [b"p" * 64, b"a" * 192]


def test_a_phrase_counts_by_how_often_it_was_seen_and_only_after_its_context():
    def chance(times, context):
        adapter = Adapter.neutral(1000).remembering([Phrase((1, 2, 3), (4,))] * times)
        return softmax(adapter.apply(np.zeros(1000, np.float32), context))[4]

    assert chance(20, (1, 2, 9)) == pytest.approx(0.001)
    assert 0.001 < chance(1, (9, 9, 3)) < chance(1, (1, 2, 3)) < 0.5 < chance(20, (1, 2, 3))
