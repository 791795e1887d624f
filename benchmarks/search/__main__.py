"""How often chat is given the code that answers a question in plain words, beside plain BM25.

The questions are model-labelled: a model wrote each, and chose one line of the answering code. It
counts as given if that line of that file is among 4,500 characters. The peer ranks windows of 20
lines with SQLite's BM25, over split identifiers and Porter stems, and is not shown the tests.
"""

import argparse
import asyncio
import csv
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.markdown import table
from benchmarks.projects import SETS, Project, sources, whole_copy
from lsp_llm.chat.briefing import LEAST_ROOM, briefed
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.files import Files
from lsp_llm.engine.protocol import Message
from lsp_llm.text.terms import STOP_WORDS, parts_of
from lsp_llm.workspace.workspace import Workspace

WINDOW_LINES = 20
Given = list[tuple[str, str]]
"""Paths, each with some of its text."""


class Labelled(NamedTuple):
    project: str
    question: str
    path: str
    line: str

    def is_answered_by(self, given: Given) -> bool:
        return any(
            f"/{path}".endswith(f"/{self.path}") and self.line in text for path, text in given
        )


def labelled(project: Project) -> list[Labelled]:
    with Path(__file__).with_name("questions.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [each for each in map(Labelled._make, rows) if each.project == project.name]


def by_lsp_llm(project: Project, questions: list[str]) -> Iterator[Given]:
    with whole_copy(project) as root, closing(Workspace([root], ContextSettings())) as workspace:
        workspace.wait_until_indexed()
        for question in questions:
            briefing = briefed([Message("user", question)], Files([root], (), workspace), 4096)
            yield [(each.path, each.text) for each in asyncio.run(briefing).given]


def by_bm25(project: Project, questions: list[str]) -> Iterator[Given]:
    with closing(sqlite3.connect(":memory:")) as index:
        columns = "terms, path UNINDEXED, text UNINDEXED, tokenize=porter"
        index.execute(f"CREATE VIRTUAL TABLE windows USING fts5({columns})")
        for path, source in sources(project).items():
            lines = source.splitlines(keepends=True)
            for start in range(0, len(lines), WINDOW_LINES):
                text = "".join(lines[start : start + WINDOW_LINES])
                row = " ".join(parts_of(f"{path} {text}")), path, text
                index.execute("INSERT INTO windows VALUES (?, ?, ?)", row)
        for question in questions:
            terms = " OR ".join(
                f'"{each}"' for each in parts_of(question) if each not in STOP_WORDS
            )
            query = "SELECT path, text FROM windows WHERE windows MATCH ? ORDER BY rank LIMIT 50"
            given, room = [], LEAST_ROOM
            for path, text in index.execute(query, [terms]):
                if len(text) <= room:
                    given.append((path, text))
                    room -= len(text)
            yield given


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--set", choices=SETS, default="report")
    parser.add_argument("--misses", action="store_true", help="print what lsp-llm gave for those")
    options, rows = parser.parse_args(), []
    for name, system in (("lsp-llm", by_lsp_llm), ("plain BM25", by_bm25)):
        outcomes = []
        for project in SETS[options.set]:
            cases = labelled(project)
            answers = system(project, [case.question for case in cases])
            for case, given in zip(cases, answers, strict=True):
                outcomes.append(case.is_answered_by(given))
                if options.misses and system is by_lsp_llm and not outcomes[-1]:
                    print(case, *(f"  {path}: {text[:90]!r}" for path, text in given), sep="\n")
        rows.append((name, len(outcomes), f"{sum(outcomes) / len(outcomes):.2f}"))
    print(table(f"The {options.set} set", ("", "questions", "the answering code is given"), rows))


if __name__ == "__main__":
    main()
