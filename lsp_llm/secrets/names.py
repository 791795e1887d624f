"""Which names are those of credentials, and where a text has them."""

import re
import string
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache

from lsp_llm.text.snapshot import Span

LONGEST_NAME = 80
NAME_CHARACTERS = (string.ascii_letters + string.digits + "_-.").encode()


def hints(patterns: bytes) -> list[re.Pattern[bytes]]:
    """A search that starts with fixed text is many times faster than one with alternatives."""
    return [re.compile(pattern) for pattern in patterns.split()]


HINTS = hints(
    rb"p(?:ass|w|sk|epper|hrase|at(?!h|t|ch)|in(?!g)) se(?:cret|ss|nha) token ke(?:y|nnwort) auth"
    rb" c(?:red|ookie|ontrasena) salt sid\b jwt bearer w(?:ebhook|achtwoord) mnemonic otp"
    rb" _(?:sk|sas|code)\b"
)
"""Every credential's name holds one of these patterns, in lower case."""

_BEFORE_KEY = (b"api ", b"access ", b"secret ", b"license ")
_NAME_END = re.compile(rf"[\w-]{{0,{LONGEST_NAME}}}", re.ASCII)
_WORD = re.compile(r"[A-Z]+s\b|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VARIANT = (
    r"s?(?: (?:prod|production|dev|test|staging|live|local|value|base|hash|default|old|new|str"
    r"|string|data|bytes|hex|b|v|plain|text|list|map|(?:by|for) \w+))*$"
)
_SURE = re.compile(
    r"(?:pass ?(?:word|wd|wort|phrase|code)|secret|credential|\b(?:pwd?|psk|cred)|mot de passe"
    r"|(?:\b|db|require|store|key|ssh|user|admin)pass|(?:bind|root)pw|masterauth|kennwort|senha|contrasena"
    r"|wachtwoord|(?:seed|recovery|mnemonic) phrase|\b(?:git ?hub|gh|git ?lab|azure|ado|ops) pat"
    r"|(?:api|access|auth|refresh|bearer|bot|session|secret|private) ?token"
    r"|(?:api|access|private|secret|signing|encryption|licen[sc]e|master|account|auth|app|client"
    rf"|service|subscription|admin|shared|consumer|hmac|jwt|aes|priv) ?key){_VARIANT}"
)
_LIKELY = re.compile(rf"(?:token|\b(?:jwt|bearer|pepper|salt)){_VARIANT}")
_POSSIBLE = re.compile(
    r"password|secret|\b(?:key|auth|authorization|pat|pin|pin code|cookie|session|sid|t?otp"
    rf"|t?otp seed|mnemonic|webhook|webhook url|sk|sas){_VARIANT}"
    r"|sess(?:ion)? ?id$|(?:auth|access|recovery|backup) ?code$"
)


class Certainty(IntEnum):
    """How surely a name is that of a credential."""

    NONE = 0
    POSSIBLE = 1
    """As `cache_key`: only a value that looks random is a secret."""
    LIKELY = 2
    """As `token`, which parsers and language models use too."""
    SURE = 3


@lru_cache(maxsize=4096)
def certainty_of(name: str) -> Certainty:
    words = " ".join(_WORD.findall(name)).lower()
    if _SURE.search(words):
        return Certainty.SURE
    if _LIKELY.search(words):
        return Certainty.LIKELY
    return Certainty.POSSIBLE if _POSSIBLE.search(words) else Certainty.NONE


def names_with(patterns: Iterable[re.Pattern[bytes]], text: str, folded: bytes) -> Iterator[Span]:
    """Each name that holds a hint, in order. `folded` is the text in lower case, in ASCII."""
    end = 0
    for at in sorted(hit.start() for hint in patterns for hit in hint.finditer(folded)):
        if at >= end and (tail := _NAME_END.match(text, at)):
            lead = folded[max(at - LONGEST_NAME, 0) : at]
            end = tail.end()
            start = at - len(lead) + len(lead.rstrip(NAME_CHARACTERS))
            if start == at and lead.endswith(_BEFORE_KEY) and folded.startswith(b"key", at):
                start -= len(lead) - len(lead[:-1].rstrip(NAME_CHARACTERS))
            yield Span(start, end)


def lead_of(text: str, offset: int) -> str:
    """What stands before an offset in its line, as far back as is worth a look."""
    lead = text[max(offset - 2 * LONGEST_NAME, 0) : offset]
    return lead[max(lead.rfind("\n"), lead.rfind("\r")) + 1 :]
