"""Gives an answer the indentation of the place where it goes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import mode

from lsp_llm.edit.elements import Element, lines_of, text_of
from lsp_llm.syntax.languages import Language
from lsp_llm.text.lines import indentation
from lsp_llm.text.strings import unix_lines


def margin(code: str) -> str:
    """The indentation that all lines share."""
    indents = (indentation(line) for line in unix_lines(code).split("\n") if line.strip())
    return min(indents, key=len, default="")


def margin_of(elements: Sequence[Element]) -> str:
    """The same without the lines of strings and comments, which may stand anywhere."""
    code = [each for each in elements if each.role == "code"]
    return min((each.indent for each in code or elements[:1]), key=len, default="")


def indent_like(language: Language, code: str, original: str, prefix: str) -> str:
    """Moves new code to the margin `prefix`, with tabs if the original has them."""
    code = with_indents_of(original, code)
    elements = lines_of(language, code)
    return text_of(shifted(elements, margin_of(elements), prefix))


def shifted(
    elements: Sequence[Element], start: str, to: str, old: Sequence[Element] = ()
) -> list[Element]:
    """Moves elements from one margin to another. A string or comment stays where `old` has it."""
    if start == to:
        return list(elements)
    known = {
        leaf.text
        for each in old
        for leaf in each.leaves()
        if leaf.role == "string" or not leaf.indent
    }

    def moved(element: Element) -> Element:
        if element.name:
            return element.holding(run(element.children))
        outdent = max(len(start) - len(element.indent), 0)
        text = element.text[len(start) - outdent :]
        return replace(element, text=to[: max(len(to) - outdent, 0)] + text)

    def run(siblings: Sequence[Element]) -> list[Element]:
        result: list[Element] = []
        for role, group in groupby(siblings, lambda each: each.role):
            given = list(group)
            options = [[*map(moved, given)], *([given] if role != "code" else [])]
            result += max(options, key=lambda lines: sum(each.text in known for each in lines))
        return result

    return run(elements)


def with_indents_of(original: str, code: str) -> str:
    """With tabs or spaces as in the original, and as many to a level if its lines show that."""
    theirs, ours = _step(original), _step(code)
    if not theirs or not ours or theirs == ours:
        return code
    rescaled = re.sub(
        rf"(?m)^(?:{ours})+", lambda found: theirs * (len(found[0]) // len(ours)), code
    )
    known, before, after = (
        {line.removeprefix(shared) for shared in [margin(text)] for line in text.split("\n")}
        for text in (original, code, rescaled)
    )
    # Steps that merely continue a line say nothing, so all must agree or lines must match.
    are_plain = [{*_steps(original)}, {*_steps(code)}] in ([{"  "}, {"    "}], [{"    "}, {"  "}])
    is_better = after & known > before & known or (are_plain and after & known >= before & known)
    return rescaled if "\t" in theirs + ours or is_better else code


def with_first_line_indented(language: Language, original: str, code: str) -> str:
    """Models, and servers that strip an answer, lose the indentation of its first line alone."""
    first, *rest = (line for line in code.split("\n") if line.strip())
    old = [line for line in original.split("\n") if line.strip()]
    if indentation(first) or not rest or not old:
        return code
    alike = [line for line in old if line.strip() == first] or old[:1]
    prefix, depths = indentation(alike[0]), set(map(indentation, old))
    if any(not line.startswith(prefix) and line not in old for line in rest):
        return code
    if language.opens_block(first) and len(indentation(rest[0])) <= len(prefix):
        # Unless it does not open one after all, as the key of a list in YAML.
        is_as_before = [prefix + first, rest[0]] in map(list, pairwise(old))
        if not is_as_before:
            return code

    def fit(added: str) -> int:
        lines = [added + line for line in rest]
        return sum(2 * (line in old) + (indentation(line) in depths) for line in lines)

    # With no line as it was, one that opens no block is still no deeper than the next.
    is_level = language.grammar and first[-1] not in ",>" and indentation(rest[0]) == prefix
    return prefix + code if fit("") + bool(is_level) > fit(prefix) else code


def _step(code: str) -> str:
    """One level of its indentation, if it has any."""
    tabbed, spaced = (len(re.findall(rf"(?m)^{each}", code)) for each in ("\t", "  "))
    if tabbed:
        return "\t" if tabbed >= spaced else ""
    return mode(_steps(code) or [max(map(indentation, code.split("\n")))[:4]])


def _steps(code: str) -> list[str]:
    """What the indentation grows by from one line to the next. A comment's stars do not count."""
    indents = [indentation(line) for line in code.split("\n") if re.match(r"\s*[^\s*]", line)]
    return [b[len(a) :] for a, b in pairwise(indents) if len(b) > len(a) + 1]
