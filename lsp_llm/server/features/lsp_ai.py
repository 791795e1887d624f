"""Serves an editor that is configured for lsp-ai. For any other, it does nothing."""

import asyncio
from collections.abc import Sequence

from lsprotocol import types as lsp

from lsp_llm.compat.lsp_ai import prompts, shape
from lsp_llm.compat.lsp_ai.detection import is_lsp_ai
from lsp_llm.compat.lsp_ai.tasks import Task, task_for
from lsp_llm.compat.lsp_ai.translation import Translation
from lsp_llm.engine.protocol import Anchor, Excerpt
from lsp_llm.engine.remote.pacing import Pace
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, Json, command, handles
from lsp_llm.server.session import Session
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import line_start, unix_lines, with_line_ends

_ACTION = "lsp-llm.lspAiAction"
_EXCERPTS = 3


class LspAi(Feature):
    """The methods and commands that lsp-ai's clients call."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._newest_popup: asyncio.Task[list[lsp.CompletionItem]] | None = None
        self._paces: dict[float, Pace] = {}
        self._warnings_shown: set[str] = set()

    @property
    def _translation(self) -> Translation | None:
        return self.session.configuration.lsp_ai

    @handles("textDocument/generation")
    async def generation(self, params: Json) -> dict[str, str]:
        session = self.session
        place = self.connection.protocol.structure(params, lsp.TextDocumentPositionParams)
        document = session.require_open(place.text_document.uri)
        snapshot, offset = document.snapshot, document.offset(place.position)
        if not (translation := await self._current_translation()):
            raise RequestError("This request needs lsp-ai's options. Use lsp-llm/generate.")
        fields = {name: params.get(name) for name in ("model", "parameters")}
        use = shape.Use.at("generation", fields | {"post_process": params.get("postProcess")})
        task = task_for("generation", use, translation.models)
        if task.ignored:
            self._warn_once(f"These keys have no effect: {', '.join(task.ignored)}.")
        # The VS Code plugin asks at every pause, in any file.
        if session.paused or session.workspace.privacy.is_excluded(snapshot):
            return {"generatedText": ""}
        return {"generatedText": await self._answer(task, snapshot, Span(offset, offset))}

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        translation = await self._current_translation()
        document = self.session.documents.get(params.text_document.uri)
        if not translation or not document:
            return []
        data: dict[str, object] = {"text_document": params.text_document, "range": params.range}
        return [
            lsp.CodeAction(title, data=data)
            if self.session.editor.resolves_edits
            else lsp.CodeAction(
                title, command=lsp.Command(title, _ACTION, arguments=[data | {"title": title}])
            )
            for title, task in translation.menu.items()
            if getattr(task.use, "trigger", "") in document.snapshot.text
        ]

    @handles(lsp.CODE_ACTION_RESOLVE)
    async def resolve(self, action: lsp.CodeAction) -> lsp.CodeAction:
        """Only lsp-ai's actions have anything to resolve."""
        translation = await self._current_translation()
        if action.command or not translation or not (task := translation.menu.get(action.title)):
            return action
        with self.connection.showing_refusals():
            document, span = self._place_in(action.data if isinstance(action.data, dict) else {})
            edit = await self._edit(task, document, span)
        change = lsp.TextEdit(document.range(edit.span), edit.new)
        action.edit = lsp.WorkspaceEdit(changes={document.snapshot.uri: [change]})
        return action

    @command(_ACTION)
    async def run_action(self, argument: Argument) -> None:
        """One of lsp-ai's actions, for an editor that cannot resolve it."""
        if not argument:
            self.connection.show("Choose one of lsp-ai's actions among the code actions.")
            return
        translation = await self._current_translation()
        if not translation or not (task := translation.menu.get(str(argument.get("title")))):
            raise RequestError("lsp-ai's options have no such action.")
        self.session.tasks.spawn(self._carry_out(task, *self._place_in(argument)))

    async def own_popup(self, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        """lsp-ai's popup, which waits for the whole answer: its users' editors expect that."""
        session = self.session
        if not session.settings_known.is_set() and self._is_announced():
            await session.settings_known.wait()
        if not self._translation:
            return None
        document = session.documents.get(params.text_document.uri)
        task = self._translation.completion
        if not document or not task or session.paused or not session.settings.completion.popup:
            return lsp.CompletionList(is_incomplete=False, items=[])
        if self._newest_popup:
            self._newest_popup.cancel()
        ours = asyncio.create_task(self._popup_items(task, document, params.position))
        self._newest_popup = ours
        try:
            await asyncio.wait([ours])
        finally:
            ours.cancel()
        return lsp.CompletionList(False, [] if ours.cancelled() else ours.result())

    def _is_announced(self) -> bool:
        """Whether the options are lsp-ai's, as far as is known before the editor's section."""
        configuration = self.session.configuration
        layers = configuration.initialization_options, configuration.read_user_file()
        return any(map(is_lsp_ai, layers))

    async def _current_translation(self) -> Translation | None:
        await self.session.current_settings()
        return self._translation

    async def _popup_items(
        self, task: Task, document: Document, position: lsp.Position
    ) -> list[lsp.CompletionItem]:
        snapshot, offset = document.snapshot, document.offset(position)
        if self.session.workspace.privacy.is_excluded(snapshot):
            return []
        rate = task.requests_per_second
        await self._paces.setdefault(rate, Pace(0, rate)).turn()
        try:
            if task.messages or "post_process" in task.use.model_fields_set:
                text = await self._answer(task, snapshot, Span(offset, offset))
            else:
                found = await self.session.completer.on_request(snapshot, offset)
                text = found[0].text if found else ""
        except UserError as error:
            self.connection.show_error_once(str(error))
            return []
        item = lsp.CompletionItem(
            label=f"ai - {text}",
            kind=lsp.CompletionItemKind.Text,
            filter_text=snapshot.text[line_start(snapshot.text, offset) : offset],
            text_edit=lsp.TextEdit(lsp.Range(position, position), text),
        )
        return [item] if text else []

    def _place_in(self, data: dict[str, object]) -> tuple[Document, Span]:
        structure = self.connection.protocol.structure
        name = structure(data.get("text_document"), lsp.TextDocumentIdentifier)
        document = self.session.require_open(name.uri)
        return document, document.span(structure(data.get("range"), lsp.Range))

    async def _carry_out(self, task: Task, document: Document, span: Span) -> None:
        edit = await self._edit(task, document, span)
        if not (
            self.session.is_open(document) and await edits.send(self.session, document, [edit])
        ):
            reason = edits.why_not_made(self.session, "the text has changed")
            self.connection.warn(f"Not applied: {reason}.")

    async def _edit(self, task: Task, document: Document, span: Span) -> Edit:
        snapshot, selection = document.snapshot, document.track(span)
        self.session.require_readable(snapshot)
        with self.session.tasks.stoppable():
            if isinstance(task.use, shape.ChatUse):
                turns = prompts.turns_after(task.use.trigger, snapshot.text)
                text = await self._answer(task, snapshot, span, turns)
                return Edit(len(document.snapshot.text), "", text)
            text = await self._answer(task, snapshot, span)
        if selection.touched:
            raise RequestError("The selection changed while the model was answering. Try again.")
        if not text:
            raise UserError("The answer was empty, so nothing was changed. Check the extractor.")
        return Edit(selection.span.start, span.of(snapshot.text), text)

    async def _answer(
        self,
        task: Task,
        snapshot: Snapshot,
        span: Span,
        turns: Sequence[shape.MessageTemplate] = (),
    ) -> str:
        workspace, text = self.session.workspace, snapshot.text
        engine = self.session.engines.running(task.use.model, task.model, "completion")
        chunks = []
        if self._translation and self._translation.searches:
            workspace.start()
            remote = (await engine.load()).remote
            chunks = workspace.search.similar(snapshot, span.start, limit=_EXCERPTS, remote=remote)
        excerpts = tuple(Excerpt(chunk.path, chunk.text) for chunk in chunks)
        before, after = prompts.window(task, text, span.start)
        anchor = Anchor(*workspace.locate(snapshot), before, after, excerpts)
        reply = await prompts.answer(engine, task, anchor, span.of(text), turns)
        if turns:
            return with_line_ends(prompts.as_turn(reply), text)
        following = unix_lines(text[span.end : span.end + 2 * len(reply)])
        return with_line_ends(prompts.post_processed(task, reply, before, following), text)

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings_shown:
            self._warnings_shown.add(message)
            self.connection.warn(message)
