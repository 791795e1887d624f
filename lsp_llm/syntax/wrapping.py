"""What a bracket, a tag or a block that is opened at a place would hold, and how it ends."""

import re
from collections import Counter
from itertools import pairwise

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.parsed import STRINGS
from lsp_llm.text.lines import indentation

_NOT_A_VALUE = re.compile(
    r".*(?:statement|declaration|declarator|assignment\w*|argument\w*|parameters?|clause|_list)"
    r"|pair|block|module|program|source_file|document"
)
_ELEMENTS = ("element", "jsx_element")
_BRANCH = re.compile(r"(?:async )?(?:if|unless|for|foreach|while|with|try|loop|using|unsafe)\b")
_HANDLERS = {
    "python": "except Exception:\n\traise",
    "js": "} catch (error) {\n\tthrow error;\n}",
    "java": "} catch (RuntimeException error) {\n\tthrow error;\n}",
    "csharp": "} catch {\n\tthrow;\n}",
    "c": "} catch (...) {\n\tthrow;\n}",
}
"""Each leaves what the code does as it was."""


def expression_end(code: Code, start: int) -> int | None:
    """The end of the largest expression or element that starts at a place."""
    end = None
    for node in _starting_at(code, start):
        if _NOT_A_VALUE.fullmatch(node.type) or (end and node.type in trees.BLOCKS - {"element"}):
            break
        end = node.end_byte if node.is_named else end
    return end


def statement_end(code: Code, start: int) -> int | None:
    """The end of the statement or element that starts at a place."""
    for node in _starting_at(code, start):
        is_element = node.type.endswith("element") and not node.type.endswith("opening_element")
        if is_element or (node.parent and trees.is_statement(node, node.parent)):
            return None if node.type in trees.COMMENTS else node.end_byte
    return None


def other_end(code: Code, offset: int) -> int | None:
    """Where the partner is of the bracket, the quote or the tag's name at a place."""
    node = code.node_at(offset)
    for outer in list(trees.ancestors(node))[:3]:
        first, last = outer.start_byte, outer.end_byte - 1
        if outer.type in STRINGS and outer.is_named:
            first += len(code.word_at(first))  # A prefix, such as Python's `f`.
            return _other([first, last], offset)
        if outer.type in _ELEMENTS and code.text.endswith(("<", "</"), 0, offset):
            return _other([first + 1, outer.children[-1].start_byte + 2], offset)
    siblings = node.parent.children if node and node.parent else []
    return _other([each.start_byte for each in siblings if each.type in tuple("()[]{}")], offset)


def block_closer(language: Language, header: str) -> str | None:
    """The lines that end the branch or loop that a line opens, with tabs for their indentation.

    Empty where indentation ends it. None if the line opens no such block.
    """
    if not _BRANCH.match(header):
        return None
    if header.rstrip(" :{") == "try":
        return _HANDLERS.get(language.lineage) if header[-1] in ":{" else None
    if language.name == "python":
        return "" if header.endswith(":") else None
    if language.name in ("ruby", "lua"):
        return "end" if language.name == "ruby" or header.endswith((" then", " do")) else None
    return "}" if header.endswith("{") else None


def indent_unit(text: str) -> str:
    """The commonest step from one line to a deeper one."""
    margins = [indentation(line) for line in text[:20_000].split("\n") if line.strip()]
    steps = Counter(b[len(a) :] for a, b in pairwise(margins) if b.startswith(a) and a != b)
    del steps[" "]  # The stars of a block comment.
    return steps.most_common(1)[0][0] if steps else "    "


def _other(ends: list[int], one: int) -> int | None:
    return sum(ends) - one if len(ends) == 2 and one in ends else None


def _starting_at(code: Code, start: int) -> list[Node]:
    return [node for node in trees.ancestors(code.node_at(start)) if node.start_byte == start]
