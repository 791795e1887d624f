"""The terms that a search compares: the parts of identifiers, and the stems of English words."""

import re
from functools import lru_cache

_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\dA-Z_]{2,}")
_NUMBERED = re.compile(r"(?:[A-Z]+|[A-Z]?[a-z]+)\d+")
_WITHOUT_CASE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_UNSPACED = re.compile(f"(?=({_WITHOUT_CASE.pattern}{{2}}))")
"""Chinese, Japanese and Korean, whose words run together, are compared two letters at a time."""
_BRITISH = re.compile(r"(?<=\w{3})o(u)r(?=(?:s|ed|ing|ful)?$)|(?<=\w{3})i(s)(?=e[sd]?$|ing$|ation)")
_LISTED_STOP_WORDS = """
    about actually after again also am an and another any anyone anything are as at be because
    been before being between both but by can cannot code codebase could decide decided decides
    define defined describe determine determined did do does doing done during each either else
    etc ever exactly explain for from function further get gets give given go goes got had happen
    happens has have having he her here him his how if implement implemented in instead into is
    isn it its itself just know let like located look made make makes many may me mean means
    method might more most much must my need no nobody not now of off on once one only or other
    our out over own please project same see shall she should show so some someone something still
    such take taken tell than that the their them then there these they thing this those through
    to too turn turned turns under until up upon us use used uses using very want was way we well
    were what when where whether which while who whole whom whose why will with within without
    work worked works would yes yet you your
"""
STOP_WORDS = frozenset(_LISTED_STOP_WORDS.split())
"""Common in questions and rare in code, so that rarity alone would make much of them."""
_LISTED_SYNONYMS = """
    check validate verify assert ensure, remove delete drop strip clear, compute calculate,
    create build new make, find lookup search locate resolve, convert parse cast, store save write,
    read load parse, error exception err fail, reject error invalid, stop abort cancel limit,
    limit max bound, setting config option, start begin init, size length len, big large max,
    compare equal cmp eq, choose select pick, folder directory, string str text, number num int,
    wait delay sleep timeout, send post emit, password secret credential, address addr ip,
    mandatory required, skip ignore, catch recover except, message msg, context ctx
"""
_LISTED_IRREGULAR = """
    built:build caught:catch chosen:choose found:find hidden:hide kept:keep sent:send shown:show
    thrown:throw written:write wrote:write frozen:freeze broken:break drawn:draw shrunk:shrink
    bound:bind held:hold lost:lose spent:spend ran:run begun:begin children:child indices:index
"""
_IRREGULAR = dict(pair.split(":") for pair in _LISTED_IRREGULAR.split())
_SYNONYMS = [group.split() for group in _LISTED_SYNONYMS.split(",")]


def parts_of(word: str) -> list[str]:
    """`parseHTTPHeader_2` has parse, http and header, and `toUtf8` has to, utf and utf8."""
    pairs = []
    if not word.isascii():
        pairs, word = _UNSPACED.findall(word), _split_at_capitals(_WITHOUT_CASE.sub(" ", word))
    return [part.lower() for part in (*_PART.findall(word), *_NUMBERED.findall(word), *pairs)]


def _split_at_capitals(word: str) -> str:
    """In any alphabet, which `re` cannot do."""
    padded = f" {word} "
    return "".join(
        f" {letter}"
        if letter.isupper() and (before.islower() or (after.islower() and after != "s"))
        else letter
        for before, letter, after in zip(padded, word, padded[2:], strict=False)
    ).lower()


@lru_cache(maxsize=8192)
def stem(part: str) -> str:
    """Of a lowercase word, in American spelling."""
    # Importing it takes 20 ms, and one stemmer is not safe for two threads.
    from snowballstemmer.english_stemmer import EnglishStemmer

    american = _BRITISH.sub(lambda found: "or" if found[1] else "iz", _IRREGULAR.get(part, part))
    return str(EnglishStemmer().stemWord(american))


def spellings(term: str) -> set[str]:
    """What the words with a stem start with: it without its last letter, or an irregular form."""
    return {term[: max(len(term) - 1, 3)], *(odd for odd in _IRREGULAR if stem(odd) == term)}


def synonyms(term: str) -> set[str]:
    """The stems of the words that programmers use in place of this one."""
    groups = ({stem(word) for word in group} for group in _SYNONYMS)
    return {other for group in groups if term in group for other in group} - {term}
