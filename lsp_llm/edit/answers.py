"""Reads what a model wrote: finds its code, and takes off what it put around that."""

import html
import re
from pathlib import PurePosixPath

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.blocks import enclosing_block
from lsp_llm.edit.patches import SEARCH_AND_REPLACE
from lsp_llm.edit.target import Target
from lsp_llm.syntax.fragments import may_hold_markup
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.lines import indentation, whole_lines
from lsp_llm.text.markdown import code_blocks
from lsp_llm.text.strings import squeezed, unix_lines

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_HALF_A_FENCE = re.compile(r"\n[ \t]*[`~]+[ \t]*\Z")
_SENTENCE = re.compile(r"[A-Z][\w']*[,!]?(?: [\w'`(),-]+){2,}[.:!?](?: .*)?|(?:Sure|Certainly)\W.*")
_LABEL = re.compile(r"[\s#/*`<!;%=\[-]*(?:\w+(?: \w+)?: *)?`?([\w./\\-]*\w)[\s*/`>:=\]-]*")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|#39|#x27);")


def pieces_of_code(answer: str, target: Target) -> list[str]:
    """An answer's code blocks. One without any is code, but for the sentences around it."""
    text, original = unix_lines(answer), unix_lines(target.code)
    blocks = code_blocks(text)
    if (steps := list(SEARCH_AND_REPLACE.finditer(text))) and "<<<" not in original:
        blocks = ["\n".join(step[0] for step in steps)]
    elif not blocks:
        blocks = [_without_sentences(text, original)]
    elif _FENCE.search(original):
        # Models put code that has a fence into one that is no longer, so it seems to end early.
        fences = list(_FENCE.finditer(text))
        blocks += [text[fences[0].end() : last.start()] for last in fences[1:][-1:]]
    blocks = [_without_file_name(block.strip("\n").rstrip(), target) for block in blocks]
    return [_unescaped(block, target) for block in blocks if block.strip()]


def longest_code(answer: str, target: Target) -> str:
    """The other pieces tend to be commands or output."""
    return max(pieces_of_code(answer, target), key=len, default="")


def code_so_far(answer: str, target: Target) -> str:
    """Of an unfinished answer. Outside a code block, only a whole line shows what it is."""
    in_code = "```" in answer or "~~~" in answer
    settled = _HALF_A_FENCE.sub("", answer) if in_code else answer.rpartition("\n")[0]
    return longest_code(settled, target)


def as_whole_lines(code: str, target: Target) -> str:
    """An answer to part of a line, selected or faulty, gets the rest of that line."""
    text, new = target.snapshot.text, code.strip()
    for part in (*target.faults, target.span) if target.code.strip() else ():
        lines, old = whole_lines(text, part), part.of(text)
        before, after = text[lines.start : part.start], text[part.end : lines.end]
        if not (old.strip() and (before + after).strip()):
            continue
        rivals = [lines.of(text), *target.code.split("\n")]
        if part == target.span:
            rivals = [lines.of(text), enclosing_block(target.snapshot, part.start).of(text)]
        own, *others = (ratio(squeezed(new), squeezed(each)) for each in (old, *rivals))
        best = max(others)
        has_start = (
            before.strip() and new.startswith(before.strip()) and not old.startswith(before.strip())
        )
        if has_start or not (
            own > max(best + 3, 50) or (part == target.span and best < max(own + 10, 60))
        ):
            continue
        first, *rest = code.split("\n")
        shift = indentation(first)
        rest = [indentation(before) + line.removeprefix(shift) if line else "" for line in rest]
        new = "\n".join([first.strip(), *rest])
        ends_twice = new.endswith(after.strip()) and _open_brackets(new) <= _open_brackets(old) - (
            after.strip()[:1] in ")]}"
        )
        return before + new + ("" if ends_twice and not old.endswith(after.strip()) else after)
    return code


def _open_brackets(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _without_sentences(text: str, original: str) -> str:
    def is_talk(line: str) -> bool:
        return not line or (bool(_SENTENCE.fullmatch(line)) and line not in original)

    lines = text.split("\n")
    for end in (0, -1):
        while lines and is_talk(lines[end].rstrip()):
            del lines[end]
    return "\n".join(lines)


def _without_file_name(code: str, target: Target) -> str:
    """Models head their code with the file's name, bare or in a comment."""
    first, _, rest = code.partition("\n")
    label = _LABEL.fullmatch(first) if len(first) < 300 else None
    if not label or not rest or first.strip() in map(str.strip, target.code.splitlines()):
        return code
    named, own = PurePosixPath(label[1].replace("\\", "/")), PurePosixPath(target.path)
    is_a_name = named.name == own.name or (own.suffix and named.suffix == own.suffix)
    return rest.lstrip("\n") if is_a_name else code


def _unescaped(code: str, target: Target) -> str:
    """Some models write all of their code as if for a web page."""
    entities = set(_ENTITY.findall(code))
    is_meant = any(each in target.code or each in target.instruction for each in entities)
    if not entities or is_meant or re.search("[<&]", _ENTITY.sub("", code)):
        return code
    in_code = _ENTITY.search(re.sub(r"""".*?"|'.*?'""", "", code))
    was_plain = any(html.unescape(each) in target.code for each in entities - {"&amp;"})
    if in_code and (was_plain or not may_hold_markup(language_of(target.snapshot))):
        return _ENTITY.sub(lambda found: html.unescape(found[0]), code)
    return code
