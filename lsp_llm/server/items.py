"""A suggestion in the shapes that the editors need."""

import re

from lsprotocol import types as lsp

from lsp_llm.server.document import Document
from lsp_llm.server.editor import Editor
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import line_start, unix_lines

ACCEPTED = "lsp-llm.accepted"

_LONGEST_REPLACED_LINE = 2000
_LONGEST_LABEL = 80


def inline_item(document: Document, suggestion: Suggestion) -> lsp.InlineCompletionItem:
    """Ghost text. It has line feeds, which editors convert to the document's line ends."""
    cursor, text = document.position(suggestion.offset), suggestion.text
    return lsp.InlineCompletionItem(
        unix_lines(text), range=lsp.Range(cursor, cursor), command=_on_accept(document, suggestion)
    )


def extending_item(
    document: Document, selected: lsp.SelectedCompletionInfo, suggestion: Suggestion
) -> lsp.InlineCompletionItem:
    """Ghost text that extends the popup's selected item: VS Code shows no other meanwhile."""
    whole = selected.text + unix_lines(suggestion.text)
    return lsp.InlineCompletionItem(
        whole, range=selected.range, command=_on_accept(document, suggestion)
    )


def popup_item(document: Document, suggestion: Suggestion, editor: Editor) -> lsp.CompletionItem:
    """A popup item. It starts at column 0, so no editor filters it out or indents its lines."""
    source, offset, text = document.snapshot.text, suggestion.offset, suggestion.text
    start, word = line_start(source, offset), _word_before(source, offset)
    if offset - start > _LONGEST_REPLACED_LINE:
        start = offset - len(word)
    typed = source[start:offset]
    new_text = typed + text
    if editor.snippets:  # Neovim inserts only the first line of a plain edit.
        new_text = re.sub(r"[\\$}]", r"\\\g<0>", unix_lines(new_text))
    return lsp.CompletionItem(
        label=_label(word, text),
        kind=lsp.CompletionItemKind.Text,
        detail="lsp-llm",
        filter_text=typed,
        insert_text_format=lsp.InsertTextFormat.Snippet
        if editor.snippets
        else lsp.InsertTextFormat.PlainText,
        insert_text_mode=lsp.InsertTextMode.AsIs if editor.text_as_is else None,
        text_edit=lsp.TextEdit(
            lsp.Range(document.position(start), document.position(offset)), new_text
        ),
        command=_on_accept(document, suggestion),
    )


def helix_item(document: Document, suggestion: Suggestion) -> lsp.CompletionItem:
    """A popup item for Helix, which inserts plain text as it is but would re-indent a snippet.

    It starts at the word: every cursor gets the same text, so none may get this line's start.
    """
    offset, text = suggestion.offset, suggestion.text
    word = _word_before(document.snapshot.text, offset)
    label = _label(word, text)
    return lsp.CompletionItem(
        label=f"{label} · lsp-llm",  # A row shows no `detail`.
        detail="lsp-llm",
        filter_text=label,  # The row stays while the user types through it.
        preselect=True,  # Helix does not declare it, but sorts by it.
        insert_text_format=lsp.InsertTextFormat.PlainText,
        text_edit=lsp.TextEdit(document.range(Span(offset - len(word), offset)), word + text),
    )


def _on_accept(document: Document, suggestion: Suggestion) -> lsp.Command:
    snapshot = document.snapshot
    argument = {"uri": snapshot.uri, "version": snapshot.version, "id": suggestion.id}
    return lsp.Command("Suggestion accepted", ACCEPTED, arguments=[argument])


def _word_before(source: str, offset: int) -> str:
    line = source[max(0, offset - _LONGEST_REPLACED_LINE) : offset]
    return re.split(r"\W", line)[-1]


def _label(word: str, text: str) -> str:
    """What the popup shows. Without the word at the cursor, eglot would not insert a sole item."""
    first_line, *more = unix_lines(word + text).strip().split("\n")
    room = len(word) + _LONGEST_LABEL
    return first_line[:room] + (" …" if more or len(first_line) > room else "") or "…"
