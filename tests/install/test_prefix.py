"""Which environments an upgrade removes."""

import subprocess
import venv

from installer.environment import program
from installer.prefix import Prefix

WAITS = "#!{python}\nprint(flush=True)\ninput()\nimport lsp_llm.editors\n"


def upgrade(prefix):
    with prefix.locked(), prefix.new_environment() as folder:
        venv.create(folder, symlinks=True)
        (next(folder.glob("lib/*/site-packages")) / "lsp_llm/editors").mkdir(parents=True)
        command = program(folder, "lsp-llm")
        command.write_text(WAITS.format(python=program(folder, "python")))
        command.chmod(0o755)
    return folder


def test_an_environment_stays_for_as_long_as_a_server_runs_in_it(tmp_path):
    prefix = Prefix(tmp_path)
    folders = [upgrade(prefix)]
    with subprocess.Popen([prefix.command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as old:
        old.stdout.readline()
        folders += (upgrade(prefix) for _ in range(3))
        assert [each.exists() for each in folders] == [True, False, True, True]
        old.communicate(b"\n")
    assert old.returncode == 0
    upgrade(prefix)
    assert [each.exists() for each in folders] == [False, False, False, True]
