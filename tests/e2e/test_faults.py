"""The installed server on a machine that lets it down."""

import psutil
import pytest

from tests.support.client import COMMAND, PATIENCE, Client, ResponseError

HELLO = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 2}


@pytest.mark.parametrize("ending", ["hang-up", "kill"])
def test_no_process_outlives_the_server(model_path, ending):
    with Client() as client:
        client.initialize(settings={"chat": {"model": str(model_path)}})
        client.request("lsp-llm/generate", HELLO)
        endless = {"max_tokens": 3000, "min_tokens": 3000, "partialResultToken": "busy"}
        client.send("lsp-llm/generate", HELLO | endless)
        client.wait_until(lambda: "busy" in str(client.params_of("$/progress")))
        children = psutil.Process(client.process.pid).children(recursive=True)
        assert len(children) == 2  # The daemon, and the one that renders templates.
        if ending == "kill":
            client.process.kill()
    _, left = psutil.wait_procs(children, PATIENCE)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []


def test_too_little_memory_is_explained_and_a_smaller_context_works(model_path):
    def settings(n_ctx):
        model = {"source": str(model_path), "n_ctx": n_ctx}
        return {"chat": {"model": "mine"}, "models": {"mine": model}}

    with Client(command=["prlimit", f"--data={1 << 30}", COMMAND]) as client:
        client.initialize(settings=settings(100_000))
        with pytest.raises(ResponseError, match=r"make room for 100000 tokens.*Lower n_ctx"):
            client.request("lsp-llm/generate", HELLO)
        client.configure(settings(1024))
        assert client.request("lsp-llm/generate", HELLO)["text"]


def test_folders_that_cannot_be_written_cost_only_the_history(model_path, tmp_path):
    (tmp_path / "file").touch()
    folders = {f"XDG_{kind}_HOME": str(tmp_path / "file") for kind in ("DATA", "STATE", "CACHE")}
    with Client("--model", model_path, env=folders) as client:
        client.initialize(settings={"completion": {"max_lines": 1}})
        uri = client.open("untitled:a", "one, two, three, four,")
        assert client.inline(uri)
        assert str(tmp_path / "file") in client.wait_for_message("history")
        assert client.inline(uri)
