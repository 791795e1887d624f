"""One run of the model at a cursor, steered by what the other language server knows there."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.context.window import Window
from lsp_llm.engine.protocol import Engine, Prediction
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.semantics.cursor import CursorFacts
from lsp_llm.semantics.facts import Facts
from lsp_llm.suggest.inline.attempt import Attempt, Phase
from lsp_llm.suggest.inline.hypothesis import Hypothesis
from lsp_llm.suggest.policy.display import DisplayPolicy
from lsp_llm.suggest.policy.members import Members
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import line_start
from lsp_llm.workspace.workspace import Workspace

SIMILAR_LINES = 12


class Decoder:
    """Makes the requests to one model, and reads its guesses."""

    def __init__(
        self,
        engine: Engine,
        workspace: Workspace,
        settings: CompletionSettings,
        acceptance: AcceptanceModel,
        facts: Facts,
    ) -> None:
        self.workspace = workspace
        self._engine = engine
        self._settings = settings
        self._acceptance = acceptance
        self._facts = facts
        self._notes: tuple[tuple[str, int], tuple[str, ...]] = ("", 0), ()
        """A line, and the notes that the model has read above it."""

    def facts_at(self, attempt: Attempt) -> CursorFacts:
        if not self._facts.has_checker or attempt.place.language.prose or attempt.place.inside:
            return CursorFacts()
        return self._facts.cursor.about(attempt.snapshot, attempt.offset)

    def notes_at(self, snapshot: Snapshot, offset: int) -> tuple[str, ...]:
        """They stay while the user types in one line, since a key must not wait for new ones."""
        line, notes = self._notes
        return notes if line == (snapshot.uri, line_start(snapshot.text, offset)) else ()

    def keep_notes(self, attempt: Attempt, notes: tuple[str, ...]) -> None:
        snapshot = attempt.snapshot
        self._notes = (snapshot.uri, line_start(snapshot.text, attempt.offset)), notes

    def request(
        self,
        window: Window,
        snapshot: Snapshot,
        offset: int,
        max_tokens: int,
        least: float = 0,
        notes: tuple[str, ...] = (),
    ) -> Prediction:
        notes = notes or self.notes_at(snapshot, offset)
        window = window.with_notes(notes, language_of(snapshot).comment)
        if self._settings.layout == "plain":
            anchor = replace(window.anchor, prefix=window.anchor.prefix + window.typed)
            window = replace(window, anchor=anchor, typed="")
        similar = self.workspace.search.lines_like(snapshot, offset, limit=SIMILAR_LINES)
        return window.prediction(max_tokens, least, similar)

    async def run(self, attempt: Attempt, request: Prediction) -> AsyncGenerator[Hypothesis, None]:
        """The hypothesis after each guess. It starts again once the next name can be steered."""
        hypothesis, facts = self._empty(attempt), self.facts_at(attempt)
        endings = self._steering(hypothesis)
        while True:
            steered = replace(request, name_endings=endings)
            async with aclosing(self._engine.predict(steered)) as guesses:
                async for guess in guesses:
                    hypothesis.add(guess)
                    await self._learn_members(attempt, facts, hypothesis)
                    if not endings and (endings := self._steering(hypothesis)):
                        break
                    yield hypothesis
                else:
                    return
            hypothesis = self._empty(attempt)

    def _empty(self, attempt: Attempt) -> Hypothesis:
        place = attempt.place
        lacks_member = partial(self.workspace.search.lacks_member, attempt.snapshot)
        members = Members.at(place, self.facts_at(attempt))
        return Hypothesis(
            DisplayPolicy(place, self._settings, self._acceptance, lacks_member, members)
        )

    async def _learn_members(
        self, attempt: Attempt, facts: CursorFacts, hypothesis: Hypothesis
    ) -> None:
        """If the list is about to come, the request is answered with nothing meanwhile."""
        if seconds := facts.seconds_to_wait:
            attempt.advance(Phase.FIRST_ANSWER)
            await facts.wait(seconds, for_notes=False)
        policy = hypothesis.policy
        if facts.known_members and not policy.members.names:
            policy.members = Members.at(policy.place, facts)
        if policy.members.allow(attempt.text, is_final=True) == "no":
            attempt.withdraw()

    def _steering(self, hypothesis: Hypothesis) -> tuple[str, ...]:
        """Where a new member may be assigned, the model has one try by itself."""
        members, model = hypothesis.policy.members, self._engine.status.info
        if not members.names or not model or model.remote:
            return ()
        return members.endings if not members.may_be_new or hypothesis.invents_member else ()
