"""The real server and commands on Windows, in front of a scripted service."""

import json
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import psutil

from tests.support.client import COMMAND, PATIENCE, Client

CODE = "# 李 \U0001f9fe\r\ndef total(number):\r\n    return fetch_invoice("
HELPER = "def fetch_invoice(number):\r\n    return ledger[number]\r\n"


def team(service):
    model = {"provider": "llama-server", "endpoint": service.url}
    return {"completion": {"model": "team"}, "chat": {"model": "team"}, "models": {"team": model}}


def spelled(path, drive, scheme="file:///"):
    return f"{scheme}{drive}{quote(path.as_posix()[2:])}"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def run(*arguments, **options):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_session_from_the_handshake_to_the_exit(service, root, private_folders):
    write(root / "lib" / "billing.py", HELPER)
    write(root / ".lsp-llm.toml", "context.exclude = ['config\\prod.py']\r\n")
    main = write(root / "src" / "main.py", "")
    service.pieces = ["number)"]
    with Client(cwd=root) as client:
        folder = {"uri": spelled(root, "c%3A"), "name": root.name}
        client.initialize("vscode", options=team(service), workspaceFolders=[folder])

        # Each message spells the drive in its own way.
        uri = client.open(spelled(main, "c%3A"), CODE[:-1])
        for other in (spelled(main, "C:"), spelled(main, "c:")):
            client.texts[other], client.versions[other] = CODE[:-1], 1
        client.edit(spelled(main, "C:"), len(CODE) - 1, len(CODE) - 1, "(")
        client.texts[uri] = client.texts[other] = CODE
        client.versions[uri] = 2

        place = {"uri": other, "position": client.at(other)["position"]}
        eventually(lambda: "lib/billing.py" in str(client.command("lsp-llm.preview", place)))
        [item] = client.inline(other)
        assert item["insertText"].endswith("number)")
        sent = json.dumps(service.last.body, ensure_ascii=False)
        assert all(part in sent for part in ("李", "src/main.py", "ledger[number]"))

        client.edit(uri, len(CODE), len(CODE), "number)")
        client.command(item["command"]["command"], *item["command"]["arguments"])

        secret = root / "Config" / "prod.py"
        for name in (spelled(secret, "C:"), spelled(secret, "c%3A", "git:/")):
            assert client.inline(client.open(name, CODE)) == []

        service.pieces = ["Größe ", "李"]
        question = {"role": "user", "content": r"What does @lib\billing.py do?"}
        answer = client.command("lsp-llm.chat", {"messages": [question], "project": True})
        assert answer["text"] == "Größe 李"
        assert "From lib/billing.py" in json.dumps(service.last.body)

        chat = Path(client.command("lsp-llm.chat")["uri"]).name
        assert (root / ".lsp-llm" / "chats" / chat).is_file()

        log = Path(client.command("lsp-llm.status")["log_file"])
        family = psutil.Process(client.process.pid).children(recursive=True)
        client.request("shutdown")
        client.notify("exit")
        assert client.process.wait(PATIENCE) == 0
    assert psutil.wait_procs(family, PATIENCE)[1] == []
    assert log.is_relative_to(private_folders)
    assert "Unexpected" not in log.read_text("utf-8")
    [example] = map(json.loads, run("history", "export").splitlines())
    assert example["completion"].endswith("fetch_invoice(number)")


def test_a_command_writes_utf_8_and_keeps_line_ends(service, root, private_folders):
    settings = f'completion.model = "team"\n[models.team]\nendpoint = "{service.url}"\n'
    write(private_folders / "config.toml", settings + 'provider = "llama-server"\n')
    service.pieces = ["李\r\n", "é"]
    assert run("generate", "x").rstrip("\n") == "李\r\né"
    service.pieces = ['"李")']
    assert '"李")' in run("complete", f"{write(root / 'a.py', CODE)}:3")
