"""The peer: plain repetition of a token edit that was made twice, with no parser or model."""

import re
from collections import Counter
from difflib import SequenceMatcher

from benchmarks.next_edit.commits import Case
from lsp_llm.evaluation.places import changes
from lsp_llm.evaluation.proposed_edit import ProposedEdit
from lsp_llm.text.edit import Edit

_TOKEN = re.compile(r"\w+|\s+|.")


class Repetition:
    def begin(self, case: Case) -> None:
        self._texts, self._settled = dict(case.before), dict(case.before)
        self._seen: Counter[tuple[str, str]] = Counter()

    def edit(self, path: str, edit: Edit) -> None:
        self._texts[path] = edit.applied_to(self._texts[path])

    def ask(self, path: str, cursor: int) -> ProposedEdit | None:
        text = self._texts[path]
        latest = [pair for change in changes(self._settled[path], text) for pair in _pairs(change)]
        self._settled[path] = text
        self._seen.update(latest)
        for old, new in latest:
            pattern = re.sub(r"^(?=\w)|(?<=\w)$", r"\\b", re.escape(old))
            found = self._seen[old, new] > 1 and re.compile(pattern).search(text, cursor)
            if found and not (len(new) > len(old) and text.startswith(new, found.start())):
                return ProposedEdit(path, Edit(found.start(), old, new))
        return None


def _pairs(change: Edit) -> list[tuple[str, str]]:
    """Each run of tokens with what replaced it. An insertion keeps a token on each side."""
    old, new = _TOKEN.findall(change.old), _TOKEN.findall(change.new)
    pairs = []
    for kind, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lead, trail = (min(i, 1), 1) if kind == "insert" else (0, 0)
        pair = "".join(old[i - lead : j + trail]), "".join(new[k - lead : m + trail])
        if kind != "equal" and pair[0].strip():
            pairs.append(pair)
    return pairs
