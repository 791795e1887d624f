"""Whatever form Git gives a patch, an excluded file's lines go, and all else stays."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.gate import masked, without_secrets
from lsp_llm.secrets.patch_exclusions import PatchExclusions
from lsp_llm.secrets.patches import hunks_of
from tests.support.git import git, repository, write

EXCLUDED = [".env", "app/data/rows.sql", "app/data/my rows.txt", 'app/data/kündé "x".txt', "z.pem"]
OLD = (
    "PRIVATE_0\n\n  PRIVATE_1 a\n-- PRIVATE_2\n- PRIVATE_3\n```\n" + "PRIVATE_4\n" * 9 + "PRIVATE_5"
)
NEW = OLD.replace("_1 a", "_6 b\n++ PRIVATE_7\nPRIVATE_8\rPRIVATE_9").replace("_5", "_10")
QUESTION = "\nWhat does this do?"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = dict.fromkeys(EXCLUDED, OLD) | {"app/main.py": "old\n", "app/data/moved.txt": OLD + "!"}
    files |= {".lsp-llm.toml": "context.exclude = ['/app/data']", "app/data/b.bin": b"\0old"}
    shop = repository(tmp_path_factory.mktemp("shop"), files)
    write(shop, dict.fromkeys(EXCLUDED, NEW) | {"app/main.py": "shown\n", "app/data/b.bin": b"\0"})
    git(shop, "mv", "app/data/moved.txt", "app/open.txt")
    write(shop, {"app/open.txt": OLD + "?"})
    git(shop, "commit", "-am", "Second message")
    return shop


def gated(folder, patch):
    return without_secrets(patch, exclusions=Exclusions([folder], ()))


@pytest.mark.parametrize("colour", ["never", "always"])
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--no-prefix",
        "--src-prefix=old/ --dst-prefix=new/",
        "--relative",
        "-U0",
        "-R",
        "--function-context",
        "--word-diff",
        "--word-diff=porcelain",
        "--color-words",
        "--color-moved --ws-error-highlight=all",
        "--graph --stat",
        "--graph --word-diff",
        "--line-prefix=12:00:01>",
        "--format=email",
        "--output-indicator-new=> --output-indicator-old=< --output-indicator-context==",
    ],
)
def test_every_form_of_a_log_from_a_subfolder(shop, options, colour):
    patch = git(shop / "app", "log", "-p", f"--color={colour}", *options.split())
    assert "PRIVATE" in patch
    hunks = PatchExclusions(Exclusions([shop / "app"], ())).hunks_in(patch)
    for left in (gated(shop / "app", patch), masked(patch, (hunk.span for hunk in hunks))):
        assert "PRIVATE" not in left
        assert "shown" in left
        assert "Second message" in left
        assert "First" in left


@pytest.mark.parametrize(
    "pasted",
    [
        lambda patch: patch,
        lambda patch: patch.replace("\n", "\r\n"),
        lambda patch: "> " + patch.replace("\n", "\n> "),
        lambda patch: f"```diff\n{patch}```\n",
        lambda patch: patch.replace("\n PRIVATE", "\nPRIVATE").replace("\n ```", "\n "),
        lambda patch: patch[: patch.rindex("_7")] + "\n",
    ],
    ids=["as it is", "CRLF", "quoted", "fenced", "without its spaces", "cut short"],
)
def test_the_question_after_a_pasted_patch_stays(shop, pasted):
    left = gated(shop, pasted(git(shop, "show").replace("\r", "")) + QUESTION)
    assert "PRIVATE" not in left
    assert left.endswith(QUESTION)


def test_a_binary_patch(shop):
    patch = git(shop, "show", "--binary", "--", "app/data/b.bin")
    assert "literal" in patch
    assert gated(shop, patch).partition("GIT binary patch")[2].strip() == ""


def test_a_merge_conflict(tmp_path):
    repository(tmp_path, {".env": "PRIVATE_0\nPRIVATE_1\n", "a.py": "old\n"})
    for branch in ("other", "main"):
        git(tmp_path, "switch", "-C", branch, "main")
        write(tmp_path, {".env": f"PRIVATE_{branch}\nPRIVATE_1\n", "a.py": f"shown_{branch}\n"})
        git(tmp_path, "commit", "-am", branch)
    git(tmp_path, "merge", "other")
    patch = git(tmp_path, "diff")
    assert "@@@" in patch
    left = gated(tmp_path, patch + git(tmp_path, "diff", ".env") + QUESTION)
    assert ("PRIVATE" in left, "shown_other" in left, QUESTION in left) == (False, True, True)


@pytest.mark.parametrize("options", ["-ru", "-rc", "-r"])
def test_the_forms_of_diff_itself(tmp_path, options):
    write(tmp_path, {"old/.env": OLD, "new/.env": NEW, "old/a.py": "old\n", "new/a.py": "shown\n"})
    done = subprocess.run(["diff", options, "old", "new"], cwd=tmp_path, capture_output=True)
    assert b"PRIVATE" in done.stdout
    left = gated(tmp_path, done.stdout.decode())
    assert ("PRIVATE" in left, "shown" in left) == (False, True)


def test_a_patch_from_another_folder(shop, tmp_path):
    whole_paths = git(tmp_path, "diff", "--no-index", "/dev/null", shop / "app/data/rows.sql")
    for folder, patch in ((tmp_path, whole_paths), (shop.parent, git(shop, "show"))):
        assert "PRIVATE" in patch
        assert "PRIVATE" not in gated(folder, patch)


def test_a_file_that_is_excluded_for_what_it_holds(tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n" * 9
    repository(tmp_path, {"notes.txt": key + "old\n"})
    write(tmp_path, {"notes.txt": key + "hidden\n"})
    assert "hidden" not in gated(tmp_path, git(tmp_path, "diff"))


PIECES = ["@@ -1,2 +1 @@", "--- a", "+++ b", "diff --git a b", "diff -", "\n", "\r", " ", "+", "-"]
PIECES += ["\x1b[m", "[-x-]", "1c1", "GIT binary patch", '"\\303', '"', "x", "\\"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_hunks_are_in_order_and_within_the_text(text):
    edges = [0]
    for hunk in hunks_of(f"--- a\n{text}", lambda _name: True):
        edges += [hunk.span.start, *(edge for span in hunk.quoted for edge in span), hunk.span.end]
    assert [*edges, len(text) + 6] == sorted([*edges, len(text) + 6])
