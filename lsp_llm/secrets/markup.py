"""The values that XML and HTML give to a credential's name."""

import re
from collections.abc import Iterator

from lsp_llm.secrets.blocks import secret_item
from lsp_llm.secrets.names import certainty_of, lead_of
from lsp_llm.secrets.values import secret_in
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text.snapshot import Span

_ELEMENT = re.compile(
    r"(?:</(?i:key|name|param-name|string)>(?:\s*<description>[^<]{0,400}</description>)?"
    r"""\s*<(?!key|name)[\w-]+|["']?)(?:\s+[\w:-]+="[^"<>]{0,200}"){0,4}>"""
)
_ELEMENT_TEXT = re.compile(
    r"\s*(?:<(?P<inner>[\w-]+)[^<>]{0,80}>\s*)?"
    r"(?:<!\[CDATA\[(?P<data>[^\r\n]{1,400}?)\]\]>|(?P<text>[^<\s](?:[^<\r\n]{0,4000}[^<\s])?))"
    r"\s*</[\w:.-]+>"
)
_ITEMS = ("value", "string", "item")
_ATTRIBUTE_BEFORE = re.compile(r"""\bvalue=(["'])(?P<value>.+?)\1 (?:key|name)=["']$""")
_ATTRIBUTE_AFTER = re.compile(
    r"""["'](?:\s+[\w:-]+="[^"<>]{0,80}"){0,4}?\s+(?:\w+:)?(?:value|content)="""
)


def marked_up_values(fragment: Fragment, name: Span) -> Iterator[Span]:
    """The text of an element with this name, or the value beside a `name` or `key` that has it."""
    text, word = fragment.text, name.of(fragment.text)
    certainty, lead = certainty_of(word), lead_of(text, name.start)
    is_in_tag = lead.rfind("<") > lead.rfind(">")
    if not is_in_tag and not text.startswith("</", name.end):
        return
    if found := _ATTRIBUTE_BEFORE.search(lead):
        shift = name.start - len(lead)
        value = Span(found.start("value") + shift, found.end("value") + shift)
        yield from secret_in(text, value, word, certainty)
    elif (found := _ATTRIBUTE_AFTER.match(text, name.end)) and (
        string := fragment.string_at(found.end())
    ):
        yield from secret_in(text, string, word, certainty)
    elif word != "key" and (found := _ELEMENT.match(text, name.end)):
        while found := _ELEMENT_TEXT.match(text, found.end()):
            value, inner = Span(*found.span("data" if found["data"] else "text")), found["inner"]
            if not inner:
                yield from secret_in(text, value, word, certainty)
                return
            yield from secret_item(fragment, value, word, "" if inner in _ITEMS else inner)
