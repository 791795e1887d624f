import random

import numpy as np
import pytest

from lsp_llm.decoding.speculation import LONGEST_DRAFT, BatchCosts, Drafter

COSTS = BatchCosts(further_row=0.3, further_wide_row=0.3)


def text(seed, length, words=60):
    return tuple(random.Random(seed).choices(range(words), k=length))


def batches(prompt, answer, costs=COSTS):
    """The size of each batch that it takes to write the answer."""
    drafter, sizes, draft = Drafter(costs, prompt), [], None
    for token in answer:
        if draft is None:
            draft = drafter.draft(LONGEST_DRAFT)
            sizes.append(1 + len(draft))
        draft = draft[1:] if draft[:1] == (token,) else None
        drafter.follow(token)
    return sizes


def speed(prompt, answer):
    return len(answer) / sum(map(COSTS.of, batches(prompt, answer)))


CODE = text(0, 300)


def test_a_copy_is_read_in_long_batches_of_fours():
    sizes = batches(CODE, CODE[:200])
    assert len(sizes) < 20
    assert all(size % 4 == 0 for size in sizes if size > 2)


def test_a_copy_is_read_in_sixteens_where_only_those_are_cheap():
    sizes = batches(CODE, CODE[:200], BatchCosts(further_row=0.6, further_wide_row=0.35))
    assert sum(size for size in sizes if size % 16 == 0) > 180


@pytest.mark.parametrize("change", [(99,), (98, 99, 97), ()], ids=["replace", "insert", "delete"])
def test_copying_resumes_after_each_change(change):
    answer = sum((CODE[start : start + 29] + change for start in range(0, 270, 30)), ())
    assert speed(CODE, answer) > 1.8


def test_of_two_equal_places_the_one_after_the_last_copy_is_taken():
    prompt = (7, 1, 1, *range(10, 40), 7, *range(40, 60), 7, 2, 2, 0)
    drafter = Drafter(COSTS, prompt)
    for token in (*range(10, 39), 99, 7):
        drafter.follow(token)
    assert drafter.draft(LONGEST_DRAFT)[0] == 40


@pytest.mark.parametrize("words", [3, 10, 60])
def test_drafts_that_fail_cost_next_to_nothing(words):
    assert speed(text(1, 500, words), text(2, 500, words)) > 0.97


def test_no_draft_where_batches_save_nothing():
    assert set(batches(CODE, CODE[:100], BatchCosts(1, 1))) == {1}


def test_a_draft_stays_within_its_reference_its_limit_and_its_end():
    reference = np.arange(30, dtype=np.int32)
    drafter = Drafter(BatchCosts(0.01, 0.01), tuple(range(25)), [reference, reference + 50])
    assert drafter.draft(LONGEST_DRAFT) == (25, 26, 27, 28, 29)
    assert drafter.draft(2) == drafter.draft(9, ends=lambda token: token == 27) == (25, 26)
