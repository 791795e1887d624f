import json
import os
import pty
import select
import subprocess

import pytest

from lsp_llm.cli.highlighting import highlighted_answer
from lsp_llm.cli.terminal import plain_answer
from lsp_llm.learning.chat_input import entries
from tests.support.client import COMMAND, PATIENCE

HOSTILE = "a\x1b]52;c;Zm9v\x07b\x9b2J &#27;[2J <http://x/%1B[2J> [c](http://x/\x1b[2J) List<int>"


def chat(model_path, *arguments, piped=b""):
    command = [COMMAND, "chat", "--model", model_path, "--temperature", "0", *arguments]
    return subprocess.run(command, input=piped, capture_output=True, check=False)


def test_piped_input_goes_with_the_question(model_path):
    piped = "The dog is named Biscuit.".encode("utf-16")
    done = chat(model_path, "What is the dog's name?", "--max-tokens", "12", piped=piped)
    assert b"Biscuit" in done.stdout
    assert b"\x1b" not in done.stdout


def test_json_and_a_system_prompt(model_path):
    done = chat(model_path, "Hi", "--system", "Be brief.", "--max-tokens", "1", "--json")
    assert json.loads(done.stdout)["usage"]["prompt_tokens"] == 18


@pytest.mark.parametrize("piped", [b"", b"\0\0\1\2\0\0"])
def test_no_question_is_a_one_line_error(piped):
    done = chat("unused.gguf", piped=piped)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (1, b"", 1)


@pytest.mark.parametrize("display", [plain_answer, highlighted_answer])
def test_a_model_cannot_command_the_terminal(display, capsys):
    with display() as show:
        for character in HOSTILE:
            show(character)
    printed = capsys.readouterr().out
    assert not set(printed) & set("\x1b\x07\x9b")
    assert "List<int>" in printed


def test_a_pipe_gets_no_thinking(capsys):
    with plain_answer() as show:
        for character in "<think>\nHmm.</think>\n\nYes.\n":
            show(character)
    assert capsys.readouterr().out == "Yes.\n"


def test_a_conversation_knows_its_folder_and_goes_on_after_ctrl_c(model_path, tmp_path):
    (tmp_path / "prices.py").write_text("def net_price():\n    return 7\n")
    ours, theirs = pty.openpty()
    command = [COMMAND, "chat", "--model", model_path, "--temperature=0", "--min-tokens=900"]
    process = subprocess.Popen(
        # A test run that a shell started in the background would pass on its deafness to Ctrl-C.
        ["setsid", "--ctty", "env", "--default-signal=INT", *command],
        cwd=tmp_path,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    )

    def expect(text, then):
        screen = b""
        while text not in screen:
            assert select.select([ours], [], [], PATIENCE)[0], screen
            screen += os.read(ours, 1)
        os.write(ours, then)

    try:
        expect(b">", then=b"What is the capital of France?\r")
        expect(b"Paris", then=b"\x03")
        expect(b"Stopped.", then=b"")
        expect(b">", then=b"\x1b[A")
        expect(b"of France?", then=b"\x15Is net_price @pri")
        expect(b"prices.py", then=b"\t\r")
        expect(b"Given to the model: prices.py:1", then=b"\x03")
        expect(b"Stopped.", then=b"")
        expect(b">", then=b"Is password=HUNTER2xyz safe? @prices.py \r")
        expect(b"Given to the model: prices.py", then=b"\x03")
        expect(b"Stopped.", then=b"")
        expect(b">", then=b"\x04")
        assert process.wait(PATIENCE) == 0
        assert entries()[-1] == "Is password=*** safe? @prices.py "
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
