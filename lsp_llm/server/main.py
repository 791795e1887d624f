"""The server's start. It answers the editor's handshake first, and loads the rest afterwards."""

import asyncio
import itertools
import logging
from pathlib import Path
from typing import NoReturn

from lsp_llm import __version__
from lsp_llm.config.layers import is_clearly_a_path, leave_working_directory
from lsp_llm.config.sources import Layer
from lsp_llm.logs import log_to_file
from lsp_llm.server.configuration import Configuration
from lsp_llm.server.handshake import answer_early
from lsp_llm.server.transport import claim_stdio, read_messages

log = logging.getLogger(__name__)


def serve_stdio(config: Path | None, model: str | None) -> NoReturn:
    incoming, outgoing = claim_stdio()
    log_to_file()
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # It logs whole messages.
    log.info("lsp-llm %s is serving.", __version__)
    folder = Path.cwd() if model and is_clearly_a_path(model) else None
    flags = Layer("--model", {"completion": {"model": model}}, folder)
    configuration = Configuration(config and config.absolute(), flags)
    leave_working_directory()

    messages = read_messages(incoming)
    first = list(itertools.islice(messages, 1))
    answered = answer_early(first[0], outgoing) if first else None
    if answered is None:
        messages = itertools.chain(first, messages)

    from lsp_llm.server.loop import serve

    asyncio.run(serve(configuration, answered, messages, outgoing))
