"""In a case, « and » are the selection, and $0 is the cursor."""

import asyncio

import pytest

from lsp_llm.chat.actions import BUILT_IN, Recipe, Target, question
from lsp_llm.chat.blocks import enclosing_block
from lsp_llm.chat.proposal import propose
from lsp_llm.config.chat import ChatSettings
from lsp_llm.engine.protocol import Generated, ModelInfo, Timings, Usage
from lsp_llm.errors import ModelError
from lsp_llm.text.snapshot import Snapshot, Span

METHOD = "class A:\n«    def f(self):\n        return 1»\n\n    def g(self): ...\nx = 1\n"


class Says:
    def __init__(self, text):
        self.text = text

    async def load(self):
        return ModelInfo("", "", 4096, None, "", 1, remote=True)

    async def generate(self, request, on_text):
        return Generated(self.text, "stop", Usage(0, 0, 0), Timings(0, 0, 0))


def target(case, language="python"):
    text = case.replace("«", "").replace("»", "")
    span = Span(case.index("«"), case.index("»") - 1)
    return Target(Snapshot("", text, language=language), span, "a.py")


def run(action, case, answer, language="python"):
    chosen = target(case, language)
    edit = asyncio.run(propose(BUILT_IN[action], chosen, Says(answer), ChatSettings()))
    text = chosen.snapshot.text
    return edit.objection or text[: edit.span.start] + edit.text + text[edit.span.end :]


@pytest.mark.parametrize(
    ("language", "case"),
    [
        (
            "python",
            "class A:\n«    @lru\n    def f():\n        if x:\n            $0a()\n\n        b»\nc",
        ),
        ("python", "«def f(\n    a,\n) -> int:\n    $0return a»\ndef g(): ..."),
        ("python", "«def f():\n    a()\n$0\n    b()»\n"),
        ("python", "«def f():\n    $0s = '''\"\"\"\nx\n\"\"\"'''\n    b()»\nc"),
        ("python", "«if a:\n    b()\nelse:\n    $0c()»\nd()"),
        ("python", "a()\n«b($0)»\nc()"),
        ("python", "# AI: more\n«def f$0():\n    pass»"),
        ("java", "class A {\n«  int f(int a) {\n    if (a) {\n      $0g();\n    }\n  }»\n}\n"),
        ("c", "«int f()\n{\n  $0g();\n}»\nint h();"),
        ("lua", "«function f()\r\n  g()\r\n$0end»\r\nh()"),
        ("python", "a()\n«$0»\nb()"),
        ("python", "«$0»"),
        ("go", "package a\n«func F() int {\n\t$0x := map[string]struct{}{}\n\treturn 1\n}»\n"),
        ("rust", "impl A {\n«    #[inline]\n    fn f() {\n        $0g();\n    }»\n}\n"),
        ("typescript", "a();\n«export const f = () => {\n  $0g();\n};»\n"),
        ("ruby", "class A\n«  def f\n    $0g\n  end»\nend\n"),
        ("kotlin", "class A {\n«  fun f() {\n    if (a) {\n      $0g()\n    }\n  }»\n}\n"),
        ("elixir", "a = 1\n# Note.\n«if a do\n  $0g()\nend»\nb = 2"),
    ],
)
def test_the_enclosing_block(language, case):
    offset = case.replace("«", "").replace("»", "").index("$0")
    expected = target(case.replace("$0", ""), language)
    assert enclosing_block(expected.snapshot, offset) == expected.span


@pytest.mark.parametrize(
    "answer",
    [
        "def f(self):\n    return 2",
        "Sure! Here it is:\n\n```python\ndef f(self):\n    return 2\n```\nIt returns 2.",
        "Here is the new code:\n\n        def f(self):\n            return 2\n\nIt gives two now.",
        "<think>\n```\nwrong\n```\n</think>\n```\r\ndef f(self):\r\n    return 2\r\n```",
        "```\nwrong\n```\n</think>\n\ndef f(self):\n    return 2",
        "[THINK]No.[/THINK]def f(self):\n    return 2",
    ],
)
def test_an_edit_is_only_code_at_the_right_indentation(answer):
    assert run("fix", METHOD, answer) == target(METHOD).snapshot.text.replace("n 1", "n 2")


def test_tabs_stay_tabs():
    answer = "if a {\n    c()\n}"
    assert run("fix", "«\tif a {\n\t\tb()\n\t}»", answer, "go") == "\tif a {\n\t\tc()\n\t}"


def test_a_selection_within_a_line():
    assert run("fix", "    x = «a+b» # c", "a + b") == "    x = a + b # c"


@pytest.mark.parametrize("answer", ["", "<think>Still thinking", "I cannot help with that."])
def test_an_answer_without_code_changes_nothing(answer):
    with pytest.raises(ModelError, match="nothing usable"):
        run("fix", METHOD, answer)


@pytest.mark.parametrize(
    "line",
    ["# ... rest unchanged", "...", "... rest unchanged", "// existing code", "# Rest of the code"],
)
def test_an_answer_that_elides_is_not_applied(line):
    assert "leaves code out" in run("fix", METHOD, f"```\ndef f(self):\n    {line}\n```")


def test_an_ellipsis_that_was_there_is_no_elision():
    assert run("fix", "«def f():\n    ...»", "def g():\n    ...") == "def g():\n    ..."


@pytest.mark.parametrize(
    "answer", ["Gives one.", '```python\ndef f(self):\n    """Gives one."""\n    return 9\n```']
)
def test_documentation_only_inserts(answer):
    expected = target(METHOD).snapshot.text.replace(
        ":\n        r", ':\n        """Gives one."""\n        r'
    )
    assert run("document", METHOD, answer) == expected


def test_documentation_cannot_break_out():
    result = run("document", "«def f(a={1: 2}):  # b:\n    pass»", 'Ends """ \\x "')
    scope = {}
    exec(result, scope)
    assert scope["f"].__doc__.strip() == 'Ends """ \\x "'
    assert run("document", "«a {}»", "x */ y", "css") == "/* x * / y */\na {}"


def test_tests_go_after_the_top_level_block():
    result = run("tests", METHOD, "def test_f():\n    assert A().f()")
    assert result.endswith("g(self): ...\n\n\ndef test_f():\n    assert A().f()\nx = 1\n")


@pytest.mark.parametrize(
    ("case", "instruction"),
    [
        ("# Use a loop,\n# not sum.\n«x = sum(a)»", "Use a loop, not sum."),
        ("«# Adds.\nx = 1\ny = 2  # AI: make it 3»", "make it 3"),
        ("«x = a // b»", ""),
    ],
)
def test_the_instruction_in_a_comment(case, instruction):
    assert target(case).instruction == instruction


def test_placeholders_in_the_code_stay_text():
    recipe = Recipe("", "{language} {path} {other}: {selection}", "replace")
    assert question(recipe, target("«f'{path}'»"), 0) == "python a.py {other}: f'{path}'"


def test_code_that_goes_into_a_chat_is_fenced():
    recipe = Recipe("", "Review {selection}", "chat")
    assert question(recipe, target("«@a.py»"), 0) == "Review \n```python\n@a.py\n```\n"
