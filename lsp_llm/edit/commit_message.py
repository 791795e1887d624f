"""Writes a commit's message from its diff."""

import os
import re
import subprocess
from pathlib import Path

from lsp_llm.engine.protocol import Conversation, Engine, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import ModelError, OnlyThoughtError, RequestError
from lsp_llm.files import find_program
from lsp_llm.files.git import OFFLINE
from lsp_llm.files.paths import path_of
from lsp_llm.files.reading import is_skipped_file
from lsp_llm.secrets.credentials import find_credentials
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.gate import masked
from lsp_llm.secrets.patch_exclusions import PatchExclusions
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import characters_in

MOST_CHARACTERS = 2000
"""Of the diff, however large n_ctx is, since the user waits while the model reads."""
_SUBJECT_TOKENS = 48
_MOST_DIFF_CHARACTERS = 1 << 20
_SECONDS_FOR_GIT = 10
_FILE = "COMMIT_EDITMSG"
_LANGUAGES = ("gitcommit", "git-commit")
_SCISSORS = re.compile(r"^(\S+) -+ >8 -+$", re.MULTILINE)
_NOISE = re.compile(r"index |--- |\+\+\+ |\\ No newline|[ +-]?\s*$")
_FILE_MODE = re.compile(r"(?:(?<=^new file)|(?<=^deleted file)) mode \d+$")
_LABEL = re.compile(r"^\W*(?:(?:commit message|subject)\**:\**|git commit -m) *", re.IGNORECASE)
_TASK = "Commit this change with a short message that says what it does."
_COMMAND = '```sh\ngit commit -m "'
# Nothing that a repository's settings name is run, and nothing is fetched.
_GIT_DIFF = (
    *("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "diff", "--cached"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--submodule=short"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


def awaits_message(snapshot: Snapshot) -> bool:
    """Whether this is a commit's buffer that has nothing but comments so far."""
    if snapshot.language not in _LANGUAGES and not snapshot.uri.endswith(f"/{_FILE}"):
        return False
    text = unix_lines(snapshot.text)
    scissors = _SCISSORS.search(text)
    head, mark = (text[: scissors.start()], scissors[1]) if scissors else (text, "#")
    return all(line.startswith(mark) or not line.strip() for line in head.split("\n"))


def staged_diff(snapshot: Snapshot, exclusions: Exclusions, *, remote: bool) -> str:
    """The diff without secrets and excluded files' lines. It may run Git, and so take a while."""
    text = unix_lines(snapshot.text)
    scissors = _SCISSORS.search(text)
    diff = "".join(text[scissors.end() :].partition("\ndiff --git ")[1:]) if scissors else ""
    # With `commit -vv`, the changes that are not staged follow.
    diff = diff.partition(f"\n{scissors[1]} ---")[0] if scissors else ""
    if not diff and snapshot.path:
        diff = _from_git(snapshot.path.parent)
    if not diff.strip():
        raise RequestError("Nothing is staged, so there is no commit to describe.")
    diff = diff[:_MOST_DIFF_CHARACTERS]
    patch = PatchExclusions(exclusions, [exclusions.folder_of(path_of(snapshot))], remote=remote)
    diff = masked(diff, (hunk.span for hunk in patch.hunks_in(diff)))
    return masked(diff, find_credentials(diff, _FILE))


async def write_message(diff: str, engine: Engine, max_tokens: int) -> str:
    """A subject line. A small model's longer account of a diff is seldom true.

    Only a model that cannot be kept from thinking gets `max_tokens`.
    """
    info = await engine.load()
    shown = _shortened(diff, min(characters_in(info.n_ctx) // 2, MOST_CHARACTERS))
    asked = f"{fenced(shown, 'diff')}\n\n{_TASK}"
    messages: tuple[Message, ...] = (Message("user", f"{asked} Reply with only that one line."),)
    stop: tuple[str, ...] = ()
    if info.continues_answers:  # Left to start by itself, a small model describes the diff.
        messages, stop = (Message("user", asked), Message("assistant", _COMMAND)), ('"', "\n")
    for limit in sorted({_SUBJECT_TOKENS, max(max_tokens, _SUBJECT_TOKENS)}):
        request = Generation(Conversation(messages), default_max_tokens=limit, stop=stop)
        try:
            answer = await engine.generate(request)
        except OnlyThoughtError:
            if limit < max_tokens:
                continue
            raise
        if subject := _subject(text := without_thinking(answer.text)):
            return subject
        if text or answer.finish_reason != "length":
            break
    raise ModelError("The model wrote no commit message. Try again, or use a larger chat model.")


def _from_git(folder: Path) -> str:
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
    # `git commit -a` stages into an index of its own, and names it to the editor.
    if (index := Path(os.environ.get("GIT_INDEX_FILE", ""))).parent == folder:
        environment["GIT_INDEX_FILE"] = str(index)
    if not (git := find_program("git")):
        raise RequestError("Git is not on PATH. Use `git commit -v`, which shows the diff.")
    try:
        done = subprocess.run(
            [git, *_GIT_DIFF],
            cwd=folder,
            env=environment | OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS_FOR_GIT,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        raise RequestError(
            f"`git diff --cached` failed in {folder}. Use `git commit -v`, which shows the diff."
        ) from None
    return done.stdout.decode(errors="replace")


def _shortened(diff: str, room: int) -> str:
    """The start of each file's changes. The shortest go first, and leave their room to the rest."""
    files = [_essence(each) for each in re.split(r"(?m)^(?=diff --git )", diff) if each.strip()]
    for done, at in enumerate(sorted(range(len(files)), key=lambda at: len(files[at]))):
        heading = files[at].partition("\n")[0]
        share = max(room // (len(files) - done), len(heading) + 1)
        files[at] = files[at][: share if share <= room else 0].rpartition("\n")[0]
        room -= len(files[at]) + 1
    return "\n".join(filter(None, files))


def _essence(change: str) -> str:
    """One file's diff without what says nothing, such as the lines of a lock file."""
    heading, *lines = change.split("\n")
    lines = [] if is_skipped_file(heading) else lines
    kept = [_FILE_MODE.sub("", line) for line in lines if not _NOISE.match(line)]
    return "\n".join([heading, *kept, ""])


def _subject(answer: str) -> str:
    lines = (_LABEL.sub("", line.strip()) for line in unix_lines(answer).split("\n"))
    said = (line for line in lines if not line.startswith(("```", "diff --git", "@@")))
    line = next((line for line in said if re.search(r"\w", line) and not line.endswith(":")), "")
    quoted = re.fullmatch(r"""(["'`]|\*\*)(.+)\1\.?""", line := line.lstrip("# "))
    return (quoted[2] if quoted else line).removesuffix(".")
