"""lsp-llm in front of the same llama-server that the peer's plugin uses directly."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benchmarks import product
from benchmarks.machine import ProcessTree
from benchmarks.peer import HOST, Peer
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import N_CTX, THREADS, Prefill, Setup
from lsp_llm.config.settings import FEWEST_CONTEXT_TOKENS

SETTINGS = {"completion": {"model": "team", "context_tokens": FEWEST_CONTEXT_TOKENS}}
"""The default context is for a server with a GPU, and this one has two cores."""


@contextmanager
def team_server(
    model: Path, *options: str, slots: int = 1
) -> Iterator[tuple[Peer, tuple[str, ...]]]:
    """A llama-server, and the flags with which lsp-llm knows it as `team`."""
    with (
        closing(
            Peer(model, "--parallel", str(slots), *options, threads=THREADS, n_ctx=slots * N_CTX)
        ) as peer,
        tempfile.TemporaryDirectory() as folder,
    ):
        config = Path(folder, "config.toml")
        config.write_text(
            f'[models.team]\nprovider = "llama-server"\nendpoint = "http://{HOST}:{peer.port}"\n'
        )
        yield peer, ("--config", str(config))


class Remote(LspLlm):
    def __init__(self, setup: Setup) -> None:
        with ExitStack() as resources:
            peer, flags = resources.enter_context(team_server(setup.model))
            super().__init__(setup, command=(*product.COMMAND, *flags), settings=SETTINGS)
            self._server = resources.pop_all()
        self.processes = ProcessTree(peer.process.pid, self.processes.is_working)

    def prefills(self) -> list[Prefill]:
        """Only the local engine logs them."""
        return []

    def close(self) -> None:
        with self._server:
            super().close()
