"""One model's trial on commits: the reader makes each in front of a server of our own."""

import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from lsp_llm.evaluation.commits import Commit, project_before
from lsp_llm.evaluation.committer import Committer
from lsp_llm.evaluation.ghost_text import ENCODING
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.keyboard import Keyboard, sleep_until
from lsp_llm.evaluation.project import EvaluatedProject
from lsp_llm.evaluation.proposed_edit import ProposedEdit
from lsp_llm.evaluation.tally import EditTally
from lsp_llm.evaluation.trial import Report, TrialServer
from lsp_llm.evaluation.typist import PAUSE_SECONDS, Filling
from lsp_llm.server.documents import identity
from lsp_llm.text.edit import Edit

SECONDS_TO_READ_A_FILE = 3
SECONDS_FOR_A_NEXT_EDIT = 2


def run_edit_trial(
    command: Sequence[str], project: EvaluatedProject, commits: list[Commit], report: Report
) -> EditTally:
    """Each commit gets a new server, since the files before a later one hold its result."""
    tally = EditTally()
    # With one home they share a daemon.
    with tempfile.TemporaryDirectory(prefix="lsp-llm-", ignore_cleanup_errors=True) as home:
        report("loading", None)
        for number, commit in enumerate(commits):
            files = project_before(project, commit)
            with (
                project.copied(files) as root,
                TrialServer(command, root, Path(home), next_edits=True) as server,
            ):
                path = next(iter(commit.before))
                server.load()
                server.start_the_index(Hole(path, project.language_id(path), "", "", files[path]))
                report("editing", number / len(commits))
                desk = _TimedDesk(server, root, files, project.language_id)
                tally += Committer(commit, desk).make_commit()
                server.raise_failure()
    return tally


class _TimedDesk:
    """An editor with our plugin, and the clock going."""

    def __init__(
        self,
        server: TrialServer,
        root: Path,
        files: dict[str, str],
        language_id: Callable[[str], str],
    ) -> None:
        self._server, self._language_id = server, language_id
        self._paths = {identity((root / path).as_uri()): path for path in files}
        self._plugin = server.plugin
        self._keyboard = Keyboard(server.plugin)
        self._texts = dict(files)
        self._read: set[str] = set()
        self._place = Hole("", "", "", "", "")
        self._has_deleted = False
        self._asked: Future[Any] | None = None
        """The request for a next edit that was sent during the pause."""

    def make(self, path: str, edit: Edit) -> None:
        self._server.raise_failure()
        text = self._texts[path]
        hole = Hole(path, self._language_id(path), text[: edit.start], "", text[edit.old_end :])
        self._plugin.select(hole, edit.old)
        self._plugin.rest()
        if path not in self._read:
            self._read.add(path)
            time.sleep(SECONDS_TO_READ_A_FILE)
        self._place, self._has_deleted = hole, bool(edit.old)
        self._fill(Filling(edit.new))

    def look(self, filling: Filling, after_pause: bool) -> str:
        if filling.typed or self._has_deleted:
            return self._keyboard.look(filling, after_pause)
        time.sleep(PAUSE_SECONDS * after_pause)  # Editors ask only after a change.
        return ""

    def pause(self, filling: Filling) -> str:
        ends = time.monotonic() + PAUSE_SECONDS
        self._fill(filling)
        self._keyboard.look(filling, False)
        self._asked = self._plugin.ask_next_edit()
        sleep_until(ends)
        return self._plugin.showing()

    def next_edit(self) -> ProposedEdit | None:
        reply, self._asked = self._asked or self._plugin.ask_next_edit(), None
        if not (wait([reply], SECONDS_FOR_A_NEXT_EDIT).done and (edits := reply.result()["edits"])):
            return None
        path = self._paths[identity(edits[0]["textDocument"]["uri"])]
        return ProposedEdit.parse(edits[0], path, self._texts[path], ENCODING)

    def _fill(self, filling: Filling) -> None:
        self._plugin.edit(filling)
        self._texts[self._place.path] = self._place.before + filling.typed + self._place.after
