"""Text that is withdrawn leaves the very next prompt. The index need not have noticed yet."""

from contextlib import closing
from dataclasses import replace

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.prefetch import Prefetcher
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

LOCAL = ModelInfo("", "", n_ctx=4096, fim="any", device="CPU", threads=2)
QUOTED = "invoice_total = 'WITHDRAWN'\n"
OTHER = f"invoice_rate = 1\n{QUOTED}"


class Project:
    def __init__(self, root, workspace):
        self.root, self.workspace, self.other = root, workspace, root / "lib/b.py"
        self.prefetcher = Prefetcher(None, LOCAL, workspace, 1200)
        self.own = self.open(root / "a.py", "print(invoice_total, invoice_rate, ")

    def open(self, path, text):
        self.workspace.update(snapshot := Snapshot(path.as_uri(), text, path=path))
        return snapshot

    def edit_other(self, old, new):
        before = self.open(self.other, OTHER)
        edit = Edit(OTHER.index(old), old, new)
        after = replace(before, text=edit.applied_to(OTHER), version=1)
        self.workspace.record(Delta(before, after, (edit,), edit.new_end))
        self.workspace.update(after)

    def anchor(self):
        return self.prefetcher.quickest(self.own, len(self.own.text)).anchor


@pytest.fixture
def project(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/b.py").write_text(OTHER)
    with closing(Workspace([tmp_path], ContextSettings())) as workspace:
        assert workspace.wait_until_indexed(60)
        yield Project(tmp_path, workspace)


WAYS = {
    "deleted": lambda p: p.other.unlink(),
    "renamed": lambda p: p.other.rename(p.root / "lib/.env"),
    "its folder renamed": lambda p: p.other.parent.rename(p.root / ".aws"),
    "ignored": lambda p: (p.root / ".gitignore").write_text("lib/\n"),
    "edited on disk": lambda p: p.other.write_text("invoice_rate = 1\n"),
    "deleted in the editor": lambda p: p.edit_other(QUOTED, ""),
    "replaced in the editor": lambda p: p.edit_other("WITHDRAWN", "public"),
}


@pytest.mark.parametrize("way", WAYS)
def test_withdrawn_text_is_not_in_the_next_prompt(project, way):
    assert "WITHDRAWN" in str(project.anchor())
    WAYS[way](project)
    assert "WITHDRAWN" not in str(project.anchor())


def test_an_edit_that_withdraws_nothing_keeps_the_prompt(project):
    anchor = project.anchor()
    project.other.write_text(f"{OTHER}invoice_tax = 2\n")
    (project.root / ".gitignore").write_text("build/\n")
    assert project.anchor() is anchor
    project.edit_other("invoice_rate", "import os\ninvoice_rate")
    assert project.workspace.wait_until_indexed(60)
    assert project.anchor() is anchor


def test_a_local_model_gets_no_secret_of_another_file(project):
    project.edit_other(QUOTED, 'def invoice_total(password="HUNTER2xyz"): ...\n')
    cell = project.open(project.root / "cell.py", 'api_key = "HUNTER2xyz"\n')
    project.workspace.arrange_notebook("book", [cell.uri, project.own.uri])
    assert project.workspace.wait_until_indexed(60)
    request = project.prefetcher.for_request(project.own, len(project.own.text)).prediction(8)
    assert 'password=""' in str(request)
    assert 'api_key = ""' in str(request)
    assert "HUNTER2xyz" not in str(request)
