"""What a question in plain words finds, and what chat is then given."""

import asyncio
import json
import subprocess
from contextlib import closing

import pytest

from lsp_llm.chat.briefing import briefed
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.files import Files
from lsp_llm.context.search import NOTHING_FOUND, find, spoken_of
from lsp_llm.engine.protocol import Message
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.terms import parts_of
from lsp_llm.workspace.workspace import Workspace
from tests.support.client import COMMAND, Client

LONG = "".join(f"    step{n} = stage({n})\n" for n in range(300))
PROJECT = {
    "shop/orders.py": (
        "from shop.money import banker\n\nMOST_LINES = 50\n\n\nclass Order:\n"
        "    @cached\n    def shipping_cost(self):\n        return banker(self.weight * 3)\n\n"
        "    def cancel(self):\n        self.state = 'void'\n"
    ),
    "shop/money.py": "def banker(amount):\n    return round(amount, 2)\n",
    "shop/pipeline.py": f"def run():\n{LONG}    if quota.exceeded:\n        raise Full\n{LONG}",
    "net/client.go": (
        "package net\n\n// Gives up on a peer that has been silent.\n"
        "func (c *Client) watch() {\n\tc.close()\n}\n\n"
        'func readEnvColor() string {\n\treturn os.Getenv("C")\n}\n'
    ),
    "web/retry.ts": "export function retryDelay(n: number) {\n  return 2 ** n;\n}\n",
    "tests/test_orders.py": "def test_shipping_cost():\n    assert Order().shipping_cost() == 0\n",
    "keys.py": 'API_KEYS = [\n    "one-hunter2",\n\n    "two-hunter2",  # For the warehouse\n]\n',
    "private.py": "def shipping_cost_of_rivals():\n    return 1\n",
    "notes.chat.md": "## User\n\nHow is the shipping cost worked out? Where is parse_header?\n",
    ".lsp-llm.toml": "context.exclude = ['private.py']\n",
} | {f"filler/f{n}.py": f"def filler{n}(value):\n    return value + {n}\n" for n in range(30)}


@pytest.fixture(scope="module", params=["\n", "\r\n"])
def root(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("project")
    for name, text in PROJECT.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, newline=request.param)
    return root


@pytest.fixture
def files(root):
    workspace = Workspace([root], ContextSettings())
    workspace.wait_until_indexed()
    yield Files([root], (), workspace)
    workspace.close()


def brief(files, *questions, origin=None, n_ctx=4096):
    turns = [
        Message(role, text) for q in questions for role, text in (("user", q), ("assistant", "."))
    ]
    return asyncio.run(briefed(turns[:-1], files, n_ctx, origin))


def test_identifiers_are_split():
    assert parts_of("parseHTTPHeader_2_URLs_größe") == ["parse", "http", "header", "urls", "größe"]


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("How is the shipping cost worked out?", "shop/orders.py:8"),
        ("where are orders cancelled", "shop/orders.py:11"),
        ("what happens to silent peers", "net/client.go:4"),
        ("which environment variable sets the colours", "net/client.go:8"),
        ("the delay between retries", "web/retry.ts:1"),
        ("MOST_LINES", "shop/orders.py:3"),
        ("which test covers the shipping cost", "tests/test_orders.py:1"),
    ],
)
def test_the_best_hit(files, question, best):
    assert find(question, files)[0].heading().label == best


def test_excluded_files_and_chats_are_never_hits(files):
    paths = {hit.heading().path for hit in find("shipping cost of rivals", files)}
    assert paths == {"shop/orders.py", "tests/test_orders.py"}


def test_a_secret_is_left_out_even_where_its_name_is_not_in_the_passage(files):
    [given] = brief(files, "the warehouse").given
    assert (given.line, given.text) == (4, '    "",  # For the warehouse\n]')


def test_chat_gets_the_best_hit_and_what_it_calls(files):
    told = brief(files, "How is the shipping cost worked out?").messages[0].content
    assert "return banker(self.weight * 3)" in told and "return round(amount, 2)" in told


def test_of_a_long_function_the_heading_and_the_matching_lines_are_given(files):
    [given] = brief(files, "where is an exceeded quota noticed").given
    assert given.text.startswith("def run():\n    ...\n") and "raise Full" in given.text
    assert len(given.text) < 2000


def test_a_follow_up_keeps_its_subject_and_the_start_of_the_prompt(files):
    first = brief(files, "How is the shipping cost worked out?")
    both = brief(files, "How is the shipping cost worked out?", "And is it ever negative?")
    assert (both.messages[0], both.warnings) == (first.messages[0], [])


