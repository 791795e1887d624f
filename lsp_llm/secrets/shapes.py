"""Credentials that are known by their own shape, wherever they stand."""

import re
from collections.abc import Iterator

from lsp_llm.secrets.names import NAME_CHARACTERS, lead_of
from lsp_llm.secrets.values import is_made_of_words
from lsp_llm.text.snapshot import Span

_SHORTEST_KEY = 14
_AS_RUNS = bytes(b"x"[0] if byte in NAME_CHARACTERS + b"+/" else 0 for byte in range(256))
_RUN = re.compile(b"x" * _SHORTEST_KEY + b"x*")
_ISSUED_KEY = re.compile(
    r"(?<![A-Za-z0-9_])(?:(?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}|SK[0-9a-f]{32}"
    r"|(?<=\d:)AA[\w-]{30}|[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}"  # Telegram, Discord
    r"|(?:hf|npm|gsk|shp(?:at|ss|ca)|do[por]_v1|lin_api|ntn|r8|sbp)_[A-Za-z0-9]{30}"
    r"|(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt)-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-"
    r"|AIza|GOCSPX-|eyJ|pypi-Ag|sk-(?!ssh-|ecdsa-)(?=[a-z-]{0,40}[A-Z\d])|SG\.|ya29\.|sq0(?:csp|atp)-|AKC"
    r"(?=[a-z])|hv[sb]\.(?=[A-Z])|AGE-SECRET-KEY-|dckr_pat_)[\w-]{10})[\w.-]*"
)
_PRIVATE_KEY = re.compile(
    rb"private key(?: block)?-----(?:\s|\\[rn])++(?P<value>(?:[\w+/=:,\s\\]|-(?!-)){20,}+)"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/]{24,}")
_DIGITS = re.compile(r"\d+")
_FEWEST_NUMBERS_IN_A_KEY = 3
_COMMIT = re.compile(r"(?<![A-Za-z0-9+])(?:[0-9a-f]{64}|[0-9a-f]{40})(?![A-Za-z0-9+])")
_DIGEST = re.compile(
    r"sha-?\d|md5|hash|checksum|digest|integrity|\bh1:|;base64,|0123456789|abcdefgh", re.IGNORECASE
)


def shaped_values(text: str, folded: bytes) -> Iterator[Span]:
    """Private keys, the keys of well-known services, and long random words outside an address.

    `folded` is the text in lower case, in ASCII.
    """
    for found in _PRIVATE_KEY.finditer(folded):
        yield Span(found.start("value"), found.start("value") + len(found["value"].rstrip()))
    for run in _RUN.finditer(folded.translate(_AS_RUNS)):
        start, end = run.span()
        if _ISSUED_KEY.search(text, start, end) and not text.endswith(";base64,", 0, start):
            yield from (Span(*key.span()) for key in _ISSUED_KEY.finditer(text, start, end))
        is_random = _LONG_WORD.search(text, start, end) and _is_random(text[start:end])
        if is_random and not _DIGEST.search(lead_of(text, start + 12)):
            yield Span(start, end)


def _is_random(run: str) -> bool:
    return not run.startswith("//") and any(
        len(_DIGITS.findall(word)) >= _FEWEST_NUMBERS_IN_A_KEY
        and not (("/" in word or not (word.islower() or word.isupper())) and is_made_of_words(word))
        for word in _LONG_WORD.findall(_COMMIT.sub(" ", run))
    )
