"""The values without quotes that settings, shells and prose give to a credential's name."""

import re
from typing import NamedTuple

from lsp_llm.secrets.blocks import SNAKE_CASE, TO_COMMENT, secret_item
from lsp_llm.secrets.names import certainty_of, lead_of
from lsp_llm.secrets.values import MOST_EXAMINED, looks_random, reads_as_code, secret_in
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text.snapshot import Span

_TO_BLANK = re.compile(r"\S++")
_TO_BLANK_OR_QUOTE = re.compile(r"""\S+?(?=["'`][,;)\]]{0,3}(?:\s|$)|\s|$)""")
_TO_SEPARATOR = re.compile(r"""[^\s"'`;&]++""")
_NO_QUOTE = r"""(?!\\?["'`]|(?:[$@]|[bfr]{1,2}#?)["'][^\r\n]{0,200}?["']|\s|# |$)"""
_TO_LINE_END = re.compile(
    rf"""["']?[ \t]*(?::[ \t]+(?:(?:&[a-z_-]+|!!str) +)?|:?[:?]?=[ \t]*){_NO_QUOTE}"""
)
_TO_VALUE_KEY = re.compile(rf"""["']?[ \t]*\r?\n\s{{1,80}}value:[ \t]+{_NO_QUOTE}""")
_TO_WORD = re.compile(rf"={_NO_QUOTE}")
_TO_DEFAULT = re.compile(r":[-=]?(?![?+])")
_TO_BRACE = re.compile(r"[^{}\s]++(?=\})")
_TO_NEXT_WORD = re.compile(rf"[ \t]+(?![=:] |--?[a-z-]+\b(?:\s|$)){_NO_QUOTE}")
_TO_REMARK = re.compile(rf"(?:(?:\**:\**| =| is| +\||\r?\n +-) +|:){_NO_QUOTE}")
_COMMAND = re.compile(r"(?:^|\s)(?:ENV|ARG|setenv|setx?|set -\w+|login \S+)\s+$")
_OPENS_AN_EXPRESSION = re.compile(
    r"""[\[{(]\s*(?:["']|[\r\n]|[\w-]+ ?[:=] ["'])|<<[~-]?\w+\s"""
    r"""|(?:[A-Z]?[a-z]\w*+[.:]*|\[\]){1,4}+!?[(\[{]["']"""
)
_BEFORE_A_PARAMETER = (";", "?", "&", '"', "'", "; ", "ookie: ")
_DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
_IN_TEXT = re.compile(r"""#|//|-- |^\s*/?\*|["'`]""")
_ALIAS = re.compile(r"\*[a-z]+(?:[_-][a-z]+)+")
_FLOW_ITEM = re.compile(r"(?:(?P<key>[\w-]+): +)?(?P<value>[^\s,]+)")


class _Form(NamedTuple):
    """One way to write a value without quotes."""

    joint: re.Match[str]
    """What stands between the name and the value."""
    extent: re.Pattern[str]
    is_setting: bool
    """If not, it may be prose or code, and only a value that looks random counts."""


def _form(fragment: Fragment, name: Span, lead: str) -> _Form | None:
    text, word, in_code = fragment.text, name.of(fragment.text), fragment.bare_words == "code"
    starts_line = _starts_line(lead)
    is_command = fragment.is_shell or (fragment.bare_words == "either" and word.isupper())
    if lead.endswith("${") and (joint := _TO_DEFAULT.match(text, name.end)):
        return _Form(joint, _TO_BRACE, True)
    if joint := _TO_VALUE_KEY.match(text, name.end):
        return _Form(joint, TO_COMMENT, not in_code)
    is_line = starts_line and not (is_command and text.startswith("=", name.end))
    if is_line and (joint := _TO_LINE_END.match(text, name.end)):
        return _Form(joint, TO_COMMENT, not in_code)
    if joint := _TO_WORD.match(text, name.end):
        if lead.endswith(_BEFORE_A_PARAMETER) and not starts_line:
            return _Form(joint, _TO_SEPARATOR, not in_code or not lead.endswith("; "))
        extent = _TO_BLANK_OR_QUOTE if "'" in lead or '"' in lead else _TO_BLANK
        return _Form(joint, extent, not in_code or word.startswith("-"))
    if joint := _TO_REMARK.match(text, name.end):
        return _Form(joint, _TO_BLANK_OR_QUOTE, False)
    if joint := _TO_NEXT_WORD.match(text, name.end):
        is_argument = word.startswith("-") or word in _DIRECTIVES or _COMMAND.search(lead)
        return _Form(joint, _TO_BLANK_OR_QUOTE, bool(is_argument) and not in_code)
    return None


def unquoted_values(fragment: Fragment, name: Span) -> list[Span]:
    text, word, lead = fragment.text, name.of(fragment.text), lead_of(fragment.text, name.start)
    if fragment.bare_words == "code" and not (_starts_line(lead) or _IN_TEXT.search(lead)):
        return []
    if not (form := _form(fragment, name, lead)):
        return []
    start = form.joint.end()
    found = form.extent.match(text, start, start + MOST_EXAMINED)
    if not found or _OPENS_AN_EXPRESSION.match(text, start):
        return []
    value = found[0]
    if _is_code_or_prose(fragment, form, word, value, lead) or _ALIAS.fullmatch(value):
        return []
    if value[0] + value[-1] in ("[]", "()", "{}") and _is_a_collection(word, value):
        return [
            span
            for item in _FLOW_ITEM.finditer(text, start + 1, found.end() - 1)
            for span in secret_item(fragment, Span(*item.span("value")), word, item["key"] or "")
        ]
    span, certainty = Span(*found.span()), certainty_of(word)
    spans = list(secret_in(text, span, word, certainty, in_shell=fragment.is_shell))
    if spans and len(value) > MOST_EXAMINED - 4 and (whole := form.extent.match(text, start)):
        return [Span(*whole.span())]
    return spans


def _is_code_or_prose(fragment: Fragment, form: _Form, name: str, value: str, lead: str) -> bool:
    joint = form.joint[0]
    if form.is_setting and fragment.bare_words == "values":
        return False
    is_environment = name.isupper() and joint == "="
    if not (form.is_setting or is_environment or looks_random(value)):
        return True
    # A program may hold settings in a string of several lines, but its own lines look different.
    if fragment.bare_words == "code" and not form.is_setting:
        is_statement = joint.startswith(" =") or value.endswith((",", ";", ")"))
        if joint[0] in "\"'" or (is_statement and not _IN_TEXT.search(lead)):
            return True
    is_variable = "=" in joint and not name.isupper() and SNAKE_CASE.fullmatch(value)
    return bool(is_variable) or name.startswith(("self.", "this.")) or reads_as_code(value)


def _is_a_collection(name: str, value: str) -> bool:
    return ": " in value if value[0] == "{" else ", " in value or name.lower().endswith("s")


def _starts_line(lead: str) -> bool:
    return not lead.strip(" \t+-#\"'\ufeff")
