"""Which token sequences have been read, so that no token is read twice.

Sequences are found by their content. Those that do not fit in the context's slots are parked in
ordinary memory, and the least recently used go first.
"""

from dataclasses import dataclass

import numpy as np

from lsp_llm.daemon.llama.native import SLOTS, Context
from lsp_llm.decoding.arrays import Tokens
from lsp_llm.text.strings import shared_length

PARKED_BYTES = 128 << 20
PARKED_ALWAYS = 2
"""With the slots, enough for the last three files, however large a model's states are."""
TAIL_WORTH_KEEPING = 128
PREFIX_WORTH_COPYING = 32


@dataclass(eq=False)
class Slot:
    """One of llama.cpp's sequences, and the tokens that its cache holds."""

    id: int
    tokens: Tokens = ()
    borrower: object = None
    """Whose scratch sequence it holds. Such a sequence is never shared and never parked."""


@dataclass(eq=False, frozen=True)
class Parked:
    """A sequence whose cache was saved to make room for another."""

    tokens: Tokens
    state: np.ndarray


class Sequences:
    """The slots of one model, and the sequences that are parked."""

    def __init__(self, context: Context, can_drop_tail: bool) -> None:
        self._context = context
        self._can_drop_tail = can_drop_tail
        self._slots = [Slot(index) for index in range(SLOTS)]  # Least recently used first.
        self._parked: list[Parked] = []

    def claim(self, wanted: Tokens) -> Slot:
        """A slot that holds as long a start of `wanted` as can be had, and nothing else."""
        if (latest := self._slots[-1]).tokens == wanted and wanted and latest.borrower is None:
            return latest  # As for every token of an answer.
        slots = [slot for slot in reversed(self._slots) if slot.borrower is None]
        known: list[Slot | Parked] = [*slots, *self._parked]
        source = max(known, key=lambda sequence: self._reusable(sequence, wanted))
        shared = self._reusable(source, wanted)
        keep_source = _has_tail_worth_keeping(source, shared)
        if not shared:
            slot = self._vacate()
        elif isinstance(source, Slot):
            slot = source
            if keep_source:
                self.park(slot)
        else:
            slot = self._restore(source, keep=keep_source or not self._can_drop_tail)
        self.truncate(slot, shared)
        self._slots.remove(slot)
        self._slots.append(slot)
        return slot

    def borrow(self, borrower: object) -> Slot:
        """The slot that would be vacated next, as it remains. Empty if it was taken meanwhile."""
        if self._slots[0].borrower is not borrower:
            self._vacate().borrower = borrower
        return self._slots[0]

    def park(self, slot: Slot) -> None:
        """Keeps a copy of the slot's sequence, unless there is one."""
        if not slot.tokens or any(parked.tokens == slot.tokens for parked in self._parked):
            return
        self._parked.append(Parked(slot.tokens, self._context.save(slot.id)))
        while (
            len(self._parked) > PARKED_ALWAYS
            and sum(parked.state.nbytes for parked in self._parked) > PARKED_BYTES
        ):
            del self._parked[0]

    def truncate(self, slot: Slot, length: int) -> None:
        if length < len(slot.tokens):
            if not self._context.truncate(slot.id, length):
                length = 0
                self._context.truncate(slot.id, 0)
            slot.tokens = slot.tokens[:length]

    def _reusable(self, sequence: Slot | Parked, wanted: Tokens) -> int:
        """A start that is not worth copying counts as none, lest it hide what has been read."""
        shared = shared_length(sequence.tokens, wanted)
        if shared < PREFIX_WORTH_COPYING and _has_tail_worth_keeping(sequence, shared):
            return 0
        return shared if self._can_drop_tail or shared == len(sequence.tokens) else 0

    def _vacate(self) -> Slot:
        slot = self._slots[0]
        if slot.borrower is None:
            self.park(slot)
        slot.borrower = None
        self.truncate(slot, 0)
        return slot

    def _restore(self, source: Parked, *, keep: bool) -> Slot:
        self._parked.remove(source)
        slot = self._vacate()
        if self._context.restore(slot.id, source.state):
            slot.tokens = source.tokens
        if keep:
            self._parked.append(source)
        return slot


def _has_tail_worth_keeping(sequence: Slot | Parked, shared: int) -> bool:
    return len(sequence.tokens) - shared > min(shared, TAIL_WORTH_KEEPING)
