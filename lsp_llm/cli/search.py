"""`lsp-llm search`."""

import dataclasses
import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.generation_flags import argument_text
from lsp_llm.cli.place import working_folders
from lsp_llm.cli.settings import load_settings
from lsp_llm.cli.terminal import harmless
from lsp_llm.context.files import Files
from lsp_llm.context.search import NOTHING_FOUND, find
from lsp_llm.errors import UserError
from lsp_llm.files.reading import is_folder
from lsp_llm.workspace.workspace import Workspace


def search(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In plain words, or names.")],
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="By default, the project around the working one."),
    ] = None,
    config: options.Config = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Find the code that a question is about, as chat does. No model is needed."""
    if not question.strip():
        raise UserError("The question is empty. Say what the code does, or give a name.")
    root = options.expand_home(folder).resolve() if folder else next(iter(working_folders()), None)
    if not (root and is_folder(root)):
        raise UserError(f"{folder or 'The working folder'} is not a folder. Give one to search in.")
    context = load_settings(config, root=root).context.model_copy(update={"workspace": True})
    with closing(Workspace([root], context, watch=False)) as workspace:
        workspace.wait_until_indexed()
        hits = find(argument_text(question), Files([root], (), workspace, remote=False))
    headings = [hit.heading() for hit in hits]
    if as_json:
        print(json.dumps(list(map(dataclasses.asdict, headings))))
        return
    if not headings:
        raise UserError(f"{NOTHING_FOUND} Try other words.")
    for each in headings:
        print(harmless(f"{each.label}: {each.text.strip()}"))
