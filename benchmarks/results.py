"""The replay's results: a JSON Lines file that only grows, so that a run can resume."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Protocol

from benchmarks.machine import hardware
from benchmarks.scenarios import Figures

VERSION = 2


class Named(Protocol):
    """Where figures were taken: a hole, or a task."""

    @property
    def name(self) -> str: ...

    @property
    def language(self) -> str: ...


class Results:
    """The figures of one model, by section, system and hole. A later line replaces an earlier."""

    def __init__(self, path: Path, model: str) -> None:
        self.model = model
        self._path = path
        self._sections: defaultdict[str, dict[str, dict[str, Figures]]] = defaultdict(dict)
        for line in path.read_text("utf-8").splitlines() if path.exists() else []:
            record = json.loads(line)
            if (record["version"], record["model"]) == (VERSION, model):
                self._remember(record)

    def add(self, section: str, system: str, hole: Named, figures: Figures) -> None:
        record = {"version": VERSION, "model": self.model, "hardware": hardware()}
        record |= {"section": section, "system": system, "hole": hole.name}
        record |= {"language": hole.language, **figures}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        self._remember(record)

    def systems(self, section: str) -> list[str]:
        return list(self._sections[section])

    def by_hole(self, section: str, system: str) -> dict[str, Figures]:
        return self._sections[section].get(system, {})

    def machines(self) -> list[str]:
        runs = [run for systems in self._sections.values() for run in systems.values()]
        return sorted({record["hardware"] for run in runs for record in run.values()})

    def _remember(self, record: Figures) -> None:
        self._sections[record["section"]].setdefault(record["system"], {})[record["hole"]] = record
