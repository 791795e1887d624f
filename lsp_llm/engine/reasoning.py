"""The marks with which reasoning models set their thinking apart from their answer."""

import re

THINKING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "<think:opensource>": "</think:opensource>",
    "<ifm|think>": "</ifm|think>",
    "<|open|>think<|sep|>": "<|open|>response<|sep|>",
    "[THINK]": "[/THINK]",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
MARKS = frozenset(re.findall(r"<[^>]+>|\[[^]]+\]", "".join([*THINKING, *THINKING.values()])))
"""The tokens that they are made of."""
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)


def without_thinking(answer: str, quoted: str = "") -> str:
    """The answer without the thinking that leads it.

    The same marks are text further on, in a code block, or in a line that `quoted` has too.
    """
    for opener, closer in THINKING.items():
        if answer.lstrip().startswith(opener) and not quoted.lstrip().startswith(opener):
            return answer.partition(closer)[2].lstrip("\r\n")
        # The opener may have been the end of the prompt.
        closed = re.search(rf"^{re.escape(closer)}|{re.escape(closer)}$", answer, re.MULTILINE)
        if closed and not _is_text(answer[: closed.start()], opener, closer, quoted):
            return answer[closed.end() :].lstrip("\r\n")
    return answer


def _is_text(before: str, opener: str, closer: str, quoted: str) -> bool:
    """Whether the closer that follows `before` ends no thinking."""
    in_code = len(_FENCE.findall(before)) % 2 == 1
    line = before.rpartition("\n")[2].lstrip() + closer
    is_quoted = any(each.strip().startswith(line) for each in quoted.split("\n"))
    return in_code or is_quoted or opener in before or f'"{closer}' in before


def open_thinking(prompt: str) -> str:
    """The opener with which a prompt ends, if its template starts the thinking for the model."""
    return next((opener for opener in THINKING if prompt.rstrip().endswith(opener)), "")
