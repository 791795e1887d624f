"""Asks the editor's other language servers, through our plugin, and reads what they answer."""

import asyncio
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.errors import RequestError
from lsp_llm.files.reading import read_text
from lsp_llm.semantics.checker import (
    PROMPT_SECONDS,
    Checker,
    Completions,
    Diagnostic,
    Location,
    QuickFix,
    Relation,
)
from lsp_llm.server.document import Document, path_of
from lsp_llm.server.rpc.connection import Connection
from lsp_llm.text.change import Change, FileChange
from lsp_llm.text.edit import Edit
from lsp_llm.text.markdown import code_blocks
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import with_line_ends

T = TypeVar("T")

SECONDS_TO_ANSWER = 3.0
MOST_UNANSWERED = 24
MOST_NAMES = 3000
_MOST_LOCATIONS, _MOST_FILES, _MOST_FIXES = 400, 32, 4
_NOT_MEMBERS = (
    lsp.CompletionItemKind.Text,
    lsp.CompletionItemKind.Keyword,
    lsp.CompletionItemKind.Snippet,
)
_NAME = re.compile(r"[\s•?.]*([#$]?[\w$]+)")
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RequestError)


class Relay(Checker):
    """An answer is read as plain JSON, and one that has any other shape than LSP's is dropped."""

    def __init__(self, connection: Connection, find_open: Callable[[str], Document | None]) -> None:
        self._connection = connection
        self._find_open = find_open
        self._unanswered = 0
        self._was_prompt = True

    @property
    def is_present(self) -> bool:
        return self._connection.editor.relay

    @property
    def is_prompt(self) -> bool:
        return self.is_present and self._was_prompt

    async def locations(self, relation: Relation, at: Location) -> list[Location]:
        extra = {"context": {"includeDeclaration": False}} if relation == "references" else {}
        found = await self._ask_at(relation, at, **extra)
        by_file: dict[str, list[Any]] = {}
        with suppress(*_MALFORMED):
            for each in (found if isinstance(found, list) else [found])[:_MOST_LOCATIONS]:
                place = each.get("targetSelectionRange") or each["range"]
                by_file.setdefault(each.get("targetUri") or each["uri"], []).append(place)
            documents = [await self.document(uri) for uri in list(by_file)[:_MOST_FILES]]
            return [
                Location(document.snapshot, document.span(self._range(place)))
                for document, places in zip(documents, by_file.values(), strict=False)
                for place in places
            ]
        return []

    async def hover(self, at: Location) -> str:
        return _read(await self._ask_at("hover", at), _code_in_hover, "")

    async def signature(self, at: Location) -> str:
        def label(found: Any) -> str:
            signatures, active = found["signatures"], found.get("activeSignature") or 0
            return str.strip(signatures[active if 0 <= active < len(signatures) else 0]["label"])

        return _read(await self._ask_at("signatureHelp", at), label, "")

    async def completions(self, at: Location) -> Completions:
        loop = asyncio.get_running_loop()
        began, late = loop.time(), loop.call_later(PROMPT_SECONDS, self._note_delay)
        found = await self._ask_at("completion", at, context={"triggerKind": 1})
        late.cancel()
        self._was_prompt |= found is not None and loop.time() - began < PROMPT_SECONDS
        return _read(found, _names_in, Completions())

    async def quick_fixes(self, snapshot: Snapshot, error: Diagnostic) -> list[QuickFix]:
        if not (document := self._document_of(snapshot)) or not isinstance(error.original, dict):
            return []
        place = document.range(error.span)
        context = {"diagnostics": [error.original | {"range": place}], "only": ["quickfix"]}
        params = {"textDocument": {"uri": snapshot.uri}, "range": place, "context": context}
        found, fixes = await self._ask("textDocument/codeAction", params), []
        for action in found[:_MOST_FIXES] if isinstance(found, list) else ():
            with suppress(*_MALFORMED):
                if _is_quick_fix(action):
                    whole = action if action.get("edit") else await self._resolved(action)
                    edits = tuple(sorted(self._edits(whole["edit"], document), key=_start))
                    change = Change((FileChange(snapshot, edits),))
                    fixes.append(QuickFix(change, action.get("isPreferred") is True))
        return fixes if document.snapshot is snapshot else []

    async def document(self, uri: str) -> Document:
        """The open document, or else its file as it is on disk."""
        if opened := self._find_open(uri):
            return opened
        path = path_of(uri)
        # Merely looking at a file on a share makes Windows log in there.
        is_local = path is not None and not path.drive.startswith("\\")
        text = await asyncio.to_thread(read_text, path) if path and is_local else None
        snapshot = Snapshot(path.as_uri() if path else uri, text or "", path=path)
        return self._find_open(uri) or self._connection.editor.document(snapshot)

    def errors_in(self, document: Document, diagnostics: object) -> Iterator[Diagnostic]:
        """The errors among the diagnostics of `lsp-llm/diagnostics`."""
        for each in diagnostics if isinstance(diagnostics, list) else ():
            with suppress(*_MALFORMED):
                if each.get("severity") in (None, lsp.DiagnosticSeverity.Error):
                    message = each["message"]
                    message = message["value"] if isinstance(message, dict) else message
                    span = document.span(self._range(each["range"]))
                    yield Diagnostic(span, str.strip(message), each)

    def _note_delay(self) -> None:
        self._was_prompt = False

    def _document_of(self, snapshot: Snapshot) -> Document | None:
        """None if the editor has another version by now."""
        if opened := self._find_open(snapshot.uri):
            return opened if opened.snapshot == snapshot else None
        return self._connection.editor.document(snapshot)

    async def _ask_at(self, name: str, at: Location, **extra: object) -> Any:
        opened = self._find_open(at.snapshot.uri)
        document = opened or self._connection.editor.document(at.snapshot)
        # The user may have typed on behind the place.
        if not document.snapshot.text.startswith(at.snapshot.text[: at.span.end]):
            return None
        place = {"uri": document.snapshot.uri}, document.position(at.span.start)
        params = dict(zip(("textDocument", "position"), place, strict=True))
        return await self._ask(f"textDocument/{name}", params | extra)

    async def _resolved(self, action: Any) -> Any:
        return await self._ask("codeAction/resolve", action)

    async def _ask(self, method: str, params: object) -> Any:
        if not self.is_present or self._unanswered >= MOST_UNANSWERED:
            return None
        protocol, id_ = self._connection.protocol, uuid.uuid4().hex
        relayed = {"method": method, "params": params}
        asked = protocol.send_request("lsp-llm/relay", relayed, msg_id=id_)
        self._unanswered += 1
        try:
            with suppress(JsonRpcException, TimeoutError):
                answer = asyncio.shield(asyncio.wrap_future(asked))
                return await asyncio.wait_for(answer, SECONDS_TO_ANSWER)
        finally:
            self._unanswered -= 1
            if not asked.done():
                protocol.notify(lsp.CANCEL_REQUEST, lsp.CancelParams(id_))
                protocol.settle(id_, {"result": None})

    def _range(self, place: object) -> lsp.Range:
        return self._connection.protocol.structure(place, lsp.Range)

    def _edits(self, edit: Any, document: Document) -> Iterator[Edit]:
        """Raises if any is for another file."""
        changes = [(e["textDocument"]["uri"], e["edits"]) for e in edit.get("documentChanges", ())]
        text = document.snapshot.text
        for uri, edits in changes or edit["changes"].items():
            if uri != document.snapshot.uri and path_of(uri) != (document.snapshot.path or uri):
                raise ValueError(uri)
            for each in edits:
                span = document.span(self._range(each["range"]))
                new = with_line_ends(each["newText"].replace("\r\n", "\n"), text)
                yield Edit(span.start, span.of(text), new)


