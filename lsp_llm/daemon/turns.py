"""Whose job is stepped next: the newest key first, and yet no client starves another."""

import itertools
from collections.abc import Collection, Hashable
from dataclasses import dataclass

from lsp_llm.engine.protocol import Priority

TURN_SECONDS = 1.0
"""How long a client may keep another waiting. Changing sequences costs some milliseconds."""

_Lane = tuple[Hashable, Priority]


@dataclass(frozen=True)
class Ticket:
    """A job's place in the queue."""

    client: Hashable
    priority: Priority
    arrival: int

    @property
    def lane(self) -> _Lane:
        return self.client, self.priority

    @property
    def rank(self) -> tuple[int, int]:
        """Requests are served in order. Of keys and work ahead, the newest matters most."""
        in_order = self.priority in (Priority.IMMEDIATE, Priority.REQUEST)
        return self.priority, self.arrival if in_order else -self.arrival


class Turns:
    """Chooses by rank, but passes over a client that has kept others waiting for a whole turn."""

    def __init__(self) -> None:
        self._arrivals = itertools.count()
        self._spent: dict[_Lane, float] = {}
        self._charged: _Lane | None = None

    def ticket(self, client: Hashable, priority: Priority) -> Ticket:
        return Ticket(client, priority, next(self._arrivals))

    def choose(self, ready: Collection[Ticket]) -> Ticket | None:
        by_rank = sorted(ready, key=lambda ticket: ticket.rank)
        best_of_each: dict[Hashable, Ticket] = {}
        for ticket in by_rank:
            if ticket.priority is not Priority.BACKGROUND:
                best_of_each.setdefault(ticket.client, ticket)
        rivals = list(best_of_each.values())
        lanes = {ticket.lane for ticket in ready}
        self._spent = {lane: spent for lane, spent in self._spent.items() if lane in lanes}
        self._charged = None
        if len(rivals) < 2:
            return next(iter(by_rank), None)
        if not (due := [each for each in rivals if self._spent.get(each.lane, 0) < TURN_SECONDS]):
            self._spent, due = {}, rivals
        self._charged = due[0].lane
        return due[0]

    def charge(self, seconds: float) -> None:
        """Takes note of what the chosen job's step has cost those who wait."""
        if self._charged:
            self._spent[self._charged] = self._spent.get(self._charged, 0) + seconds
