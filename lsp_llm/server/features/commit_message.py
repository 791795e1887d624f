"""Writes the message in an empty commit buffer, as a completion or as a code action."""

import asyncio
from dataclasses import replace

from lsprotocol import types as lsp

from lsp_llm.config.parameters import Parameters
from lsp_llm.edit.commit_message import awaits_message, staged_diff, write_message
from lsp_llm.engine.pool import is_remote
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.progress import ProgressBar
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import with_line_ends

COMMAND = "lsp-llm.commitMessage"
_TITLE = "Draft the commit message"


class _Buffer(Parameters):
    uri: str


class CommitMessages(Feature):
    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri = params.text_document.uri
        return [command_action(_TITLE, COMMAND, {"uri": uri})] if self._waiting(uri) else []

    @command(COMMAND)
    async def write(self, argument: Argument) -> None:
        if not argument:
            self.connection.show("Choose this among the code actions of an empty commit message.")
        elif document := self._waiting(_Buffer.parse(argument).uri):
            self.connection.forget_errors()
            self.session.tasks.spawn(self._insert(document))
        else:
            raise RequestError("That is not an open commit message that is still empty.")

    async def own_inline(
        self, params: lsp.InlineCompletionParams
    ) -> list[lsp.InlineCompletionItem] | None:
        invoked = params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
        if not (invoked and (document := self._waiting_at(params))):
            return None
        place = lsp.Range(params.position, params.position)
        return [lsp.InlineCompletionItem(text, range=place) for text in await self._offer(document)]

    async def own_popup(self, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        context, wanted = params.context, self.session.settings.completion.popup
        invoked = not context or context.trigger_kind == lsp.CompletionTriggerKind.Invoked
        if not (wanted and invoked and (document := self._waiting_at(params))):
            return None
        place = lsp.Range(params.position, params.position)
        items = [
            lsp.CompletionItem(
                text.strip(),
                detail="lsp-llm",
                text_edit=lsp.TextEdit(place, with_line_ends(text, document.snapshot.text)),
            )
            for text in await self._offer(document)
        ]
        return lsp.CompletionList(is_incomplete=True, items=items)

    def _waiting(self, uri: str) -> Document | None:
        document = self.session.documents.get(uri)
        return document if document and awaits_message(document.snapshot) else None

    def _waiting_at(
        self, params: lsp.InlineCompletionParams | lsp.CompletionParams
    ) -> Document | None:
        is_at_start = params.position == lsp.Position(0, 0) and not self.session.paused
        return self._waiting(params.text_document.uri) if is_at_start else None

    async def message_for(self, document: Document) -> str:
        """The text for the buffer's start."""
        session, snapshot = self.session, document.snapshot
        remote = is_remote(await session.current_settings(), "chat")
        # By its name alone: the diff in it may hold a key, which the gate then takes out.
        session.require_readable(replace(snapshot, text=""))
        with session.tasks.stoppable(), ProgressBar(session, _TITLE):
            exclusions = session.workspace.privacy.exclusions
            diff = await asyncio.to_thread(staged_diff, snapshot, exclusions, remote=remote)
            engine = session.engines.for_role("chat")
            message = await write_message(diff, engine, session.settings.chat.max_tokens)
        return message if snapshot.text[:1] in ("", "\r", "\n") else f"{message}\n"

    async def _offer(self, document: Document) -> list[str]:
        snapshot = document.snapshot
        try:
            message = await self.message_for(document)
        except UserError as error:
            self.connection.show_error_once(str(error))
            return []
        return [message] if document.snapshot is snapshot else []

    async def _insert(self, document: Document) -> None:
        message = await self.message_for(document)
        start = document.track(Span(0, 0))
        if not (
            awaits_message(document.snapshot)
            and await edits.replace(self.session, document, start, message)
        ):
            reason = edits.why_not_made(self.session, "the commit message changed meanwhile")
            self.connection.show(f"Not written: {reason}. The draft was: {message.strip()}")
