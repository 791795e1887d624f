from lsprotocol import types as lsp

from lsp_llm.server.document import Document
from lsp_llm.server.editor import Editor
from lsp_llm.server.items import helix_item, inline_item, popup_item
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.snapshot import Snapshot


def at_cursor(marked, suggested, encoding="utf-16"):
    snapshot = Snapshot("untitled:1", marked.replace("|", ""))
    return Document(snapshot, encoding), Suggestion.at(snapshot, marked.index("|"), suggested)


def test_ghost_text_has_an_empty_range_and_line_feeds():
    item = inline_item(*at_cursor("x\r\n😀 = |)", "[\r\n]", "utf-8"))
    assert item.range == lsp.Range(lsp.Position(1, 7), lsp.Position(1, 7))
    assert item.insert_text == "[\n]"


def test_a_popup_item_replaces_the_line_up_to_the_cursor():
    item = popup_item(*at_cursor("x\n  os.pa|)", "th(\n  $1"), Editor())
    span = lsp.Range(lsp.Position(1, 0), lsp.Position(1, 7))
    assert item.text_edit == lsp.TextEdit(span, "  os.path(\n  $1")
    assert (item.filter_text, item.label) == ("  os.pa", "path( …")
    assert item.insert_text_format == lsp.InsertTextFormat.PlainText


def test_a_snippet_escapes_both_the_users_text_and_the_models():
    item = popup_item(*at_cursor("echo $a |", r"${b}\n"), Editor(snippets=True))
    assert item.text_edit.new_text == r"echo \$a \${b\}\\n"
    assert item.insert_text_format == lsp.InsertTextFormat.Snippet


def test_a_minified_line_is_not_sent_back():
    item = popup_item(*at_cursor("a;" * 500_000 + "ret|", "urn"), Editor())
    assert (item.text_edit.new_text, item.filter_text) == ("return", "ret")
    assert item.text_edit.range.start.character == 1_000_000


def test_helix_gets_plain_text_from_the_word_on_in_a_marked_row():
    item = helix_item(*at_cursor("x\r\n\t😀.pa|)", "th(\r\n  $1", "utf-8"))
    span = lsp.Range(lsp.Position(1, 6), lsp.Position(1, 8))
    assert item.text_edit == lsp.TextEdit(span, "path(\r\n  $1")
    assert (item.label, item.filter_text, item.preselect) == ("path( … · lsp-llm", "path( …", True)
