"""The reader at work on a commit, who changes one place after another.

At each place they delete the old text, and type the new as in a hole. Then they pause, and take
next edits for as long as those are right and cheaper than making them by hand.
"""

from dataclasses import replace
from typing import Protocol

from lsp_llm.evaluation.commits import Commit
from lsp_llm.evaluation.places import keys_by_hand, keys_to_clear, only_indents, places
from lsp_llm.evaluation.proposed_edit import ProposedEdit, is_right, leads_the_way
from lsp_llm.evaluation.tally import EditTally
from lsp_llm.evaluation.typist import KEYS_TO_TAKE, Filling, Habits, retype
from lsp_llm.text.edit import Edit


class Desk(Protocol):
    """The editor in front of the reader."""

    def make(self, path: str, edit: Edit) -> None:
        """Makes an edit at once, and leaves the cursor after it. An empty one only moves there."""

    def look(self, filling: Filling, after_pause: bool) -> str:
        """The ghost text, once `filling` has been typed since the last `make`."""

    def pause(self, filling: Filling) -> str:
        """The ghost text at the end of the pause that follows a place."""

    def next_edit(self) -> ProposedEdit | None: ...


class Committer:
    """Makes one commit."""

    def __init__(self, commit: Commit, desk: Desk) -> None:
        self._commit, self._desk, self._tally = commit, desk, EditTally(commit.keys)
        self._texts = dict(commit.before)
        self._places = {
            path: places(text, commit.after[path]) for path, text in self._texts.items()
        }
        self._path, self._cursor = next(iter(self._texts)), -1

    def make_commit(self) -> EditTally:
        while next_place := self._next_place():
            has_ghost_text = self._make_by_hand(*next_place)
            # Ghost text hides a next edit, until Escape.
            while self._take_next_edit(KEYS_TO_TAKE + has_ghost_text):
                has_ghost_text = False
        return self._tally

    def _next_place(self) -> tuple[str, Edit] | None:
        """The one at the cursor; else the first of this file, and then of the others."""
        remaining = [
            (path, each) for path in (self._path, *self._texts) for each in self._places[path]
        ]
        here = (self._path, self._cursor)
        at_the_cursor = (each for each in remaining if (each[0], each[1].start) == here)
        return next(at_the_cursor, next(iter(remaining), None))

    def _make_by_hand(self, path: str, place: Edit) -> bool:
        """Returns whether ghost text stands there afterwards."""
        if only_indents(self._texts[path], place):
            self._tally.keys += 1
            self._desk.make(path, place)
            has_ghost_text = False
        else:
            self._tally.keys += keys_to_clear(place, self._cursor if path == self._path else None)
            self._desk.make(path, replace(place, new=""))
            has_ghost_text = self._type(place.new)
        growth = len(place.new) - len(place.old)
        at = self._places[path].index(place)
        later = [replace(each, start=each.start + growth) for each in self._places[path][at + 1 :]]
        self._places[path][at:] = later
        self._texts[path] = place.applied_to(self._texts[path])
        self._path, self._cursor = path, place.new_end
        return has_ghost_text

    def _type(self, text: str) -> bool:
        last_offer = ""

        def look(filling: Filling, after_pause: bool) -> str:
            nonlocal last_offer
            suggestion = self._desk.look(filling, after_pause)
            last_offer = filling.typed + suggestion
            return suggestion

        typed, offers = retype(text, Habits(), look), self._tally.ghost_text
        surplus = self._desk.pause(Filling(text))
        # The place is complete, so all that is offered now is wrong. It may have been counted.
        is_new = bool(surplus.strip()) and text + surplus != last_offer
        self._tally.keys += typed.keys
        offers.shown += typed.shown + is_new
        offers.wrong += typed.shown - typed.right + is_new
        offers.taken += typed.taken
        return bool(surplus.strip())

    def _take_next_edit(self, keys: int) -> bool:
        """Returns whether one was taken, and left nothing to type at the cursor."""
        proposed, offers = self._desk.next_edit(), self._tally.next_edits
        if not proposed or proposed.path in self._commit.left_out:
            return False
        offers.shown += 1
        if not self._is_wanted(proposed):
            offers.wrong += 1
            return False
        if proposed.is_jump:
            return False
        path, edit = proposed.path, proposed.edit
        old, goal = self._texts[path], self._commit.after[path]
        steps, cursor = [edit], edit.new_end
        if proposed.placeholder and not is_right(old, edit, goal):
            # It is left selected, so deleting it costs nothing.
            cursor = edit.start + proposed.placeholder.start
            steps.append(Edit(cursor, proposed.placeholder.of(edit.new), ""))
            edit = proposed.typed_over()
        remaining = places(text := edit.applied_to(old), goal)
        if keys + keys_by_hand(text, remaining, cursor) > keys_by_hand(old, self._places[path]):
            return False
        for step in steps:
            self._desk.make(path, step)
        self._texts[path], self._places[path] = text, remaining
        self._path, self._cursor = path, cursor
        self._tally.keys += keys
        offers.taken += 1
        return all(place.start != cursor for place in remaining)

    def _is_wanted(self, proposed: ProposedEdit) -> bool:
        if proposed.path not in self._texts:
            return False
        text, goal = self._texts[proposed.path], self._commit.after[proposed.path]
        return is_right(text, proposed.edit, goal) or leads_the_way(text, proposed, goal)
