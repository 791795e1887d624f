"""A file's rules hold on every way to a remote model, in the real server and in the terminal."""

import json
import subprocess

import pytest

from tests.e2e import test_next_edit as next_edits
from tests.remote.test_lsp_ai import api
from tests.remote.test_secrets import preview, sent, team
from tests.support.client import COMMAND, Client, ResponseError
from tests.support.git import git, repository, write

RULES = "context.exclude = ['/app/prod.py']\n"
PRIVATE = "def invoice_total(rows):\n    return 'PRIVATE'\n"
ASKING = "print(invoice_total("


def changed(folder):
    write(folder, {"app/prod.py": PRIVATE + "# More\n", "app/a.py": "shown = 1\n"})
    git(folder, "add", ".")
    return folder


@pytest.fixture
def shop(tmp_path):
    files = {".lsp-llm.toml": RULES, ".gitignore": "notes.py\n", "app/prod.py": PRIVATE}
    return repository(tmp_path / "shop", files)


@pytest.fixture
def terminal(service, tmp_path):
    (config := tmp_path / "config.toml").write_text(
        'completion.model = "team"\nchat.model = "team"\n'
        f'[models.team]\nprovider = "openai"\nendpoint = "{service.url}"'
    )

    def run(folder, *arguments, **options):
        command = [COMMAND, *arguments, "--config", config]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)

    return run


def ask(client, question, **more):
    messages = [{"role": "user", "content": question}]
    return client.command("lsp-llm.chat", {"messages": messages, "project": True, **more})


def test_a_file_outside_the_window_keeps_its_exclusions_and_fails_closed(service, shop, tmp_path):
    with Client() as client:
        client.initialize(root=tmp_path / "elsewhere", options=team(service))
        excluded = client.open(shop / "app/prod.py", PRIVATE)
        client.edit(excluded, 0, 0, "# PRIVATE\n")
        uri = client.open(shop / "app/a.py", ASKING)
        assert str(shop / ".lsp-llm.toml") in preview(client, excluded)["withheld"]
        assert client.inline(excluded) == client.code_actions(excluded, 0, 20) == []
        assert client.inline(uri)
        ask(client, "Where is invoice_total?", origin={"uri": excluded})
        assert "PRIVATE" not in sent(service)

        service.requests.clear()
        write(shop, {".lsp-llm.toml": "context.exclude = ['/app"})
        client.edit(uri, 0, 0, " ")
        assert client.inline(uri) == []
        assert client.wait_for_message("cannot be read")
        assert "cannot be read" in preview(client, uri)["withheld"]
        for each in (uri, excluded):
            client.close_document(each)
        with pytest.raises(ResponseError, match="cannot be read"):
            ask(client, "Hello", quotes=uri)
        assert service.requests == []
        assert ask(client, "Hello")["text"]


def test_a_commit_message_goes_by_its_own_work_tree(service, shop, tmp_path):
    git(shop, "worktree", "add", linked := tmp_path / "new-password-form")
    outer = repository(tmp_path / "outer", {"a.txt": ""})
    git(outer, "submodule", "add", shop, "lib")
    files = {".lsp-llm.toml": RULES, "app/prod.py": PRIVATE}
    apart = repository(tmp_path / "apart", files, "--separate-git-dir", tmp_path / "apart.git")
    with Client() as client:
        client.initialize(root=tmp_path / "elsewhere", options=team(service))

        def opened(folder, text):
            git_folder = git(folder, "rev-parse", "--absolute-git-dir").strip()
            return client.open(f"file://{git_folder}/COMMIT_EDITMSG", text, "gitcommit")

        for folder in map(changed, (shop, linked, outer / "lib")):
            scissors = "\n# ------------------------ >8 ------------------------\n"
            for text in ("\n", scissors + git(folder, "diff", "--cached", "--no-prefix")):
                uri = opened(folder, text)
                place = {"uri": uri, "position": {"line": 0, "character": 0}}
                shown = client.command("lsp-llm.preview", place)["text"]
                assert client.inline(uri, 0)
                assert "+shown = 1" in (asked := service.last.body["messages"][0]["content"])
                assert asked in shown
            client.edit(uri, 0, 0, "Change the ")
            assert client.inline(uri, 11)
            assert "shown = 1" in json.dumps(service.last.body)
            client.close_document(uri)
        assert client.inline(opened(changed(apart), "\n"), 0) == []
        assert client.wait_for_message("work tree")
    assert "PRIVATE" not in sent(service)


