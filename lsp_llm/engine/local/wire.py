"""The messages between a server and the daemon or a fetcher. Text crosses; logits do not."""

from dataclasses import dataclass
from pathlib import Path

from lsp_llm.config.settings import LocalModel, Role
from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import UserError
from lsp_llm.learning.training import Training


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
class DescribeDaemon:
    pass


@dataclass(frozen=True)
class DaemonReport:
    """Who uses a daemon, and what it holds."""

    pid: int
    address: str | None
    """None if it serves only the process that started it."""
    clients: int
    models: tuple[str, ...]
    memory_mb: int


@dataclass(frozen=True)
class Submit:
    """Starts a job. The client chooses the numbers of its jobs and models."""

    job: int
    request: object
    model: int = 0
    priority: Priority = Priority.REQUEST
    adapter: Path | None = None
    """The file of the adapter to apply, if there is such a file."""


@dataclass(frozen=True)
class Cancel:
    job: int


@dataclass(frozen=True)
class Hello:
    """The first reply on a connection: it has been accepted."""

    pid: int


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
Reply = Hello | Event | Done | Failed | Log | Alive