def test_a_new_subject_gets_its_own_code(files):
    both = brief(files, "How is the shipping cost worked out?", "How long is the retry delay?")
    assert "2 ** n" in both.messages[2].content and "banker" in both.messages[0].content


@pytest.mark.parametrize(
    ("question", "note"),
    [
        ("How are kubernetes pods autoscaled?", NOTHING_FOUND),
        ("Where is parse_header?", "A search of the project found no `parse_header`."),
    ],
)
def test_the_user_and_the_model_are_told_of_a_search_in_vain(files, question, note):
    briefing = brief(files, question)
    assert (briefing.messages[0].content, briefing.warnings) == (f"{note}\n\n{question}", [note])


def test_a_greeting_is_no_search(files):
    briefing = brief(files, "Hello!")
    assert (briefing.messages[0].content, briefing.warnings) == ("Hello!", [])


@pytest.mark.parametrize(
    "question", ["What does this function do?", "Is this shipping cost right?"]
)
def test_this_function_is_the_one_at_the_cursor(files, root, question):
    wide = "".join(f"value{n} = '{'x' * 90}'\n" for n in range(200))
    function = "def middle(a):\n    b = a + 1\n    return b\n"
    text = wide + function + wide
    origin = Snapshot((root / "wide.py").as_uri(), text, path=root / "wide.py"), len(wide) + 30
    told = brief(files, question, origin=origin).messages[0].content
    assert function in told and told.endswith(f"`middle`, in wide.py.\n\n{question}")


def test_a_large_context_gets_more(files):
    sizes = [
        sum(len(each.text) for each in brief(files, "exceeded quota", n_ctx=n_ctx).given)
        for n_ctx in (4096, 32_768)
    ]
    assert sizes[1] > 3 * sizes[0]


def test_an_instruction_may_spell_a_name_out_in_words(files):
    assert list(spoken_of("wait for the retry delay first", files)) == ["retryDelay"]


def search(*arguments):
    return subprocess.run([COMMAND, "search", *arguments], capture_output=True, text=True)


def test_the_command_and_the_server_list_the_same_hits(root):
    lines = search("shipping cost", root).stdout.splitlines()
    assert lines[0] == "shop/orders.py:8: def shipping_cost(self):"
    listed = json.loads(search("shipping cost", root, "--json").stdout)
    assert [f"{each['path']}:{each['line']}: {each['text'].strip()}" for each in listed] == lines
    with Client() as client:
        client.initialize(root=root)
        assert client.command("lsp-llm.search", {"query": "shipping cost"}) == listed


@pytest.mark.parametrize(
    ("question", "below", "message"),
    [("kubernetes pods", "", NOTHING_FOUND), (" ", "", "empty"), ("cost", "gone", "not a folder")],
)
def test_a_search_that_finds_nothing_says_why(root, question, below, message):
    done = search(question, root / below)
    assert (done.returncode, done.stdout, message in done.stderr) == (1, "", True)


@pytest.mark.parametrize(
    ("question", "line"),
    [
        ("utf16", "def to_utf16(): ..."),
        ("where is S3 used", "def upload_s3(): ..."),
        ("Übertrag", "def berechneÜbertrag(): ..."),
        ("заказ", "def получитьЗаказ(): ..."),
        ("哪里计算总价格", "def total(): ..."),
        ("what does Change.after do", "    def after(self): ..."),
        ("koala count", "def count_koalas(): ..."),
        ("salary", None),
    ],
)
def test_digits_other_alphabets_and_documents_that_are_not_on_disk(tmp_path, question, line):
    names = "to_utf8", "to_utf16", "upload_s3", "berechneÜbertrag", "получитьЗаказ", "changed"
    code = "".join(f"def {name}(): ...\n" for name in names)
    code += "# 计算订单的总价格\ndef total(): ...\nclass Change:\n    def after(self): ...\n"
    (tmp_path / "a.py").write_text(code, "utf-8")
    (tmp_path / "b.py").write_text("".join(f"def filler{n}(): ...\n" for n in range(600)))
    documents = [
        Snapshot("untitled:private.py", "def salary(): ...", language="python"),
        Snapshot("untitled:Untitled-1", "def count_koalas(): ...", language="python"),
    ]
    with closing(Workspace([tmp_path], ContextSettings(exclude=["private.*"]))) as workspace:
        for each in documents:
            workspace.update(each)
        workspace.wait_until_indexed()
        hits = find(question, Files([tmp_path], documents, workspace, remote=False))
    assert (hits[0].heading().text if hits else None) == line
