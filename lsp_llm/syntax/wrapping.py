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
from lsp_llm.text.snapshot import Span

QUOTES = re.compile(r"""[A-Za-z]{0,2}(\"{3}|'{3}|["'`])""")
"""With a prefix, such as Python's `f`."""
TAG_NAME = re.compile(r"[\w.:-]+")

_NOT_A_VALUE = re.compile(
    r".*(?:statement|declaration|declarator|assignment\w*|argument\w*|parameters?|clause|_list)"
    r"|pair|block|module|program|source_file|document"
)
_ELEMENTS = ("element", "jsx_element")
_VOID_ELEMENTS = re.findall(
    r"\w+", "area base br col embed hr img input link meta source track wbr"
)
_BRANCH = re.compile(
    r"(?:async )?(?:if|unless|for|foreach|while|until|with|try|loop|using|unsafe|synchronized|lock)"
    r"\b"
)
_TAKES_A_FUNCTION = re.compile(r"(?:await )?[\w.:]+\(.*(?:=>|->|\||\bfunc(?:tion)?\b.*\)) ?\{")
_CONDITIONS = (
    *("comparison_operator", "boolean_operator"),
    *("conditional_expression", "ternary_expression"),
)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "===", "!==", "&&", "||", "instanceof")
_TAKES_A_CONDITION = re.compile(
    r"(?:^|\W|\b(?:bool|Boolean|any|all|not|assert\w*|expect|print\w*|log|Ok|Some))[(\[]"
)
_HANDLERS = {
    "python": "except Exception:\n\traise",
    "ruby": "rescue StandardError\n\traise\nend",
    "js": "} catch (error) {\n\tthrow error;\n}",
    "java": "} catch (RuntimeException error) {\n\tthrow error;\n}",
    "csharp": "} catch {\n\tthrow;\n}",
    "c": "} catch (...) {\n\tthrow;\n}",
}
"""Each leaves what the code does as it was."""


def expression_end(code: Code, start: int, opening: str) -> int | None:
    """The end of the largest expression or element that starts at a place, after `opening`.

    A call such as `len(` takes only the first operand of a condition.
    """
    end, takes_conditions = None, _TAKES_A_CONDITION.search(opening)
    for node in _starting_at(code, start):
        if end and _is_a_condition(node) and not takes_conditions:
            break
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


def ends_at(code: Code, offset: int) -> tuple[Span, Span] | None:
    """The bracket, the quotes or the tag's name at a place, and its partner."""
    node = code.node_at(offset)
    siblings = node.parent.children if node and node.parent else []
    ends = [trees.span_of(each) for each in siblings if each.type in tuple("()[]{}")]
    for outer in list(trees.ancestors(node))[:3] if node and node.type not in "()[]{}" else ():
        start, end = trees.span_of(outer)
        if outer.type in STRINGS and outer.is_named and (found := QUOTES.match(code.text, start)):
            size = len(found[1]) if end - start >= 2 * len(found[1]) else 1
            ends = [Span(start, found.start(1) + size), Span(end - size, end)]
            break
    for outer in list(trees.ancestors(node))[:5]:
        if outer.type in _ELEMENTS and not any(offset in range(*each) for each in ends):
            tags = outer.start_byte + 1, outer.children[-1].start_byte + 2
            names = (TAG_NAME.match(code.text, at) for at in tags)
            is_closed = code.text.startswith("</", tags[1] - 2)
            ends = [Span(*name.span()) for name in names if name and is_closed]
            break
    ends.sort(key=lambda each: offset not in range(*each))
    return (ends[0], ends[1]) if len(ends) == 2 and offset in range(*ends[0]) else None


def is_void(language: Language, tag: str) -> bool:
    """Whether an element has no end tag."""
    return language.name == "html" and tag.lower() in _VOID_ELEMENTS


def block_closer(language: Language, header: str) -> str | None:
    """The lines that end the block that a line opens, with tabs for their indentation.

    Empty where indentation ends it. None if the line opens no block, or that of a definition.
    """
    if header.rstrip(" :{") in ("try", "begin"):
        is_open = header[-1] in ":{" or language.name == "ruby"
        return _HANDLERS.get(language.lineage) if is_open else None
    is_branch = bool(_BRANCH.match(header))
    match language.name:
        case "python":
            return "" if is_branch and header.endswith(":") else None
        case "ruby":
            return "end" if is_branch or re.search(r" do(?: \|.*\|)?$", header) else None
        case "lua":
            return "end" if header.split()[-1] in ("then", "do") else None
        case "bash":
            return {"then": "fi", "do": "done"}.get(header.split()[-1]) if is_branch else None
    if not header.endswith("{"):
        return None
    if calls := header.count("(") - header.count(")"):
        return "}" + ")" * calls if _TAKES_A_FUNCTION.fullmatch(header) else None
    return "}" if is_branch or header == "{" else None


def indent_unit(text: str) -> str:
    """The commonest step from one line to a deeper one."""
    margins = [indentation(line) for line in text[:20_000].split("\n") if line.strip()]
    steps = Counter(b[len(a) :] for a, b in pairwise(margins) if b.startswith(a) and a != b)
    del steps[" "]  # The stars of a block comment.
    return steps.most_common(1)[0][0] if steps else "    "


def _is_a_condition(node: Node) -> bool:
    operator = node.child_by_field_name("operator")
    return node.type in _CONDITIONS or bool(operator and operator.type in _COMPARISONS)


def _starting_at(code: Code, start: int) -> list[Node]:
    return [node for node in trees.ancestors(code.node_at(start)) if node.start_byte == start]
