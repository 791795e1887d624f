"""Code as a tree whose leaves are lines, and whose branches are functions and types."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lsp_llm.syntax.fragments import DefinedLines, LineRole, LineStructure, layout_of
from lsp_llm.syntax.languages import Language
from lsp_llm.text.lines import indentation

_DECORATOR = re.compile(r"\s*(?:@|#?\[)")


@dataclass(frozen=True, eq=False)
class Element:
    """A line that is not blank, or a definition with the comments above it."""

    text: str
    """Of a definition, its first line."""
    blanks: tuple[str, ...] = ()
    """The blank lines above it."""
    role: LineRole = "code"
    is_selected: bool = True
    """Of a definition, whether any of it is."""
    is_faulty: bool = False
    is_heading: bool = False
    """Whether it is the line that names the definition around it."""
    name: str = ""
    is_class: bool = False
    children: tuple["Element", ...] = field(default=(), repr=False)

    @cached_property
    def key(self) -> str:
        """What it says, blanks aside."""
        return " ".join(" ".join(leaf.text for leaf in self.leaves()).split())

    @property
    def indent(self) -> str:
        return indentation(self.text)

    @property
    def is_slight(self) -> bool:
        """Whether it says as little as a closer does."""
        return len(self.key) <= len("done")

    def leaves(self) -> Iterator["Element"]:
        if not self.name:
            yield self
        for child in self.children:
            yield from child.leaves()

    def holding(self, children: Sequence["Element"]) -> "Element":
        """This definition with other contents."""
        return replace(self, text=children[0].text, children=tuple(children))


def lines_of(language: Language, code: str) -> list[Element]:
    return list(numbered_lines(code, layout_of(language, code)).values())


def numbered_lines(
    text: str, layout: LineStructure, selected: range | None = None, faulty: Container[int] = ()
) -> dict[int, Element]:
    """The lines that are not blank."""
    found, blanks = {}, []
    for number, line in enumerate(text.split("\n")):
        if not line.strip():
            blanks.append(line)
            continue
        is_selected = selected is None or number in selected
        found[number] = Element(
            line, (*blanks,), layout.roles[number], is_selected, number in faulty
        )
        blanks = []
    return found


def tree_of(lines: dict[int, Element], definitions: Sequence[DefinedLines]) -> list[Element]:
    """Gathers the lines into their definitions. Of two that share a line, the first gets it."""
    waiting = list(reversed(definitions))

    def gather(numbers: range, owner: DefinedLines | None) -> list[Element]:
        elements: list[Element] = []
        number = numbers.start
        while number < numbers.stop:
            while waiting and waiting[-1].lines.start < number:
                waiting.pop()
            inner = waiting[-1] if waiting and waiting[-1].lines.start == number else None
            if inner and inner.lines.stop <= numbers.stop and (not owner or number > numbers.start):
                children = _with_heading(gather(waiting.pop().lines, inner), inner.name)
                while elements and elements[-1].role == "comment" and not children[0].blanks:
                    children.insert(0, elements.pop())
                name = f"{inner.owner}.{inner.name}" if inner.owner and not owner else inner.name
                elements.append(_definition(name, children, is_class=inner.is_class))
                number = inner.lines.stop
            else:
                elements += [lines[number]] if number in lines else []
                number += 1
        return elements

    return gather(range(max(lines, default=-1) + 1), None)


def text_of(elements: Iterable[Element]) -> str:
    """With the blank lines above the first."""
    return "\n".join(line for element in elements for line in _texts(element))


def _texts(element: Element) -> Iterator[str]:
    yield from element.blanks
    if not element.name:
        yield element.text
    for child in element.children:
        yield from _texts(child)


def _definition(name: str, children: list[Element], *, is_class: bool) -> Element:
    first, is_selected = children[0], any(each.is_selected for each in children)
    inner = (replace(first, blanks=()), *children[1:])
    return Element(
        first.text, first.blanks, "code", is_selected, False, False, name, is_class, inner
    )


def _with_heading(children: list[Element], name: str) -> list[Element]:
    for index, child in enumerate(children):
        if name.split()[-1] in child.text and not _DECORATOR.match(child.text):
            children[index] = replace(child, is_heading=True)
            break
    return children
