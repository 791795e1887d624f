import subprocess

import pytest

from benchmarks.next_edit.commits import cases
from benchmarks.next_edit.fit import InProcess
from benchmarks.next_edit.repetition import Repetition
from benchmarks.next_edit.replay import Tally, replay

SOURCE = "def load(): ...\n\na = load()\n\nb = load()\n\nc = load()\n\nd = 1\n"


@pytest.mark.parametrize(("system", "made"), [(InProcess, 3), (Repetition, 2)])
def test_a_commit_is_replayed(tmp_path, system, made):
    git = ["git", "-C", tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for text in (SOURCE, SOURCE.replace("load", "read").replace("1", "2")):
        (tmp_path / "a.py").write_text(text)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Change"], check=True)
    [case] = cases(tmp_path, 5, several_files=False)
    replay(case, system(), tally := Tally())
    assert (tally.later, tally.made, tally.shown, tally.right) == (4, made, made, made)
