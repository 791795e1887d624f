"""Which language is spoken at a place in a document that holds several."""

import re

from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.text.snapshot import Snapshot

_ELEMENT = re.compile(r"<(/?)(script|style)\b[^<>]*>", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*([\w+#-]*)", re.MULTILINE)
_PREAMBLE = re.compile(
    r"(?:(?:#!(?!\[)|<\?xml\b|<\?php\b|<!(?i:doctype)\b|#.*coding[:=]|# ?(?:syntax|escape)=)"
    r"[^\r\n]*(?:\r\n?|\n))*"
)


def language_at(snapshot: Snapshot, offset: int) -> Language:
    """That of a script or style sheet in a page, or of a code block; else the document's."""
    outer, before = language_of(snapshot), snapshot.text[:offset]
    if outer.name == "php" and before.rfind("?>") <= before.rfind("<?"):
        return outer
    if outer.name in ("html", "vue", "php"):
        closes, name = (_ELEMENT.findall(before) or [("/", "")])[-1]
        if not closes:
            return language_of("a.js" if name.lower() == "script" else "a.css")
        return language_of("a.html")
    if outer.name == "markdown":
        fence = label = ""
        for marks, word in _FENCE.findall(before):
            if not fence:
                fence, label = marks, word
            elif marks.startswith(fence) and not word:
                fence = ""
        if fence:
            return language_of(Snapshot("", "", language=label or "text"))
    return outer


def preamble_end(text: str) -> int:
    """The end of the lines that only work at the very top of a file, such as a shebang."""
    found = _PREAMBLE.match(text, int(text.startswith("\ufeff")))
    return found.end() if found else 0
