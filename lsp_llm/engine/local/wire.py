"""The messages between the server and its child processes. Text crosses the pipe; logits do not."""

import pickle
import struct
from dataclasses import dataclass
from pathlib import Path

from lsp_llm.config.settings import LocalModel, Role
from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import UserError
from lsp_llm.learning.training import Training

HEADER = struct.Struct("<I")


@dataclass(frozen=True)
class Fetch:
    settings: LocalModel
    role: Role


@dataclass(frozen=True)
class Load:
    name: str
    path: Path
    settings: LocalModel


@dataclass(frozen=True)
class Unload:
    pass


@dataclass(frozen=True)
class UseAdapter:
    path: Path | None


@dataclass(frozen=True)
class DescribeAdapter:
    path: Path


@dataclass(frozen=True)
class Train:
    training: Training
    base: Path


@dataclass(frozen=True)
class DescribeBuild:
    pass


@dataclass(frozen=True)
class Build:
    features: str
    gpus: tuple[str, ...]


@dataclass(frozen=True)
class Submit:
    job: int
    request: object
    model: int
    priority: Priority


@dataclass(frozen=True)
class Cancel:
    job: int


@dataclass(frozen=True)
class Event:
    job: int
    value: object


@dataclass(frozen=True)
class Done:
    job: int
    result: object


@dataclass(frozen=True)
class Failed:
    job: int
    error: UserError


@dataclass(frozen=True)
class Log:
    level: int
    message: str


@dataclass(frozen=True)
class Alive:
    """Sent during long work that has nothing else to report."""


Order = Submit | Cancel
Reply = Event | Done | Failed | Log | Alive


def frame(message: Order | Reply) -> bytes:
    body = pickle.dumps(message)
    return HEADER.pack(len(body)) + body
