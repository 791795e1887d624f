"""`lsp-llm.server.path` in a remote window, which is what code-server's is."""

import json

import psutil
import pytest
from playwright.sync_api import expect

from harness import COMMAND
from harness.editors.workbench import eventually, write


@pytest.fixture
def program(editor, tmp_path):
    """The only lsp-llm, where nothing looks for it. It counts its starts."""
    installed = editor.home / ".local/bin/lsp-llm"
    script = f'#!/bin/sh\necho >> "$0.log"\nexec "{COMMAND}"\n'
    program = write(editor.home / f"elsewhere-{tmp_path.name}", script)
    program.chmod(0o755)
    write(program.with_suffix(".log"), "")
    installed.unlink()
    yield program
    installed.symlink_to(COMMAND)
    write(editor.remote_settings, "{}")
    editor.run("lsp-llm: Restart Server")
    expect(editor.status).to_have_text("lsp-llm")


def starts(program):
    return len(program.with_suffix(".log").read_text())


def test_the_local_machine_s_program_and_model_are_not_used(editor):
    usual = editor.user_settings.read_text()
    local = {"lsp-llm.server.path": "/Users/me/lsp-llm", "lsp-llm.completion.model": "/Users/me/m"}
    write(editor.user_settings, json.dumps(json.loads(usual) | local))
    try:
        editor.reload()
        editor.open("remote.py", "def multiply(a, b):\n    return a ")
        assert editor.suggest().startswith("* b")
    finally:
        write(editor.user_settings, usual)


def test_set_its_path_puts_it_where_it_lasts(editor, program):
    editor.run("lsp-llm: Restart Server")
    editor.notification("not found").get_by_role("button", name="Set Its Path").click()
    editor.pick_file("Choose the lsp-llm program", program)
    eventually(lambda: starts(program))
    expect(editor.status).to_have_text("lsp-llm")
    assert json.loads(editor.remote_settings.read_text()) == {"lsp-llm.server.path": str(program)}


def use(editor, program):
    write(editor.remote_settings, json.dumps({"lsp-llm.server.path": str(program)}))


def expect_failed_start(editor, *reasons):
    """One notification, and the reasons in view at the very end of the log."""
    expect(editor.notification("did not start")).to_be_visible()
    expect(editor.page.locator(".notification-toast")).to_have_count(1)
    editor.run("lsp-llm: Show Log")
    log = editor.page.locator(".part.panel .view-lines")
    expect(log).to_be_visible()
    editor.run("Output: Focus on Output View")
    editor.keyboard.press("Control+End")
    for reason in ("The server did not start", *reasons):
        expect(log).to_contain_text(reason)
    expect(log).not_to_contain_text("extension.js")
    editor.run("View: Toggle Panel Visibility")


def test_a_program_that_fails_is_run_once_and_reported_once(editor, program):
    write(program, '#!/bin/sh\necho >> "$0.log"\necho "No module named pygls" >&2\nexit 1\n')
    use(editor, program)
    expect_failed_start(editor, "No module named pygls", "exited with code 1")
    assert starts(program) == 1


def test_the_log_says_why_a_program_could_not_be_run(editor, program):
    write(program, "#!/no/such/python\n")
    use(editor, program)
    expect_failed_start(editor, "ENOENT")


def test_a_program_that_never_answers_gives_way_to_the_right_one(editor, program):
    mute = write(editor.home / "mute", '#!/bin/sh\necho $$ > "$0.pid"\nexec sleep 600\n')
    mute.chmod(0o755)
    record = write(mute.with_suffix(".pid"), "")
    use(editor, mute)
    pid = int(eventually(record.read_text))
    use(editor, program)
    eventually(lambda: starts(program) and not psutil.pid_exists(pid))
    expect(editor.status).to_have_text("lsp-llm")
    expect(editor.page.locator(".notification-toast")).to_have_count(0)


def test_a_server_that_crashes_is_started_again(editor, program):
    write(program, f'#!/bin/sh\necho >> "$0.log"\necho $$ > "$0.pid"\nexec "{COMMAND}"\n')
    use(editor, program)
    eventually(lambda: starts(program))
    editor.open("before_the_crash.py", "def add(a, b):\n    return a ")
    editor.suggest()
    psutil.Process(int(program.with_suffix(".pid").read_text())).kill()
    eventually(lambda: starts(program) == 2)
    expect(editor.status).to_have_text("lsp-llm")
    editor.open("after_the_crash.py", "def multiply(a, b):\n    return a ")
    assert editor.suggest().startswith("* b")
