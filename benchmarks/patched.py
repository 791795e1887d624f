"""lsp-llm's server, and then its daemon, with the technique named in the argument taken out."""

import os
import sys
from pathlib import Path
from unittest.mock import patch

VARIABLE = "LSP_LLM_ABLATION"
PATCHES: dict[str, tuple[str, object]] = {
    "n-gram-bias": ("lsp_llm.decoding.ngram.Corpus.mix", lambda _, scores, __: scores),
    "work-ahead": ("lsp_llm.suggest.inline.suggester.LOOKAHEAD_TOKENS", 0),
    "growth": ("lsp_llm.suggest.policy.choice.PAUSE_BOLDNESS", 1),
    "syntax-check": ("lsp_llm.syntax.vicinity.Vicinity.adds_errors", lambda *_: False),
    "healing": ("lsp_llm.decoding.healing.MOST_TOKENS_TAKEN_BACK", 0),
    "kept-logits": ("lsp_llm.daemon.llama.evaluator.KEPT_ROWS", 0),
    "type-through": ("lsp_llm.suggest.inline.type_through.TypeThrough.at", lambda *_: None),
    "anchor": ("lsp_llm.context.window.Window.follow", lambda *_: None),
}


def main() -> None:
    is_daemon = VARIABLE in os.environ
    if not is_daemon:
        os.environ[VARIABLE] = sys.argv.pop(1)
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    patch(*PATCHES[os.environ[VARIABLE]]).start()
    if is_daemon:
        from lsp_llm.daemon import __main__ as daemon

        daemon.main()
    else:
        from lsp_llm import __main__ as server

        patch("lsp_llm.engine.local.host.DAEMON_MODULE", "benchmarks.patched").start()
        server.main()


if __name__ == "__main__":
    main()
