"""Asks whether settings that a repository could have written may apply. Nothing waits for it."""

import os

from pygls.exceptions import JsonRpcException

from lsp_llm.config import answers
from lsp_llm.config.confirmation import TrustQuestion
from lsp_llm.errors import UserError
from lsp_llm.server.feature import Feature
from lsp_llm.server.session import Session

_CHOICES: dict[str, answers.Decision] = {"Ignore them": "ignored", "Trust": "trusted"}
"""The safe one is first, since that is what Return picks in Emacs and in a list."""
_VALUES_SHOWN = 8
_VALUE_WIDTH = 240


class Trust(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._waiting: TrustQuestion | None = None
        self._asked: set[str] = set()

    def settings_changed(self) -> None:
        before, self._waiting = self._waiting, self.session.configuration.question
        if before and before != self._waiting and answers.decision_on(before) == "waiting":
            answers.forget(before)
        if question := self._waiting:
            if not answers.decision_on(question):
                self._store(question, "waiting")  # For `lsp-llm trust`.
            if question.digest not in self._asked:
                self._asked.add(question.digest)
                self.session.tasks.spawn(self._ask(question))

    async def _ask(self, question: TrustQuestion) -> None:
        about = _describe(question)
        try:
            picked = await self.connection.choose(
                f"The editor sent settings that the project could have written. {about}", *_CHOICES
            )
        except JsonRpcException:  # Helix cannot ask, and shows only the start of a message.
            self.connection.warn(f"Run `lsp-llm trust` to confirm the project's settings. {about}")
            return
        if decision := _CHOICES.get(picked or ""):
            self._store(question, decision)
            self.session.apply_settings()

    def _store(self, question: TrustQuestion, decision: answers.Decision) -> None:
        folders = tuple(os.fsencode(root).decode(errors="replace") for root in self.session.roots)
        try:
            answers.store(question, decision, folders)
        except UserError as error:
            self.session.configuration.unstored[question.digest] = decision
            self.connection.warn(str(error))


def _describe(question: TrustQuestion) -> str:
    """Names every destination. Other values may be cut short, and then it says so."""
    values = question.values
    shown = [each[:_VALUE_WIDTH] + "..." * (len(each) > _VALUE_WIDTH) for each in values]
    shown = shown[:_VALUES_SHOWN]
    parts = [f"They set {'; '.join(shown)}."]
    if question.destinations:
        parts.insert(0, f"They send your code to {' and to '.join(question.destinations)}.")
    if tuple(shown) != values:
        parts.append("There is more: `lsp-llm trust` shows it all.")
    return " ".join(parts)
