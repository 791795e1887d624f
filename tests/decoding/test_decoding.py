import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.decoding.arrays import softmax, top_tokens
from lsp_llm.decoding.distribution import Distribution
from lsp_llm.decoding.healing import Healing, PieceIndex
from lsp_llm.decoding.ngram import Corpus
from lsp_llm.decoding.sampling import make_sampler
from lsp_llm.decoding.text import StopFilter

LOGITS = np.log(np.array([0.1, 0.5, 0.3, 0.1], dtype=np.float32))
GREEDY = {"temperature": 0, "top_k": 0, "top_p": 1, "repeat_penalty": 1, "repeat_last_n": 64}


def shares(context=(), **options):
    sample = make_sampler(**{**GREEDY, "seed": 7, **options})
    return np.bincount([sample(LOGITS, context) for _ in range(2000)], minlength=4) / 2000


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 1, 0, 0]),
        ({"temperature": 1}, [0.1, 0.5, 0.3, 0.1]),
        ({"temperature": 0.5}, [1 / 36, 25 / 36, 9 / 36, 1 / 36]),
        ({"temperature": 1, "top_k": 2}, [0, 5 / 8, 3 / 8, 0]),
        ({"temperature": 1, "top_p": 0.7}, [0, 5 / 8, 3 / 8, 0]),
        ({"temperature": 1, "top_p": 0.01}, [0, 1, 0, 0]),
        ({"repeat_penalty": 2, "context": (1, 0)}, [0, 0, 1, 0]),
        ({"repeat_penalty": 2, "context": (1, 0), "repeat_last_n": 1}, [0, 1, 0, 0]),
    ],
)
def test_sampling(options, expected):
    assert shares(**options) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("top_k", "released"), [(40, [322, 5, 5248, 2741]), (0, [9998, 5, 4060, 4978])]
)
def test_a_seed_keeps_its_choices(top_k, released):
    ids = np.arange(20_000)
    unsure = (3 * np.sin(ids) + np.sin(ids / 7)).astype(np.float32)
    sure = np.where(ids == 5, 30, 0).astype(np.float32)
    sample = make_sampler(**GREEDY | {"temperature": 1, "top_k": top_k, "top_p": 0.95, "seed": 7})
    assert [sample(logits, ()) for logits in (unsure, sure, unsure, unsure)] == released


@pytest.mark.parametrize("count", [1, 40, 8193, 20_000, 20_001])
@pytest.mark.parametrize("slope", [-1, 0, 1], ids=["common first", "anywhere", "rare first"])
def test_the_top_tokens_are_found_wherever_they_are(count, slope):
    logits = np.random.default_rng(0).normal(size=20_000) + slope * np.arange(20_000)
    logits[::3] = -np.inf
    assert sorted(logits[top_tokens(logits, count)]) == sorted(logits)[-count:]


@given(st.lists(st.text("ab", max_size=3)), st.lists(st.text("ab", min_size=2, max_size=4)))
def test_no_stop_string_gets_through_and_nothing_else_is_lost(pieces, stops):
    stop_filter, written, read = StopFilter(stops), "", ""
    for piece in pieces:
        if not stop_filter.stopped:
            read += piece
            written += stop_filter.feed(piece)
    written += stop_filter.flush()
    assert written == read[: min((read.index(s) for s in stops if s in read), default=None)]


def heal(tokens, rows):
    healing = Healing(PieceIndex([b"", b"re", b"t", b"return", b"try", b"x"]), tokens)
    while (position := healing.next_position()) is not None:
        healing.weigh(Distribution.from_logits(np.log(np.array(rows[position]) + 1e-12)))
    return healing.results()[0]


def test_healing_weighs_every_boundary_that_can_reach_the_cursor():
    rows = {1: [0, 0.2, 0, 0.3, 0, 0.5], 2: [0, 0, 0.1, 0, 0.4, 0.5]}
    assert heal((5, 1, 2), rows) == ((5, 3), b"urn", pytest.approx(0.3 / (0.3 + 0.2 * 0.5)))


def test_healing_asks_nothing_about_a_hopeless_boundary():
    assert heal((5, 1, 2), {1: [0, 0.001, 0, 0.3, 0, 0.699]}) == ((5, 3), b"urn", pytest.approx(1))


def test_a_control_token_is_never_taken_back():
    assert heal((5, 0), {2: [0, 0.75, 0, 0, 0, 0.25]}) == ((5, 0, 1), b"re", pytest.approx(0.75))


def corpus_of(*texts):
    return Corpus([np.array(text, dtype=np.int32) for text in texts])


def test_a_longer_match_counts_for_more():
    uniform = Distribution.from_logits(np.zeros(10, dtype=np.float32))
    mixed = corpus_of([1, 2, 3, 4], [5, 3, 6]).mix(uniform, (1, 2, 3))
    assert mixed.of(4) > mixed.of(6) > mixed.of(9)
    assert mixed.of_each(np.arange(10)).sum() == pytest.approx(1)


WIDE = np.random.default_rng(0).normal(0, 3, 50_000).astype(np.float32)


def test_a_distribution_is_exact_at_the_top_and_close_in_the_tail():
    exact, kept = softmax(WIDE), Distribution.from_logits(WIDE)
    assert kept.likeliest(3) == np.argsort(-WIDE)[:3].tolist()
    np.testing.assert_allclose(kept.of_each(kept.tokens), exact[kept.tokens], rtol=1e-4)
    np.testing.assert_allclose(kept.of_each(np.arange(len(WIDE))), exact, rtol=0.052)


def test_the_ngram_bias_can_raise_the_least_likely_token_of_all():
    last = int(WIDE.argmin())
    mixed = corpus_of([*range(12), last]).mix(Distribution.from_logits(WIDE), tuple(range(12)))
    assert mixed.likeliest(2) == [last, WIDE.argmax()]
    assert mixed.of_each(np.arange(len(WIDE))).sum() == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("lead", [10, -10], ids=["foreseen", "unforeseen"])
def test_healing_over_a_wide_vocabulary_agrees_with_the_whole_softmax(lead):
    pieces = [b"a", b"b", *(b"%c%d" % (b"ab"[n % 2], n) for n in range(2, len(WIDE)))]
    logits = WIDE.copy()
    logits[1::2] += lead
    healing = Healing(PieceIndex(pieces), (0, 1))
    healing.weigh(Distribution.from_logits(2 * logits))
    exact = softmax(2 * logits[1::2])
    tokens, _, probability = healing.results()[0]
    assert tokens[-1] == 1 + 2 * exact.argmax()
    assert probability == pytest.approx(exact.max(), rel=0.05)
