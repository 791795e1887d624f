from pathlib import Path

import pytest

from benchmarks import placement
from benchmarks.next_edit.commits import Case

BEFORE = """\
import os


class Store:
    def size(self):
        return len(self.orders)

    def save(self, order):
        check(order)
        lock(order)
        order.total = price(order)
        self.db.write(order.total)
        notify(order.owner)
        unlock(order)
        return order.id
"""


def edit_to(after):
    return placement.edit_in(Case(Path(), "0", {"store.py": BEFORE}, {"store.py": after}))


@pytest.mark.parametrize("shape", placement.SHAPES)
def test_an_edit_lands_in_every_shape(shape):
    edit = edit_to(BEFORE.replace("db.write", "db.upsert"))
    assert list(placement.outcomes([edit], shape)) == ["exactly"]


def test_the_other_outcomes_are_told_apart():
    removal = edit_to(BEFORE.replace("        notify(order.owner)\n", ""))
    assert placement.landing(removal, placement.all_of_it(removal))[0] == "doubted, but exact"
    other = placement.all_of_it(edit_to(BEFORE.replace("db.write", "db.put")))
    assert placement.landing(removal, other)[0] == "wrongly"
