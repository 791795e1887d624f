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


def without_thinking(answer: str) -> str:
    """Thinking leads an answer. The same marks further on are text, such as code about them."""
    for opener, closer in THINKING.items():
        if answer.lstrip().startswith(opener):
            return answer.partition(closer)[2].lstrip("\r\n")
        # The opener may have been the end of the prompt.
        closed = re.search(rf"^{re.escape(closer)}|{re.escape(closer)}$", answer, re.MULTILINE)
        if closed and not any(mark in answer[: closed.start()] for mark in (opener, '"' + closer)):
            return answer[closed.end() :].lstrip("\r\n")
    return answer


def open_thinking(prompt: str) -> str:
    """The opener with which a prompt ends, if its template starts the thinking for the model."""
    return next((opener for opener in THINKING if prompt.rstrip().endswith(opener)), "")
