"""Takes out of an adapter what an earlier release should not have taught it.

It needs the vocabulary and not the model, so nothing is trained again and the rest stays as it is.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from lsp_llm.decoding.arrays import Tokens
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.history import Entry
from lsp_llm.learning.phrases import LONGEST, Phrase, Phrases
from lsp_llm.secrets.gate import secrets_in
from lsp_llm.secrets.known_values import KnownValues
from lsp_llm.text.snapshot import Span

_END_OF_A_VALUE = re.compile(
    r"""[^\s"'`]+(?=["'`](?:,|[;)]*\r?\n))|(?=\S*\d)\w\S*[^\W\d]\S*(?=\n)"""
)


def repaired(adapter: Adapter, pieces: Sequence[bytes], entries: Iterable[Entry]) -> Adapter:
    """The same object if nothing is wrong with it. `entries` are those of the history."""
    sources = _Sources(pieces, entries)
    return _without_secrets(_with_line_ends(adapter, sources), sources)


class _Sources:
    """Spells phrases, and finds the history's entries that they were learned from."""

    def __init__(self, pieces: Sequence[bytes], entries: Iterable[Entry]) -> None:
        self.pieces = pieces
        self._texts: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            completion = _per_byte(entry.completion.encode())
            self._texts[completion.strip()].add(_per_byte(entry.prefix.encode()) + completion)

    def spell(self, tokens: Tokens) -> str:
        return _per_byte(b"".join(self.pieces[token] for token in tokens))

    def is_recorded(self, phrase: Phrase) -> bool:
        return self.spell(phrase.tokens).strip() in self._texts

    def texts_of(self, phrase: Phrase) -> Iterator[str]:
        """Each entry that ends as the phrase does, with the text before it."""
        own = self.spell(phrase.before + phrase.tokens).strip()
        texts = self._texts.get(self.spell(phrase.tokens).strip(), ())
        return (text.rstrip() for text in texts if text.rstrip().endswith(own))


def _per_byte(data: bytes) -> str:
    """One character for each byte, since a token may end inside a character."""
    return data.decode("ascii", "replace")


def _with_line_ends(adapter: Adapter, sources: _Sources) -> Adapter:
    """Lines were once learned without their break, which lowered every token that holds one."""
    pieces, phrases = sources.pieces, list(adapter.phrases.phrases)
    unended = [
        index
        for index, phrase in enumerate(phrases)
        if phrase.tokens and b"\n" not in pieces[phrase.tokens[-1]]
    ]
    if len(unended) < len(phrases):  # Then some may be given examples, which can end anywhere.
        unended = [index for index in unended if sources.is_recorded(phrases[index])]
    if not adapter.history_mark or not unended:
        return adapter

    bias = adapter.bias.copy()
    line_ends = [token for token, piece in enumerate(pieces) if b"\n" in piece]
    bias[line_ends] = bias[line_ends].clip(min=0)
    by_piece = {pieces[token]: token for token in line_ends}
    for index in unended:
        *tokens, last = phrases[index].tokens
        if (with_break := by_piece.get(pieces[last] + b"\n")) is not None:
            bias[last] = min(bias[last], 0)
            phrases[index] = replace(phrases[index], tokens=(*tokens, with_break))
    is_same = (bias == adapter.bias).all() and tuple(phrases) == adapter.phrases.phrases
    return adapter if is_same else replace(adapter, bias=bias, phrases=Phrases(phrases))


def _without_secrets(adapter: Adapter, sources: _Sources) -> Adapter:
    phrases = adapter.phrases.phrases
    found = {phrase: list(_secrets_of(phrase, sources)) for phrase in set(phrases)}
    known = KnownValues(value for secrets in found.values() for _, value in secrets if value)
    kept: list[Phrase] = []
    removed: set[int] = set()
    for phrase in phrases:
        tokens = phrase.before + phrase.tokens
        spans = [*(span for span, _ in found[phrase]), *known.spans_in(sources.spell(tokens))]
        ends = list(accumulate((len(sources.pieces[token]) for token in tokens), initial=0))
        is_secret = [
            any(span.start < ends[at + 1] and ends[at] < span.end for span in spans)
            for at in range(len(tokens))
        ]
        kept += _parts(phrase, is_secret) if any(is_secret) else [phrase]
        learned = range(len(phrase.before), len(tokens))
        removed.update(tokens[at] for at in learned if is_secret[at])
    if tuple(kept) == phrases:
        return adapter

    # A raised token would still tell what the secret is made of.
    only_in_secrets = list(removed.difference(*(phrase.tokens for phrase in kept)))
    bias = adapter.bias.copy()
    bias[only_in_secrets] = bias[only_in_secrets].clip(max=0)
    return replace(adapter, bias=bias, phrases=Phrases(kept))


def _secrets_of(phrase: Phrase, sources: _Sources) -> Iterator[tuple[Span, str]]:
    """Where the phrase's text has secrets, and their whole values if those are known.

    A phrase keeps only a few tokens of the text before it, so the name that gives a secret away
    may be in the history alone.
    """
    own = sources.spell(phrase.before + phrase.tokens).rstrip()
    texts = list(sources.texts_of(phrase))
    for text in texts or [own]:
        shift = len(text) - len(own)
        for span in secrets_in(text):
            yield Span(span.start - shift, span.end - shift), span.of(text)
    # Without the history, the end of a value that is cut off from its name has to go on suspicion.
    is_cut = len(phrase.before) == LONGEST and not texts
    if is_cut and (end := _END_OF_A_VALUE.match(sources.spell(phrase.before))):
        yield Span(*end.span()), ""


def _parts(phrase: Phrase, is_secret: list[bool]) -> Iterator[Phrase]:
    """What is left of a phrase between its secrets."""
    tokens = phrase.before + phrase.tokens
    for secret, run in groupby(range(len(tokens)), key=is_secret.__getitem__):
        places = list(run)
        start, end = places[0], places[-1] + 1
        learned_from = max(start, len(phrase.before))
        if not secret and learned_from < end:
            yield Phrase(tokens[start:learned_from], tokens[learned_from:end])
