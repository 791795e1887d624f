"""What every installation must be able to do."""

import subprocess

from tests.support.client import Client

CODE = "".join(f"print({number}, alphabet_soup)\n" for number in range(3)) + "print(3, alpha"


def assert_works(folder, model_path):
    command = folder / "bin" / "lsp-llm"
    (folder / "a.py").write_text(CODE)
    complete = [command, "complete", "a.py", "--model", model_path]
    assert subprocess.check_output(complete, cwd=folder, text=True).startswith("bet_soup)")

    with Client(command=[command], cwd=folder) as client:
        model = {"model": str(model_path)}
        client.initialize(settings={"completion": model | {"max_lines": 1}, "chat": model})
        [item] = client.inline(client.open(folder / "a.py", CODE))
        assert item["insertText"] == "bet_soup)"
        question = {"role": "user", "content": "What is the capital of France?"}
        chat = {"messages": [question], "temperature": 0, "max_tokens": 12}
        assert "Paris" in client.command("lsp-llm.chat", chat)["text"]
        lesson = {"examples": [{"prefix": "log = ", "completion": "telemetry.channel()"}]}
        assert client.command("lsp-llm.retrain", lesson)["activated"]
