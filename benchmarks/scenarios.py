"""What is done to a system in one hole, and the figures that come of it."""

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any

from benchmarks.projects import Hole, holes_in
from benchmarks.systems.protocol import Prefill, System
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS, REST_SECONDS, Keyboard, sleep_until
from lsp_llm.evaluation.typist import KEY_SECONDS, PAUSE_SECONDS, Filling, Habits, retype

LONG_PAUSE_SECONDS = 30
IDLE_SAMPLE_SECONDS = 5
FILES_TO_GO_BACK_TO = 3

Figures = dict[str, Any]


@dataclass(frozen=True)
class Desk:
    """A system, and how time passes in front of it."""

    system: System
    real_time: bool

    def pause(self, until: float) -> None:
        """Time in which the system neither works nor awaits a timer is skipped."""
        if self.real_time:
            sleep_until(until)
        else:
            self.system.processes.wait_until_idle(until, self.system.longest_timer)

    def rest(self) -> None:
        self.system.rest()
        self.pause(time.monotonic() + REST_SECONDS)

    def settle(self) -> None:
        self.system.processes.wait_until_idle(time.monotonic() + PATIENCE_SECONDS)

    def leave(self) -> None:
        self.system.leave()
        self.settle()


Scenario = Callable[[Desk, Hole], Figures]


@dataclass(frozen=True)
class Typing:
    """The reader retypes the hole."""

    habits: Habits = field(default_factory=Habits)
    waiting: bool = False
    """The typist waits for every answer, instead of giving it the time of one key."""
    popup_triggers: tuple[str, ...] | None = None
    """The trigger characters, if suggestions come in Helix's popup."""

    def __call__(self, desk: Desk, hole: Hole) -> Figures:
        system = desk.system
        keyboard = Keyboard(system, desk.pause, self.waiting)
        key_times: list[float] = []
        showing = ""

        def look(draft: Filling, after_pause: bool) -> str:
            nonlocal showing
            started = time.monotonic()
            if not after_pause:
                key_times.append(time.time())
            if self._editor_asks(draft.typed, bool(showing)):
                showing = keyboard.look(draft, after_pause)
            else:
                system.edit(draft)
                desk.pause(started + (PAUSE_SECONDS if after_pause else KEY_SECONDS))
            return showing

        cpu_before = system.processes.cpu_seconds()
        system.visit(hole)
        if self.popup_triggers is None:
            desk.rest()
        else:
            desk.pause(time.monotonic() + REST_SECONDS)
        tally = retype(hole.text, self.habits, look)
        cpu_seconds = system.processes.cpu_seconds() - cpu_before
        desk.leave()
        prefills = system.prefills()
        # The first look is the arrival, not a key.
        by_key = [_tokens(prefills, *span) for span in pairwise([*key_times[1:], math.inf])]
        return {
            **asdict(tally),
            "waits": [round(wait, 4) for wait in keyboard.waits] if self.waiting else [],
            "cpu_seconds": round(cpu_seconds, 2),
            "most_tokens_by_a_key": max(by_key, default=0),
        }

    def _editor_asks(self, typed: str, is_showing: bool) -> bool:
        """Helix asks after two word characters or a trigger, and to refresh an open popup.

        Its `completion-timeout` is taken to be lowered: by default it outlasts a key.
        """
        if self.popup_triggers is None or is_showing:
            return True
        return typed.endswith(self.popup_triggers) or bool(re.fullmatch(r"\w\w", typed[-2:]))


def cold_jump(desk: Desk, hole: Hole) -> Figures:
    """Opens a file and asks at once."""
    jumped = time.monotonic()
    desk.system.visit(hole)
    desk.system.ask().result(PATIENCE_SECONDS)
    seconds = time.monotonic() - jumped
    text = desk.system.showing()
    desk.leave()
    return {"waits": [round(seconds, 4)], "held_text": bool(text.strip())}


def going_back(desk: Desk, hole: Hole) -> Figures:
    """Types a key in this file and in three others, then a second key in the first three."""

    def tokens_for(place: Hole, keys: int) -> int:
        arrived = time.time()
        desk.system.visit(place)
        desk.rest()
        desk.system.edit(Filling(place.text[:keys]))
        desk.system.ask().result(PATIENCE_SECONDS)
        desk.settle()
        return _tokens(desk.system.prefills(), arrived, math.inf)

    others = [other for other in holes_in(hole.project) if other != hole]
    places = [hole, *others[:FILES_TO_GO_BACK_TO]]
    first_visits = [tokens_for(place, 1) for place in places]
    returns = [tokens_for(place, 2) for place in places[:-1]]
    for place in places:
        desk.system.visit(place)
        desk.leave()
    return {"first_visit_tokens": first_visits[:-1], "return_tokens": returns}


def long_pause(desk: Desk, hole: Hole) -> Figures:
    """Types a key, pauses, and then samples the CPU in real time."""
    desk.system.visit(hole)
    desk.system.rest()
    desk.system.edit(Filling(hole.text[:1]))
    desk.system.ask().result(PATIENCE_SECONDS)
    desk.pause(time.monotonic() + LONG_PAUSE_SECONDS)
    before = desk.system.processes.cpu_seconds()
    time.sleep(IDLE_SAMPLE_SECONDS)
    spent = desk.system.processes.cpu_seconds() - before
    desk.leave()
    return {"share_of_a_core": round(spent / IDLE_SAMPLE_SECONDS, 4)}


def _tokens(prefills: Sequence[Prefill], start: float, end: float) -> int:
    return sum(prefill.tokens for prefill in prefills if start <= prefill.started < end)
