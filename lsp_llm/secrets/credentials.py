"""Finds the values of credentials in a text: by the name that each is given, or by its shape.

Every rule starts from a fixed word, which a search finds many times faster than a pattern could.
`benchmarks.gate` counts the lines of real projects that the rules take wrongly.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal

from lsp_llm.text.snapshot import Span

_SOURCE_SUFFIX = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|scala|swift|rb|php|c|cc|cpp|h|hpp|cs|lua|exs?|dart"
    r"|vue|svelte|html|css)$",
    re.IGNORECASE,
)

# Names

_HINTS = (b"pass", b"pw", b"psk", b"secret", b"token", b"key", b"auth", b"credential")
_LONGEST_NAME = 80
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_-.").encode()
_NAME_END = re.compile(rf"[\w-]{{0,{_LONGEST_NAME}}}", re.ASCII)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURE_NAME = re.compile(
    r"(?:pass ?(?:word|wd|phrase|code)|secret|token|credential|(?:\b|db|require|store|key|ssh)pass"
    r"|\b(?:pwd?|psk)|(?:api|access|private|secret|signing|encryption|license|master|account|auth"
    r"|app|client|service|subscription) ?key)s?"
    r"(?: (?:prod|production|dev|test|staging|live|value|base|hash|default|old|new|str|data))*$"
)
_POSSIBLE_NAME = re.compile(r"\b(?:key|auth|authorization)$|password|secret")

# What follows a name

_QUOTED = (
    r"""(?:[bruRL@]|br|u8)?(?:(?P<fence>\"{3}|'{3})\s{0,80}(?P<long>(?s:.){1,4000}?)\s?(?P=fence)"""
    r"""|(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\r\n]))*+))"""
)
_TYPE = r"(?::[ \t]*[\w&][\w&'.\[\]<>|?, ]{0,40}?|[ \t]+(?:string|str|As String)|\[\w*\]|\?)"
_WRAPPER = r"(?:(?:new )?(?:[\w:.]*(?:Secret\w*|[sS]tring|from|Some|encode)|\[\]byte)\(|\(\s*)"
_LITERALS = [
    re.compile(joint + _QUOTED)
    for joint in (
        rf"""(?:\\?["']\]?)?{_TYPE}??[ \t]*(?:[:?!=|]{{0,2}}=>?|:|<-)\s{{0,80}}{_WRAPPER}?""",
        r"""["'][ \t]*,\s{0,80}(?:default ?= ?)?""",  # getenv("NAME", "…")
        r"""["'][)\]]?[ \t]*(?:\|\||\?\?|\?:|or)[ \t]*""",
        r"""[ \t]*(?:\|\||\?\?)[ \t]*""",
        r"""["']?,?\s{1,80}(?:- )?["']?(?:value|default)["']?[ \t]*[:=][ \t]*""",
        r"""["'][ \t]*\{\s{0,80}(?:type[^\n]{0,40}\s{1,80})?default[ \t]*=[ \t]*""",  # Terraform
        r"""[ \t]+(?=["'])""",  # #define, SQL, Gradle, a flag
    )
]
_CALL = re.compile(rf"\([ \t]*{_QUOTED}")
_SETTER = re.compile(r"(?:^|\.)(?:set|with|Set|With)|\.[a-z]\w*$")
_TO_COMMENT = r"(?P<bare>[^\s\"'`](?:[^\s]|[ \t]++(?![#;]))*+)"
_BARE_WORD = re.compile(r"""(?:=|:-)(?P<bare>[^\s"'`=>][^\s"'`;&]*+)""")
_BARE_REST = re.compile(rf"""["']?[ \t]*(?::[ \t]+|[:?]?=(?![=>])[ \t]*){_TO_COMMENT}""")
_BARE_NEXT = re.compile(r"""[ \t]+(?P<bare>[^\s"'`=:-]\S*+)""")
_BARE_VALUE = re.compile(rf"""["']?[ \t]*[\r\n]\s{{1,80}}value:[ \t]+{_TO_COMMENT}""")
_REMARK = re.compile(r"(?: ?[:=]| is) *([^\s\"'`]+)")
_ELEMENT = re.compile(r"""["']?>\s{0,80}(?P<bare>[^<\s][^<\r\n]{0,400}+)\s{0,80}</""")
_BLOCK = re.compile(r":[ \t]*[|>][+-]?[ \t]*\r?\n(?P<lines>(?P<margin> +).*(?:\n(?P=margin).*)*)")
_COMMAND = re.compile(r"(?:^|\s)(?:ENV|ARG|setenv|set -\w+|login \S+)\s+$")
_REFERENCE = re.compile(
    r"\$[{(]|\$[A-Za-z_][\w:]*$|\{|#\{|<.*>|%\(?\w+[%)]|%\w$|!\w+ |[*x.]+$|[/~]\S*/|\./|\w+://"
)
_NOT_A_VALUE = re.compile(
    r"(?:true|false|yes|no|on|off|null|nil|none|undefined|required|optional|str|string|bytes|int"
    r"|bool|boolean|number|any|write|read|include|omit|same-origin|bearer|basic)\b\W*$|\W+$",
    re.IGNORECASE,
)
_EXPRESSION = re.compile(
    r"[&*]?[A-Za-z_][\w.:]*(?:[(\[]|<\w)|[\[(]|[A-Za-z_]+(?:\.[A-Za-z_]+)+\b|(?:await|new|not) "
    r"|[&*]?[A-Za-z_]+(?:[,;)}]| [|=?+] | (?:if|or|and) )|\d{1,3}\W*$"
)
_VARIABLE = re.compile(r"[ \t]*=[ \t]*[a-z]*(?:_[a-z]+)+$")
_GIBBERISH = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^\s(\[]{8,}$")
_IDENTIFIER = re.compile(r"[A-Za-z_.:/-]+")

# Shapes. Each is searched for in lower case.

_SHAPES = [
    re.compile(pattern)
    for pattern in (
        rb"://[^\s/:@\"']{0,80}:(?P<value>[^\s/\"']{1,200})@",
        rb"@tcp\((?<=[^\s:]@tcp\()",
        rb"bearer +(?=\S{0,80}[\d=])(?P<value>[\w.+/=~-]{8,})",
        rb"basic +(?=\S{0,80}[\d=])(?P<value>[\w+/=]{12,})",
        rb"authorization[\"']?[:=, ]+[\"']?(?:basic|token|bearer) +(?P<value>[\w.+/=~-]{8,})",
        rb"identified (?:with \w+ )?by +[\"'](?P<value>[^\"'\r\n]+)",
        rb"curl [^\r\n]{0,200}?(?:-u|--user) *[\"']?[^\s:]{1,80}:(?P<value>[^\s\"']+)",
        rb"mysql\w* [^\r\n]{0,200}?(?<= )-p[\"']?(?P<value>[^\s\"']+)",
        rb"sshpass -p *[\"']?(?P<value>[^\s\"']+)",
        rb"auth(?: ?= ?|\w{0,12})\([\"'][^\"'\r\n]{1,80}[\"'], *[\"'](?P<value>[^\"'\r\n]+)",
        rb"login\([^,()\r\n]{1,80}, *[\"'](?P<value>[^\"'\r\n]+)",
        rb"hooks\.slack\.com/services/(?P<value>[\w/]+)",
        rb"/api/webhooks/\d+/(?P<value>[\w-]+)",
        rb"private key(?: block)?-----(?:\s|\\[rn])+(?P<value>(?:[\w+/=:,\s\\]|-(?!-)){20,})",
    )
]
_LOGIN_BEFORE = re.compile(r"""[\s"'`=][\w.-]+:(?P<value>[^\s:"']+)$""")
_SHORTEST_KEY = 14
_AS_RUNS = bytes(b"x"[0] if byte in _NAME_CHARACTERS + b"+/" else 0 for byte in range(256))
_RUN = re.compile(b"x" * _SHORTEST_KEY + b"x*")
_ISSUED_KEY = re.compile(
    r"(?<![A-Za-z0-9_])(?:(?:AKIA|ASIA)[0-9A-Z]{16}|(?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30}"
    r"|(?:gh[pousr]_|github_pat_|glpat-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|AIza|eyJ|pypi-Ag"
    r"|sk-(?=[a-z-]{0,40}[A-Z\d])|SG\.|ya29\.)[\w-]{10})[\w.-]*"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/]{24,}")
_DIGITS = re.compile(r"\d+")
_FEWEST_NUMBERS_IN_A_KEY = 3


def is_source(file_name: str) -> bool:
    """Whether a file is a program, in which a value without quotes is code."""
    return _SOURCE_SUFFIX.search(file_name) is not None


def find_credentials(text: str, file_name: str = "") -> list[Span]:
    """In order, and apart. Without a file's name, whatever could be a setting is read as one."""
    folded = text.encode("ascii", "replace").lower()  # One byte for each character.
    named = _named_values(text, folded, file_name)
    return joined([*named, *_shaped_values(text, folded), *_keys(text, folded)])


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same stretches in order, with those that overlap as one."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start < result[-1].end:
            result[-1] = Span(result[-1].start, max(span.end, result[-1].end))
        elif span.start < span.end:
            result.append(span)
    return result


def _named_values(text: str, folded: bytes, file_name: str) -> Iterator[Span]:
    for hint in _HINTS:
        at = folded.find(hint)
        while at >= 0:
            lead = folded[max(at - _LONGEST_NAME, 0) : at]
            start = at - len(lead) + len(lead.rstrip(_NAME_CHARACTERS))
            tail = _NAME_END.match(text, at)
            name = Span(start, max(tail.end() if tail else 0, at + 1))
            values = _values_after(text, name, file_name)
            yield from values
            at = folded.find(hint, values[-1].end if values else name.end)


@lru_cache(maxsize=4096)
def _certainty(name: str) -> Literal["sure", "possible"] | None:
    """Whether a name is that of a credential, as `dbPassword` is and `cache_key` may be."""
    words = " ".join(_WORD.findall(name)).lower()
    if _SURE_NAME.search(words):
        return "sure"
    return "possible" if _POSSIBLE_NAME.search(words) else None


def _values_after(text: str, place: Span, file_name: str) -> list[Span]:
    name = place.of(text)
    if not (certainty := _certainty(name)):
        return []
    if (
        certainty == "sure"
        and not is_source(file_name)
        and (block := _BLOCK.match(text, place.end))
    ):
        lines = re.compile(r"\S[^\r\n]*").finditer(text, *block.span("lines"))
        return [Span(*line.span()) for line in lines]
    span = _literal_after(text, place) or _bare_after(text, place, file_name)
    if not span or _REFERENCE.match(value := span.of(text)) or _NOT_A_VALUE.match(value):
        return []
    if certainty == "possible":
        return [span] if _GIBBERISH.match(value) else []
    if _is_a_label(value, name):
        return []
    return [span]


def _is_a_label(value: str, name: str) -> bool:
    """Whether a value only names or describes something, as in `TOKEN = "token"`."""
    if "token" in name.lower() and (len(value) < 4 or " " in value):
        return True
    if _IDENTIFIER.fullmatch(value):
        return bool(_certainty(value)) and (value.isupper() or value.lower() in name.lower())
    return value.rstrip().endswith(":")


def _literal_after(text: str, name: Span) -> Span | None:
    joints = [*_LITERALS, _CALL] if _SETTER.search(name.of(text)) else _LITERALS
    for joint in joints:
        if found := joint.match(text, name.end):
            value = Span(*found.span("long" if found["long"] else "quoted"))
            # In `input("Password: ")`, the quote ends a string and opens none.
            closes = found["quote"] and found["quoted"][:1] in ("", *" ),;]}")
            return None if closes else value
    return None


def _bare_after(text: str, name: Span, file_name: str) -> Span | None:
    """A value without quotes, as in a settings file, a command line or a connection string."""
    word, lead = name.of(text), text[max(name.start - _LONGEST_NAME, 0) : name.start]
    lead = re.split(r"[\r\n]", lead)[-1]
    if found := _ELEMENT.match(text, name.end):
        return Span(*found.span("bare"))
    in_source = is_source(file_name)

    def is_code(found: re.Match[str]) -> bool:
        may_be_variable = (in_source or not file_name) and not word.isupper()
        return bool(
            _EXPRESSION.match(found["bare"]) or (may_be_variable and _VARIABLE.match(found[0]))
        )

    starts_line = not lead.strip(" \t+-#\"'\ufeff")
    if not in_source:
        found = _BARE_VALUE.match(text, name.end)
        found = found or (_BARE_REST.match(text, name.end) if starts_line else None)
        if found and not is_code(found):
            return Span(*found.span("bare"))
    if found := _BARE_WORD.match(text, name.end):
        is_setting = word.isupper() or word.startswith("-") or lead.endswith((";", "?", "&"))
        if is_setting or not in_source or _GIBBERISH.match(found["bare"].rstrip(",)")):
            return None if is_code(found) else Span(*found.span("bare"))
    if found := _BARE_NEXT.match(text, name.end):
        is_argument = word.startswith("--") or word == "requirepass" or _COMMAND.search(lead)
        if not in_source and (is_argument or _GIBBERISH.match(found["bare"])):
            return Span(*found.span("bare"))
    is_remark = not in_source or re.search(r"#|//|[\"'*]", lead)
    if is_remark and (found := _REMARK.match(text, name.end)):
        is_value = _GIBBERISH.match(found[1]) and not _EXPRESSION.match(found[1])
        return Span(*found.span(1)) if is_value else None
    return None


def _shaped_values(text: str, folded: bytes) -> Iterator[Span]:
    for shape in _SHAPES:
        for hit in shape.finditer(folded):
            # Go's `user:password@tcp(host)` is known only by its end.
            earlier = max(hit.start() - 2 * _LONGEST_NAME, 0)
            found = hit if shape.groups else _LOGIN_BEFORE.search(text, earlier, hit.start())
            if found and not _REFERENCE.match((span := Span(*found.span("value"))).of(text)):
                yield Span(span.start, span.start + len(span.of(text).rstrip()))


def _keys(text: str, folded: bytes) -> Iterator[Span]:
    """Keys in the formats of well-known services, and long random words outside an address."""
    for run in _RUN.finditer(folded.translate(_AS_RUNS)):
        yield from (Span(*found.span()) for found in _ISSUED_KEY.finditer(text, *run.span()))
        words = () if text.startswith("//", run.start()) else _LONG_WORD.findall(text, *run.span())
        if any(len(_DIGITS.findall(word)) >= _FEWEST_NUMBERS_IN_A_KEY for word in words):
            yield Span(*run.span())
