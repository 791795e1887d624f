"""What the gate holds back besides credentials, and how it knows a value again."""

from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.files.paths import path_of
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.gate import Gate, secrets_in, without_secrets
from lsp_llm.text.snapshot import Snapshot


def test_only_the_hunks_of_excluded_files_go():
    patch = (
        "Fix it\n# ------------------------ >8 ------------------------\n"
        "diff --git a/data/x.sql b/data/x.sql\n--- a/data/x.sql\n+++ b/data/x.sql\n"
        "@@ -1,2 +1,2 @@ $0\n--- $0\n+$0\n $0\n@@ -9 +9 @@\n-$0\n+$0\n"
        "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-old\n+new\n"
    )
    masked = without_secrets(patch.replace("$0", "private"), exclusions=Exclusions((), ["/data"]))
    assert masked == patch.replace("-- $0", "").replace("$0", "")


def test_a_value_is_known_apart_from_its_name():
    document = Snapshot("untitled:a.py", 'password = "HUNTER2xyz"\npwd = "postgres"')
    text = "Unknown word HUNTER2xyz in 'postgres', for import postgres.x"
    [spans] = Gate(documents=lambda: [document]).secrets([(text, "")])
    assert [span.of(text) for span in spans] == ["HUNTER2xyz", "postgres"]


@pytest.mark.parametrize(
    ("uri", "reason"),
    [
        ("x:/repo/serviceAccountKey.json", '"service account"'),
        ("x:/repo/AWSCredentials.csv", '"credentials"'),
        ("x:/repo/API Keys.txt", '"api keys"'),
        ("x:/repo/%23.env%23", "a copy of .env"),
        ("x:/repo/.server.pem.swp", "a copy of server.pem"),
        ("x:/repo/config/prod.yaml.~2~", "a copy of prod.yaml"),
        ("x:/repo/config/prod.yaml~HEAD", "a copy of prod.yaml"),
        ("x:/repo/config/prod_REMOTE_4242.yaml", "a copy of prod.yaml"),
        ("x:/repo/config/prod copy.yaml.orig", "a copy of prod.yaml"),
        ("x:/home/me/backups/!repo!config!prod.yaml~", "a copy of prod.yaml"),
        ("fugitive:///repo/.git//0/config/prod.yaml", "matches /config/prod.yaml"),
        (f"fugitive:///repo/.git//{'a' * 40}/config/prod.yaml", "matches /config/prod.yaml"),
    ],
)
def test_secret_names_and_copies(uri, reason):
    exclusions = Exclusions([Path("/repo")], ["./config/prod.yaml"])
    assert reason in exclusions.objection(path_of(Snapshot(uri, "")))
    assert not exclusions.excludes(PurePosixPath("/repo/config/dev.yaml~"))


PIECES = ["password", "key", "=", ":", '"', "'", " ", "\n", "a1", "@@ -1 +1 @@", "--- .env", "|"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join))
def test_secrets_are_in_order_and_within_the_text(text):
    edges = [0, *(edge for span in secrets_in(text) for edge in span), len(text)]
    assert edges == sorted(edges)
