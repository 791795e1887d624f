"""The string literals that code gives to a credential's name."""

import re
from collections.abc import Iterable, Iterator

from lsp_llm.secrets.names import Certainty, certainty_of, lead_of
from lsp_llm.secrets.values import certainty_within, secret_in
from lsp_llm.syntax.expressions import Operand, Reader
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text.snapshot import Span

_TYPE = (
    r"(?::[ \t]*[\w&\[(][\w&'.:;\[\]()<>|?, ]{0,60}?|[ \t]+(?i:as )?[\w\[\]*()]{1,24}"
    r"|(?:\[\w*\])+|[?!$]|\s{0,40}\{[\w; ]{1,40}\}|\(\)(?:: ?\w+)?|[ \t]+get\(\))"
)
_ASSIGNS = re.compile(
    rf"""(?:\\?["']\]?)?{_TYPE}??[ \t]*(?:(?:[:?+.]|\|\||\?\?)?=(?!=)>?|<-)"""
    r"""|(?:\\?["']\]?)?[ \t]*:(?![:=])"""
)
_GIVES_A_VALUE = re.compile(
    r"""["']?,?\s{1,80}(?:- )?["']?(?:\w{0,12}[vV]alue|default)["']?[ \t]*[:=]"""
    r"""|["'],(?=.{0,80}?default ?=).{0,80}?default ?="""
    r"""|["'][ \t]*\{(?:[^{}]{0,300}?\s)??default[ \t]*="""  # Terraform
    r"""|(?:\(\)[^\r\n{(]{0,24}|\(self\)[^\r\n{(]{0,24})?\s{0,40}\{?(?:\s{0,40}get\s{0,40}\{)?"""
    r"""(?<=[:{])\s{0,80}return(?= ["'])"""  # A getter
)
_NEXT_ARGUMENT = re.compile(r"""["'][ \t]*,""")
_TAKES_PAIRS = re.compile(r"""(?:[({]\s*|\.of\(.*)["']$""")
_HEADS_A_BLOCK = re.compile(r"-> [\w.]*$|^\s*(?:class|case|if|elif|for|while|except) [^{(]*$")
_BEFORE_ONE_STRING = re.compile(
    r"""(?:["'][)\]]?)?[ \t]*(?:[=!]==?|\|\||\?\?|\?:|\bor\b|\bto\b|->)[ \t]*"""
    r"""|\.(?:[eE]quals|append|add|push)\(|[ \t]+(?=\w?["'])"""  # #define, SQL, Gradle, a flag
)
_NEARBY = re.compile(r"""(?:[(,{]| by \w+ \{)?\s{0,40}(?=["'])""")  # strcpy(password, "…")
_SETTER = re.compile(r"(?:^|\.)(?:set|with|Set|With)|\.[a-z]\w*$|^(?i:password|secret)$")
_CONVERTS = re.compile(
    r"(?i:secret\w*|str|string|bytes?|from|of|some|ok|encode|decode|utf8|text|buffer|aslist|list"
    r"|array|tuple|set|dict|map|vec!|^c|^f|hash\w*|crypt|md5|sha\d*)(?:<.*>)?$"
)
_HAS_A_FALLBACK = re.compile(r"(?i:get\w*|env\w*|fetch|config|value|coalesce|lookup|default)$")
_IS_A_FALLBACK = re.compile(r"(?i:unwrap_or\w*|or_?else|or_?default)$")
_CLOSED_STRINGS = re.compile(r"""(?:[^"'\\]|\\.|(?<=[^\Wbfru])'|"(?:\\.|[^"\\])*+"|'[^']*+')*+""")
_NUMBER = re.compile(r"[ \t]*(\d{4,})[ \t]*(?:[,;)}\r\n]|$)")


def assigned_values(fragment: Fragment, name: Span) -> list[Span]:
    text, word = fragment.text, name.of(fragment.text)
    certainty = certainty_of(word)
    start, limit = _expression_after(text, name)
    if start and (number := _NUMBER.match(text, start)) and limit is Certainty.SURE:
        return list(secret_in(text, Span(*number.span(1)), word, certainty))
    if start and (operands := Reader(fragment, start).expression()):
        if ends_a_string(text, operands[0].string.content.start - 1):
            return []
        return list(secrets_among(fragment, operands, word, limit))

    joint = _BEFORE_ONE_STRING.match(text, name.end)
    if not joint and not start and certainty is Certainty.SURE:
        joint, certainty = _NEARBY.match(text, name.end), Certainty.POSSIBLE
    if not joint or not (string := fragment.string_at(joint.end())):
        return []
    if ends_a_string(text, joint.end()):
        return []
    return list(secret_in(text, string, word, certainty, in_shell=fragment.is_shell))


def _expression_after(text: str, name: Span) -> tuple[int | None, Certainty]:
    """Where the name's value starts, and how sure it is that this is its value."""
    if joint := _ASSIGNS.match(text, name.end):
        heads_a_block = joint[0] == ":" and _HEADS_A_BLOCK.search(lead_of(text, name.start))
        return None if heads_a_block else joint.end(), Certainty.SURE
    if joint := _GIVES_A_VALUE.match(text, name.end):
        return joint.end(), Certainty.SURE
    if (joint := _NEXT_ARGUMENT.match(text, name.end)) and text[name.start - 1] in "\"'":
        # `getenv("NAME", "…")` gives a value, and a list of words only the next word.
        is_pair = text[name.start] == "-" or _TAKES_PAIRS.search(lead_of(text, name.start))
        return joint.end(), Certainty.SURE if is_pair else Certainty.POSSIBLE
    if text.startswith("(", name.end) and _SETTER.search(name.of(text)):
        return name.end + 1, Certainty.SURE
    return None, Certainty.NONE


def secrets_among(
    fragment: Fragment, operands: Iterable[Operand], name: str, limit: Certainty = Certainty.SURE
) -> Iterator[Span]:
    """Those strings of an expression that become the value of this name."""
    for operand in operands:
        certainty = min(_certainty(operand, name), limit)
        yield from secret_in(
            fragment.text, operand.string, name, certainty, in_shell=fragment.is_shell
        )


def ends_a_string(text: str, offset: int) -> bool:
    """Whether the quote at an offset opens nothing, as the second in `input("Password: ")`."""
    if text[offset] not in "\"'" or text[offset + 1 : offset + 2].isalnum():
        return False
    lead = lead_of(text, offset)
    closed = _CLOSED_STRINGS.match(lead)
    return bool(closed and lead.startswith(text[offset], closed.end()) and lead[-1] != "\\")


def _certainty(operand: Operand, name: str) -> Certainty:
    _, call, position, key, in_collection = operand
    is_fallback = key.lower().startswith(("default", "fallback")) or _IS_A_FALLBACK.search(call)
    if is_fallback or (position and not key and _HAS_A_FALLBACK.search(call)):
        return certainty_of(name)
    if call and not _CONVERTS.search(call):
        return min(certainty_within(name, key), Certainty.POSSIBLE)
    return certainty_within(name, key) if in_collection or key else certainty_of(name)
