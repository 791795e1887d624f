"""Lines that look as if they hold a credential. A false alarm costs only one example."""

import re

_NAME = r"(?:api_?key|access_?key|private_?key|[_-]key|token|secret|passw(?:or)?d|passphrase|pwd)"
_NAMED = re.compile(
    rf"""{_NAME}s?\w{{0,30}}["'\]]{{0,2}}(?:: *\w+)? *(?:[:=]>?=?|,) *[bru]?["'`][^"'`]{{4}}"""
    rf"""|{_NAME}\w{{0,30}}(?:=|: +)(?=[^\s(\[]*[\d!@#%])[^\s(\[]{{6,}}(?!\S)"""
    r"|\b(?:bearer|basic) +(?=\S*[\d=])[\w.+/=-]{12}"
    r"|://[^\s/:@]{0,80}:[^\s/@]{1,200}@",
    re.IGNORECASE,
)
_SHAPED = re.compile(
    r"PRIVATE KEY"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|AIza|eyJ)[\w-]{10}"
    r"|\b(?:hf|npm)_[A-Za-z0-9]{30}"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/]{24,}")


def looks_secret(line: str) -> bool:
    return bool(_NAMED.search(line) or _SHAPED.search(line)) or any(
        len(re.findall(r"\d+", word)) >= 3 for word in _LONG_WORD.findall(line)
    )
