import subprocess
import sys
from pathlib import Path

INSTALLER = Path(__file__).parents[2] / "install.py"


def test_a_dry_run_names_the_command_and_the_missing_compiler(root):
    arguments = ["--dry-run", "--engine-index", "none", "--prefix", prefix := root / "李"]
    done = subprocess.run([sys.executable, INSTALLER, *arguments], capture_output=True)
    assert done.stdout.decode().splitlines() == [str(prefix / "bin" / "lsp-llm.exe")], done.stderr
    assert b"BuildTools" in done.stderr
    assert not prefix.exists()
