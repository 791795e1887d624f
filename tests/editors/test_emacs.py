"""How the Emacs package joins lsp-llm to the user's servers."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import COMMAND
from harness.editors.drivers import Emacs
from harness.editors.terminal import program
from tests.editors.steps import CALLS, load_model, saved

PACKAGE = Path(__file__).parents[2] / "editors/emacs"
BOTH = '("env" "--log-level" "warn" "--" "cat" "-u" "--" "true"'


def batch(*arguments):
    emacs = [program("emacs", "emacs"), "-Q", "--batch", *arguments]
    result = subprocess.run(emacs, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result


def contact(usual, multiplexer="env"):
    """What Eglot would start. Programs that every system has stand in for the servers."""
    script = f"""(progn
      (setq lsp-llm-program "true" lsp-llm-multiplexer {json.dumps(multiplexer)}
            eglot-server-programs `((text-mode . {usual})))
      (lsp-llm-mode)
      (find-file "notes.txt")
      (prin1 (nth 3 (eglot--guess-contact))))"""
    return batch("-L", PACKAGE, "-l", "lsp-llm", "--eval", script)


@pytest.mark.parametrize(
    ("usual", "started"),
    [
        ('("cat" "-u")', BOTH + ")"),
        ('("cat" "-u" :initializationOptions (:a 1))', BOTH + " :initializationOptions (:a 1))"),
        ('("not-installed")', '("true")'),
        (',(eglot-alternatives \'("not-installed"))', '("true")'),
        ("nil", '("true")'),
        ('("localhost" 6008)', '("localhost" 6008)'),
    ],
)
def test_what_eglot_starts(usual, started):
    assert contact(usual).stdout == started


def test_without_rass_the_usual_server_stays():
    result = contact('("cat" "-u")', multiplexer="no-rass")
    assert result.stdout == '("cat" "-u")'
    assert "Cannot find no-rass" in result.stderr


def test_a_windows_file_that_is_new_has_a_path():
    """As its documentation says, `w32-long-file-name` gives nil for a file that is not there."""
    script = """(cl-letf ((system-type 'windows-nt) ((symbol-function 'w32-long-file-name) 'ignore))
      (lsp-llm-mode)
      (prin1 (equal (eglot-uri-to-path "file:///C:/Zo%C3%AB%20K/a.py") "C:/Zo\\u00eb K/a.py")))"""
    assert batch("-L", PACKAGE, "-l", "lsp-llm", "--eval", script).stdout == "t"


def test_it_compiles_without_warnings(tmp_path):
    copies = [shutil.copy(file, tmp_path) for file in PACKAGE.glob("lsp-llm*.el")]
    assert batch("-L", tmp_path, "-f", "batch-byte-compile", *copies).stderr == ""


def test_checkdoc_finds_nothing():
    script = "(mapc #'checkdoc-file (cl-shiftf command-line-args-left nil))"
    assert batch("-l", "cl-lib", "--eval", script, *PACKAGE.glob("lsp-llm*.el")).stderr == ""


def test_a_language_with_no_other_server(start, project):
    path = project / "calls.lisp"
    path.write_bytes(CALLS.encode())
    editor = start(Emacs, path.name, config="(setq lsp-llm-ghost-text nil)")
    editor.insert_at_end()
    load_model(editor, "h")
    editor.see("4, alphabet_soup", lambda: editor.press("C-M-i"))
    assert saved(editor, path, lambda text: text != CALLS).startswith(CALLS[:-2] + "habet_soup")

    editor.command("lsp-llm-toggle")
    editor.see("paused")
    editor.command("lsp-llm-status")
    editor.see(r"paused, small, \d+ of \d+ accepted")


def test_rass_waits_for_a_slow_start(tmp_path):
    programs, late = Path(COMMAND).parent, tmp_path / "late"
    late.write_text(f'#!/bin/sh\nsleep 5\nexec "{COMMAND}"\n')
    late.chmod(0o755)
    script = f"""(progn
      (setq lsp-llm-program "{late}" lsp-llm-multiplexer "{programs / "rass"}"
            eglot-server-programs '((text-mode "{programs / "pylsp"}")) eglot-sync-connect t)
      (lsp-llm-mode)
      (find-file "{tmp_path / "notes.txt"}")
      (call-interactively #'eglot)
      (prin1 (eglot-server-capable :executeCommandProvider :commands)))"""
    assert '"lsp-llm.status"' in batch("-L", PACKAGE, "-l", "lsp-llm", "--eval", script).stdout
