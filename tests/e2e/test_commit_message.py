"""A commit's message, drafted from a real repository's diff."""

import subprocess

from tests.support.scripted_chat import Session

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
COMMENTS = "\n# Please enter the commit message.\n"
VERBOSE = (
    "# ------------------------ >8 ------------------------\n# Do not modify the line above.\n"
    "diff --git a/b.py b/b.py\n--- a/b.py\n+++ b/b.py\n@@ -1 +1 @@\n-old = 1\n+shown = 1\n"
)


def test_an_empty_commit_buffer_gets_a_draft_from_a_diff_without_secrets(tmp_path):
    root = tmp_path / "project"
    subprocess.run(["git", "init", "-q", root], check=True)
    files = {"a.py": f'staged = 1\ntoken = "{TOKEN}"\n', ".env": "A=hidden\n", "b.txt": "hidden\n"}
    for name, text in files.items():
        (root / name).write_text(text)
    path, options = root / ".git" / "COMMIT_EDITMSG", {"context": {"exclude": ["b.txt"]}}
    with Session(root, "helix", options=options, script=tmp_path / "script.json") as session:
        uri = session.open(path, COMMENTS, "git-commit")
        assert session.inline(uri, 0) == []
        session.wait_for_message("Nothing is staged")

        subprocess.run(["git", "add", "--force", "."], cwd=root, check=True)
        session.will_say('Here is one:\n\n```\nCommit message: "Add `staged`."\n```')
        assert [item["insertText"] for item in session.inline(uri, 0)] == ["Add `staged`"]
        asked = session.asked()[-1][1]
        assert "+staged = 1" in asked
        assert "hidden" not in asked
        assert TOKEN not in asked
        assert [item["label"] for item in session.popup(uri, 0)["items"]] == ["Add `staged`"]

        uri = session.open(path, COMMENTS + VERBOSE, "git-commit")
        session.start("Draft the commit message", uri)
        session.wait_until(lambda: session.texts[uri] == f"Add `staged`{COMMENTS}{VERBOSE}")
        assert "+shown = 1" in session.asked()[-1][1]
        assert "staged = 1" not in session.asked()[-1][1]
        assert not any("commit" in each["title"] for each in session.code_actions(uri, 0, 0))