def _is_quick_fix(action: Any) -> bool:
    """A bare command has no edit and cannot be resolved, and a disabled action must not be used."""
    is_usable = not isinstance(action.get("command"), str) and not action.get("disabled")
    return is_usable and str(action.get("kind", "quickfix")).startswith("quickfix")


def _start(edit: Edit) -> int:
    return edit.start


def _read(answer: Any, reader: Callable[[Any], T], otherwise: T) -> T:
    with suppress(*_MALFORMED):
        return reader(answer)
    return otherwise


def _code_in_hover(found: Any) -> str:
    contents = found["contents"]
    first = contents[0] if isinstance(contents, list) else contents
    text = str.strip(first if isinstance(first, str) else first["value"])[:4000]
    # rust-analyzer names the module first.
    blocks = code_blocks(text.partition("\n---")[0])
    return blocks[-1] if blocks else text.partition("\n\n")[0]


def _names_in(found: Any) -> Completions:
    items = found if isinstance(found, list) else found["items"]
    if len(items) > MOST_NAMES:
        return Completions()
    labels = (each["label"] for each in items if each.get("kind") not in _NOT_MEMBERS)
    names = frozenset(name[1] for label in labels if (name := _NAME.match(label)))
    return Completions(names, items is not found and found.get("isIncomplete") is True)
