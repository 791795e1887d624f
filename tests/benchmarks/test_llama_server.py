import pytest

from benchmarks.systems.llama_server import Tactics, prompt_for
from lsp_llm.evaluation.holes import Hole

HOLE = Hole("a.py", "python", "if {a}:\n  ", "x = yes", "\nb\nlonger\n")
FIM = {"PRE": "<P>", "SUF": "<S>", "MID": "<M>"}


@pytest.mark.parametrize(
    ("tactics", "fim", "prompt", "taken_back"),
    [
        (Tactics("plain", 5), FIM, "<P>if {a}:\n  x = y<S>\nb\n<M>", ""),
        (Tactics("after-middle", 5), FIM, "<P>if {a}:\n  <S>\nb\n<M>x = y", ""),
        (Tactics("suffix-first"), FIM, "<P><S>\nb\nlonger\n<M>if {a}:\n  x = y", ""),
        (Tactics("suffix-first"), {}, "if {a}:\n  x = y", ""),
        (Tactics("no-suffix", heals=True), FIM, "if {a}:\n  x =", " y"),
    ],
)
def test_the_prompt_follows_the_tactics(tactics, fim, prompt, taken_back):
    assert prompt_for(HOLE, "x = y", tactics, fim) == (prompt, taken_back)
