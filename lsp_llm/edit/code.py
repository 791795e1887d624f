"""From a model's answer to code that can stand in the user's file."""

import re
import textwrap

from lsp_llm.text.lines import indentation
from lsp_llm.text.markdown import code_blocks
from lsp_llm.text.strings import unix_lines

INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_ELISION = re.compile(
    r"^\s*(?:\.\.\.|…)(?:\s*$|\s+\(?\w+ )"
    r"|(?:#|//|--|;|/\*|<!--)\s*[(\[]?(?:\.\.\.|…"
    r"|.*\b(?:rest|remainder) of (?:the |your )?(?:\w+ )?"
    r"(?:code|file|function|method|class|body|logic|implementation)"
    r"|.*\b(?:unchanged|(?:same|remains?) as (?:before|above)|(?:remains?|stays?) the same"
    r"|omitted|for brevity|(?:existing|previous|original|other|remaining|your) "
    r"(?:code|methods|functions|logic|implementation))\b)",
    re.IGNORECASE,
)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_HALF_A_FENCE = re.compile(r"\n[ \t]*[`~]+[ \t]*\Z")
_SENTENCE = re.compile(r"[A-Z][\w']*[,!]?(?: [\w'`(),-]+){2,}[.:!?](?: .*)?|(?:Sure|Certainly)\W.*")


def candidates(answer: str, original: str = "") -> list[str]:
    """The pieces of code in an answer about `original`: its code blocks.

    An answer without one is code, but for the sentences around it.
    """
    text = unix_lines(answer)
    blocks = code_blocks(text)
    if not blocks:
        blocks = [_without_sentences(text, original)]
    elif _FENCE.search(original):
        # Models put code that has a fence into one that is no longer, so it seems to end early.
        fences = list(_FENCE.finditer(text))
        blocks += [text[fences[0].end() : last.start()] for last in fences[1:][-1:]]
    return [block.strip("\n").rstrip() for block in blocks if block.strip()]


def extract_code(answer: str) -> str:
    """The longest piece of code in an answer. The others tend to be commands or output."""
    return max(candidates(answer), key=len, default="")


def code_so_far(answer: str) -> str:
    """Of an unfinished answer. Outside a code block, only a whole line shows what it is."""
    in_code = "```" in answer or "~~~" in answer
    return extract_code(_HALF_A_FENCE.sub("", answer) if in_code else answer.rpartition("\n")[0])


def _without_sentences(text: str, original: str) -> str:
    def is_talk(line: str) -> bool:
        return not line or (bool(_SENTENCE.fullmatch(line)) and line not in original)

    lines = text.split("\n")
    for end in (0, -1):
        while lines and is_talk(lines[end].rstrip()):
            del lines[end]
    return "\n".join(lines)


def elides(code: str, original: str) -> bool:
    """Whether a new line says something like "... rest unchanged"."""
    known = {line.strip() for line in unix_lines(original).split("\n")}
    new = (line for line in code.split("\n") if line.strip() not in known)
    return any(_ELISION.search(line[:400]) for line in new)


def margin(code: str) -> str:
    """The indentation that all lines share."""
    indents = (indentation(line) for line in unix_lines(code).split("\n") if line.strip())
    return min(indents, key=len, default="")


def indent_like(code: str, original: str, prefix: str) -> str:
    """Moves the code to the margin `prefix`, with tabs if the original has them."""
    lines = textwrap.dedent(code).split("\n")
    if re.search(r"(?m)^\t", original) and not re.search(r"(?m)^  ", original):
        steps = [len(indentation(line)) for line in lines if line.startswith("  ")]
        step = " " * min(steps, default=4)
        lines = [indentation(line).replace(step, "\t") + line.lstrip(" \t") for line in lines]
    return "\n".join(prefix + line if line.strip() else "" for line in lines)