def test_an_ignored_file_goes_only_from_within_or_by_a_mention(service, shop):
    def sends_it(request):
        service.requests.clear()
        assert request()
        assert service.requests
        return "PRIVATE" in sent(service)

    with Client() as client:
        client.initialize(root=shop, options=team(service))
        uri = client.open(shop / "app/a.py", ASKING)
        ignored = client.open(shop / "notes.py", PRIVATE.replace("rows", "PRIVATE"))
        client.edit(ignored, 0, 0, "INVOICE_RATE = 'PRIVATE'\n")
        assert not sends_it(lambda: client.inline(uri))
        for question in ("Hello", "What is invoice_total?", "Where is INVOICE_RATE?"):
            assert not sends_it(lambda question=question: ask(client, question))
        assert not sends_it(lambda: ask(client, "Hello", origin={"uri": ignored}))
        assert sends_it(lambda: client.inline(ignored))
        assert sends_it(lambda: ask(client, "Explain @notes.py"))
        assert sends_it(lambda: ask(client, "Explain @invoice_total"))

        write(shop, {".gitignore": ""})
        other = client.open(shop / "app/b.py", ASKING)
        assert sends_it(lambda: client.inline(other))
        write(shop, {".gitignore": "notes.py\n"})
        client.edit(other, len(ASKING), len(ASKING), "x")
        assert not sends_it(lambda: client.inline(other))


def test_a_next_edit_is_written_without_the_edits_in_an_ignored_file(service, shop):
    service.pieces = ['"cm"', "))"]
    with Client() as client:
        client.initialize(root=shop, options=team(service))
        ignored = client.open(shop / "notes.py", "x = 1\n")
        uri = client.open(shop / "shapes.py", next_edits.SHAPES)
        client.inline(uri)
        next_edits.retype(client, ignored, "1", "'PRIVATE'")
        next_edits.retype(client, uri, "):", ", unit):")
        assert next_edits.ask(client, uri)[0]["text"] == ', "cm"'
    assert "+def area(width, height, unit):" in service.last.body["prompt"]
    assert "PRIVATE" not in sent(service)


def test_next_edits_work_within_an_ignored_file(service, shop):
    service.pieces = ['"cm"', "))"]
    with Client() as client:
        client.initialize(root=shop, options=team(service))
        uri = client.open(shop / "notes.py", next_edits.SHAPES)
        client.inline(uri)
        next_edits.retype(client, uri, "):", ", unit):")
        assert next_edits.ask(client, uri)[0]["text"] == ', "cm"'


def test_a_local_model_reads_an_open_file_that_git_ignores(shop):
    with Client() as client:
        client.initialize(root=shop, options={"completion": {"model": str(shop / "unread.gguf")}})
        client.open(shop / "notes.py", PRIVATE)
        assert "PRIVATE" in preview(client, client.open(shop / "app/a.py", ASKING))["text"]


def test_an_ignored_test_file_is_no_example_for_new_tests(service, shop):
    write(shop, {".gitignore": "test_a.py\n", "tests/test_b.py": "", "tests/test_a.py": PRIVATE})
    with Client() as client:
        client.initialize(root=shop, options=team(service))
        uri = client.open(shop / "a.py", "def one():\n    return 1\n")
        span = {"start": client.at(uri, 0)["position"], "end": client.at(uri)["position"]}
        action = {"action": "tests", "uri": uri, "range": span}
        shown = client.command("lsp-llm.preview", {"action": action})["text"]
    assert ("tests/test_a.py" in shown, "PRIVATE" in shown) == (True, False)


def test_lsp_ais_context_has_no_ignored_file_and_is_previewed(service, shop):
    with Client() as client:
        client.initialize(root=shop, options=api(service) | {"memory": {"vector_store": {}}})
        client.open(shop / "app/b.py", "invoice_total(shown)\n")
        client.open(shop / "notes.py", PRIVATE)
        uri = client.open(shop / "app/a.py", ASKING)
        shown = preview(client, uri)["text"]
        assert service.requests == []
        assert client.popup(uri)["items"]
    asked = service.last.body["messages"][-1]["content"]
    assert "invoice_total(shown)" in asked
    assert asked in shown
    assert "PRIVATE" not in sent(service)


def test_a_piped_patch_loses_the_hunks_of_excluded_files(service, shop, terminal):
    write(shop, {"app/.env": "A=PRIVATE\n"})
    patch = git(changed(shop) / "app", "diff", "--cached", "--relative", "--color-words")
    shown = terminal(shop / "app", "chat", "Describe it", "--preview", "--json", input=patch)
    assert service.requests == []
    done = terminal(shop / "app", "chat", "Describe it", input=patch)
    assert "left out: a/.env, a/prod.py." in done.stderr
    asked = service.last.body["messages"][-1]["content"]
    assert "shown = 1" in asked
    assert asked.endswith("Describe it")
    assert asked in json.loads(shown.stdout)["text"]
    assert terminal(shop / "app", "generate", patch).returncode == 0
    assert len(service.requests) == 2
    assert "PRIVATE" not in sent(service)


def test_the_terminal_refuses_a_redirected_secret_and_unread_rules(service, shop, terminal):
    for command in (["chat", "Explain"], ["complete", "-"]):
        with (shop / "app/prod.py").open() as file:
            done = terminal(shop.parent, *command, stdin=file)
        assert (done.returncode, "exclude" in done.stderr) == (1, True)
    write(shop, {".lsp-llm.toml": "context.exclude = ["})
    done = terminal(shop / "app", "chat", "Explain", input=git(shop, "show"))
    assert (done.returncode, "Nothing goes to a remote model" in done.stderr) == (1, True)
    assert service.requests == []
