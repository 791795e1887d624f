"""Deletes the lines which a deletion has left without a purpose."""

import math
from collections.abc import Iterator

from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import is_balanced, is_name, tokens_of
from lsp_llm.suggest.next_edit.weighing import weighed
from lsp_llm.syntax.mentions import is_in_import, mention_at
from lsp_llm.text.edit import Edit

_MAX_NAMES, _MAX_MENTIONS, _MIN_LENGTH = 8, 4, 3


def leftovers(step: Step, near: int, page: Page) -> Iterator[NextEdit]:
    """The last few mentions of a name that the user has deleted."""
    gone = (name for each in step.examples if not each.new for name in each.old if is_name(name))
    names = [name for name in dict.fromkeys(gone) if len(name) >= _MIN_LENGTH]
    for rank, name in enumerate(names[:_MAX_NAMES]):
        places = page.code.find(name)
        if name in step.new.texts or len(places) > _MAX_MENTIONS:
            continue
        mentions = [mention_at(page.code, at) for at in places]
        for at, mention in zip(places, mentions, strict=True):
            line = page.line_at(at)
            tokens = tokens_of(line).texts
            if (
                not is_balanced(tokens)
                or line.rstrip().endswith(":")
                or is_in_import(page.code, at)
            ):
                continue
            words = [token for token in tokens if is_name(token)]
            is_alone = len({page.line_start(place) for place in places}) == 1
            evidence = {
                "leftover": 1,
                "leftover: the last mention": is_alone,
                "leftover: declared nowhere": not any(each.declares for each in mentions),
                "leftover: its declaration": mention.declares,
                "leftover: text": mention.kind in ("text", "keyword"),
                "leftover: first name deleted": rank == 0,
                "leftover: first name in its line": name in words[:2],
                "leftover: names deleted": math.log(len(names)),
                "leftover: share of its line": sum(w in names for w in words) / max(len(words), 1),
                "age": math.log1p(step.age),
                "above": at < near,
                "lines away": math.log1p(page.text.count("\n", *sorted((at, near)))) / 2,
            }
            edit = Edit(page.line_start(at), line, "")
            yield NextEdit(page.change(edit), "leftover", weighed(evidence), evidence)
