"""`lsp-llm trust`: answers in the terminal what the server asks in an editor."""

from typing import Annotated

import typer

from lsp_llm.cli.terminal import harmless
from lsp_llm.config import answers


def trust(
    show_all: Annotated[
        bool, typer.Option("--all", help="Go through those that you have answered, too.")
    ] = False,
    only_list: Annotated[
        bool, typer.Option("--list", help="Print every answer, and ask nothing.")
    ] = False,
) -> None:
    """Confirm settings from an editor that a project could have written."""
    stored = answers.stored_answers()
    chosen = [each for each in stored if show_all or only_list or each.decision == "waiting"]
    if not chosen:
        advice = "`lsp-llm trust --all` changes an answer." if stored else "Open the project first."
        print(f"No settings wait for an answer. {advice}")
    for answer in chosen:
        print(_describe(answer))
        if not only_list:
            is_trusted = typer.confirm("Trust these settings?")
            answers.store(answer.question, "trusted" if is_trusted else "ignored", answer.folders)
            print("They apply from the next key." if is_trusted else "They are ignored.")
        print()


def _describe(answer: answers.StoredAnswer) -> str:
    folders = " and ".join(answer.folders).replace("\n", " ") or "no folder"
    lines = [
        f"{answer.decision.capitalize()}: settings from an editor in {folders}",
        *(f"  {value}" for value in answer.question.values),
        *(f"They send your code to {place}." for place in answer.question.destinations),
    ]
    return harmless("\n".join(lines))
