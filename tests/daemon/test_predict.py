from dataclasses import replace
from itertools import islice

import pytest

from harness.local_model import finish, local_model
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.predict import predict
from lsp_llm.engine.protocol import Anchor, Excerpt, Prediction, Priority

ANCHOR = Anchor("shop", "stats.py", "import numpy as np\nimport pandas as pd\n", "")
LINE = "import matplotlib.pyplot as plt"


@pytest.fixture(scope="module")
def model(model_path):
    with local_model(model_path, n_ctx=128) as model:
        yield model


def guess(model, typed, anchor=ANCHOR, max_tokens=6, **options):
    job = Job()
    guesses, _ = finish(predict(job, model, Prediction(anchor, typed, max_tokens, **options)))
    return "".join(piece.text for piece in guesses), job


def test_every_key_of_a_word_is_healed_and_needs_no_model(model):
    guess(model, "import m", max_tokens=12)
    for cut in range(len("import m"), len(LINE)):
        text, job = guess(model, LINE[:cut])
        assert (LINE[:cut] + text).startswith(LINE)
        assert job.prefilled_tokens == 0


def test_indentation_is_not_doubled(model):
    anchor = Anchor("shop", "add.py", "def add(a, b):\n    total = a + b\n", "")
    assert guess(model, "    ", anchor, max_tokens=2)[0] == "return total"


def test_a_name_from_the_references_is_completed(model):
    typed = "total = reckon_z"
    assert not guess(model, typed)[0].startswith("ebra_stripes")
    references = ("def reckon_zebra_stripes(herd):\n",)
    assert guess(model, typed, references=references)[0].startswith("ebra_stripes")


def test_the_walk_ends_where_it_becomes_unlikely(model):
    _, job = guess(model, "answer = ", max_tokens=50, min_probability=0.9)
    assert job.decoded_tokens <= 2


def test_a_prompt_of_any_size_is_trimmed_to_fit(model):
    filler = "value = 1\n" * 200
    anchor = Anchor("shop", "a.py", filler, filler, (Excerpt("b.py", filler),))
    for typed in ("val", filler + "val"):
        text, job = guess(model, typed, anchor)
        assert text.startswith("ue = 1")
        assert job.prompt_tokens <= 96


def test_a_guess_says_whether_the_next_one_needs_the_model(model):
    request = Prediction(ANCHOR, "import scipy", 5)
    finish(predict(Job(), model, replace(request, max_tokens=4)))
    guesses, _ = finish(predict(Job(), model, request))
    assert [each.is_followed for each in guesses[-4:]] == [True, True, False, False]


def test_the_next_key_stops_a_further_token_but_not_the_reading_of_what_was_typed(model):
    job = Job(Priority.KEYSTROKE)
    job.must_yield.set()
    steps = predict(job, model, Prediction(ANCHOR, "from collections import ", 4))
    assert len([event for event in islice(steps, 20) if event]) == 1
    assert job.prefilled_tokens
