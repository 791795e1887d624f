"""The record of the user's answers to whether settings may apply: one file for each question."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from lsp_llm.config import paths
from lsp_llm.config.confirmation import TrustQuestion
from lsp_llm.errors import UserError
from lsp_llm.files import replace_file

Decision = Literal["waiting", "trusted", "ignored"]


class StoredAnswer(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1]
    decision: Decision
    question: TrustQuestion
    folders: tuple[str, ...]
    """Those that the editor had open. They are only shown: the answer holds in any folder."""


def file_for(digest: str) -> Path:
    return _folder() / f"{digest}.json"


def decision_on(question: TrustQuestion) -> Decision | None:
    answer = _read(file_for(question.digest))
    return answer.decision if answer else None


def stored_answers() -> list[StoredAnswer]:
    return [answer for file in sorted(_folder().glob("*.json")) if (answer := _read(file))]


def store(question: TrustQuestion, decision: Decision, folders: tuple[str, ...]) -> None:
    answer = StoredAnswer(version=1, decision=decision, question=question, folders=folders)
    file = file_for(question.digest)
    unfinished = file.with_suffix(f".{os.getpid()}")
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished.write_text(answer.model_dump_json(indent=2), encoding="utf-8")
        replace_file(unfinished, file)
    except OSError as error:
        raise UserError(
            f"Cannot write in {file.parent} ({error.strerror}), so no answer about the editor's "
            "settings can be kept. Check that folder's permissions."
        ) from None


def forget(question: TrustQuestion) -> None:
    with suppress(OSError):
        file_for(question.digest).unlink()


def _folder() -> Path:
    return paths.state_dir() / "trust"


def _read(file: Path) -> StoredAnswer | None:
    """None for a file that is missing or damaged, so that the user is asked again."""
    with suppress(OSError, ValidationError):
        answer = StoredAnswer.model_validate_json(file.read_bytes())
        return answer if answer.question.digest == file.stem else None
    return None
