"""Whether the value under a credential's name is a secret.

It is, whatever its characters, unless the whole of it reads as something else: a reference, a
label or code. Those are made of words, and a random value that happens to begin like one is not.
"""

import re
from collections.abc import Iterator

from lsp_llm.secrets.names import Certainty, certainty_of
from lsp_llm.syntax.literals import String
from lsp_llm.text.snapshot import Span

MOST_EXAMINED = 200
"""How many characters of a value decide."""

_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|(?<! )[!#%&*+;<=>?@^`|~](?! )")
_PLAIN_WORDS = re.compile(r"""[a-z_.,:/ ()\[\]{}'"$-]*|[A-Z_ ]*""")
_PLACEHOLDER = re.compile(
    r"\$\{\{.*?\}\}|\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|[$#%]?\{[^{}]*\}|\$\(.*|`.*|\\\(.*?\)|<[^<>]*>"
    r"|\$[A-Z_][A-Z\d_]*\b|\$env:\w+|\$\d\b|%\(\w+\)s|%\w+%|%[sdrvq]|@\w+@|\[[A-Z_]+\]|\\[nrt]"
    r"""|["'] ?[+.] ?\$?[\w.()]+ ?[+.] ?["']"""
)
# These are short, or of one case, so no random value is made of them alone.
_ONLY_PLACEHOLDERS = re.compile(
    r"(?:(?:%[sdr]|\{\w{0,3}\}|\$\{?(?:[A-Z_][A-Z\d_]*+|[a-z]{1,3}+)\}?|\$?\{\{ [^{}]* \}\}"
    r"|\\x\w\w)[\W_]?)+"
)
_PATTERN = re.compile(r"\\|\[\^|\(\?|[a0A]-[z9Zf7F]\w*\]|\[\w-\w|\|\w+\||\w\|$|^[\W\d]*$")
_DOLLAR_IN_A_WORD = re.compile(r"[A-Za-z\d]\$[A-Za-z]")
_VARIABLE = re.compile(r"\$\w+")
_DEFAULT = re.compile(r"\$\{[\w.-]+:[-=]?(?P<value>[^{}?][^{}]*)\}")
_NOT_A_VALUE = re.compile(
    r"(?:true|false|yes|no|on|off|null|nil|none|undefined|required|optional|inherit|str|string"
    r"|bytes|int|float|bool|boolean|number|any|object|write|read|include|omit|same-origin|bearer|basic"
    r"|utf-?\d+|ascii|latin-?1|base64|hex"
    r")[ ,;:.)}]*|<[|/]?[a-z_: ]+\|?>|\[redacted\]|[\W_]{0,3}|(.)\1*|\W*\.\.\.\W*",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(r"(?:~|\.\.?)?/[\w.-]+/[\w./-]*|\./[\w.-]+|[a-z]+://\S+|![A-Za-z]\w+ .*")
_IDENTIFIER = re.compile(r"[A-Za-z_.:/-]+")
_SENTENCE = re.compile(r"[A-Z][a-z]*(?: \S+)+")
_JOINED_WORDS = re.compile(r"[\W_]*(?:(?:[A-Z]?[a-z]+\d{0,3}|[A-Z]+\d{0,3}|\d{1,4})(?:[\W_]+|$))+")
_STRING = re.compile(r"""(?<=[(\[{ ])\w?(?:"[^"]*"|'[^']*')""")
_NAME = re.compile(r"[A-Za-z\d]*[A-Za-z]")
# One in the middle of a word, where no program has it.
_ODD_SIGN = re.compile(r"[^\s(\[](?:[#%&@^`|~$+/*;]|![^(\[=]|\?[^.])[^\s)\]]")
_OPERAND = r"(?:(?:await|new|not) |[&*!$@])?[A-Za-z_]\w*"
_CODE = re.compile(
    rf"(?:{_OPERAND}(?:(?:\??\.|::|->)[A-Za-z_]\w*)*+(?:!?[(\[<].*[)\]>]|[(\[<](?:[\w.]*,)+|[(\[{{])(?:\.\w+)*"
    rf"|{_OPERAND}(?:(?:\??\.|::|->)[A-Za-z_]+)+|\(.*\)|\[.* for .*\]|[(\[{{])[ ,;:)}}?{{]*"
    rf"|[A-Za-z_]+[,;)}}]+(?: .*)?|{_OPERAND}(?:[\w.\[\]()]* (?:[|=?+*/%-]{{1,3}}|if|or|and|as) .*)"
    r"""|(?:await|new|lambda|function) .*|[\w.:\[\]]+[({]"".*"""
)
_DESCRIPTIVE_KEY = re.compile(
    r"(?:type|kind|name|id|description|title|label|help|message|error|placeholder|hint|format"
    r"|pattern|ref|file|path|url|uri|host|port|user|login|email|region|scope|source|provider|env"
    r"|environment|driver|mode|method|class|encoding|algorithm|version|database|from)s?$",
    re.IGNORECASE,
)


def is_made_of_words(text: str) -> bool:
    """Letters, digits and signs change places about every second character of a random value."""
    pieces = _PIECE.findall(text)
    return sum(map(len, pieces)) >= 3 * len(pieces) or _PLAIN_WORDS.fullmatch(text) is not None


def looks_random(value: str) -> bool:
    if len(value) < 8 or not value.isascii() or len(value.split()) > 1:
        return False
    if _PATTERN.search(value) or (re.search(r"[_.:/-]", value) and _JOINED_WORDS.fullmatch(value)):
        return False
    is_plain = value.islower() or value.isupper() or is_made_of_words(value)
    return not is_plain or any(map(str.isdigit, value))


def reads_as_code(value: str) -> bool:
    """For a value without quotes, in a text that may be a program."""
    value = _STRING.sub('""', value)
    return bool(_CODE.fullmatch(value)) and not _ODD_SIGN.search(value) and _has_only_names(value)


def _has_only_names(code: str) -> bool:
    return all(4 * len(_PIECE.findall(name)) <= len(name) + 4 for name in _NAME.findall(code))


def certainty_within(name: str, key: str) -> Certainty:
    """For an item of a list, or the value of `key` in a table, under this name."""
    if _DESCRIPTIVE_KEY.search(key):
        return Certainty.NONE
    holds_several = not key or name.lower().endswith(("s", "map"))
    is_sure = certainty_of(name) is Certainty.SURE and holds_several
    return Certainty.SURE if is_sure else Certainty.POSSIBLE


def secret_in(
    text: str, value: Span | String, name: str, certainty: Certainty, *, in_shell: bool = False
) -> Iterator[Span]:
    """The value's span, if it is a secret."""
    span, code = (value.content, value.code) if isinstance(value, String) else (value, ())
    if default := _DEFAULT.fullmatch(text, span.start, min(span.end, span.start + MOST_EXAMINED)):
        span = Span(*default.span("value"))
    examined = text[span.start : min(span.end, span.start + MOST_EXAMINED)]
    fixed = examined
    for start, end in reversed(code):
        if end <= span.start + MOST_EXAMINED and _has_only_names(text[start:end]):
            fixed = f"{fixed[: start - span.start]}{{}}{fixed[end - span.start :]}"
    if certainty and _is_secret(examined, fixed, name, certainty, in_shell):
        yield span


def _is_secret(value: str, fixed: str, name: str, certainty: Certainty, in_shell: bool) -> bool:
    if _NOT_A_VALUE.fullmatch(value := value.strip()):
        return False
    if not is_made_of_words(value) or _DOLLAR_IN_A_WORD.search(value):
        if _ONLY_PLACEHOLDERS.fullmatch(fixed) or (len(value) < 4 and certainty < Certainty.SURE):
            return False
        return certainty > Certainty.POSSIBLE or looks_random(value)

    rest = _PLACEHOLDER.sub(" ", fixed.strip())
    if in_shell or certainty_of(rest) or "_" in rest:
        rest = _VARIABLE.sub(" ", rest)
    if rest != value:
        value = rest.strip(" _-.:/,;=\"'")
        if len(value) < 4 or " " in value or _NOT_A_VALUE.fullmatch(value):
            return any(map(looks_random, value.split()))
    if value.rstrip(",;").isdigit():
        is_pin = re.search(r"pin(?:.?code)?$", name, re.IGNORECASE)
        return len(value) >= (4 if certainty is Certainty.SURE or is_pin else 12)
    if _ELSEWHERE.fullmatch(value):
        return "webhook" in name.lower() and looks_random(value.rpartition("/")[2])
    if certainty is Certainty.POSSIBLE:
        return looks_random(value) or ("mnemonic" in name.lower() and value.count(" ") >= 11)
    return not _is_a_label(value, name, certainty)


def _is_a_label(value: str, name: str, certainty: Certainty) -> bool:
    """Whether it only names or describes something, as in `TOKEN = "token"`."""
    if certainty is Certainty.LIKELY and (len(value) < 4 or " " in value):
        return True
    if _IDENTIFIER.fullmatch(value):
        is_own_name = _letters(value) in _letters(name)
        return bool(certainty_of(value)) and (value.isupper() or is_own_name)
    speaks_of_one = _SENTENCE.fullmatch(value) and any(map(certainty_of, value.split()))
    return bool(speaks_of_one) or (value.endswith(":") and value[:-1].replace(" ", "").isalpha())


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name)).lower()
