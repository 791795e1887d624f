"""In a case, « and » are the selection, and $0 is the cursor."""

import asyncio
from dataclasses import replace

import pytest

from lsp_llm.config.chat import Action, ChatSettings
from lsp_llm.context.files import Reference
from lsp_llm.edit import comments
from lsp_llm.edit.actions import actions_by_name, offered
from lsp_llm.edit.asking import propose
from lsp_llm.edit.blocks import enclosing_block
from lsp_llm.edit.new_tests import Destination
from lsp_llm.edit.target import Target
from lsp_llm.engine.protocol import Generated, ModelInfo, Timings, Usage
from lsp_llm.errors import ModelError, RequestError
from lsp_llm.syntax import trees
from lsp_llm.text.snapshot import Snapshot, Span

METHOD = "class A:\n«    def f(self):\n        return 1»\n\n    def g(self): ...\nx = 1\n"


class Says:
    def __init__(self, text):
        self.text = text

    async def load(self):
        return ModelInfo("", "", 4096, None, "", 1, remote=True)

    async def generate(self, request, on_text):
        self.asked = request.prompt.messages[0].content
        return Generated(self.text, "stop", Usage(0, 0, 0), Timings(0, 0, 0))


def target(case, language="python"):
    text = case.replace("«", "").replace("»", "")
    span = Span(case.index("«"), case.index("»") - 1)
    return Target(Snapshot("", text, language=language), span, "a.py")


def run(action, case, answer, language="python", **facts):
    chosen = replace(target(case, language), **facts)
    action = actions_by_name()[action]
    if action.title != "Fix":
        action, chosen = action.resolve(chosen)
        action = action.prepare(chosen, None)
    edit = asyncio.run(propose(action, chosen, Says(answer), ChatSettings()))
    return edit.objection or edit.file.result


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


@pytest.mark.parametrize("line", ["# ... rest unchanged", "...", "... rest", "# Rest of the code"])
def test_an_answer_that_only_elides_is_not_applied(line):
    objection = run("fix", METHOD, f"```\ndef f(self):\n    {line}\n```")
    assert objection in ("the answer leaves code out", "it drops the code `return 1`")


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


def test_tests_of_a_file_without_a_name_go_to_its_end():
    result = run("tests", METHOD, "def test_f():\n    assert A().f()")
    assert result.endswith("x = 1\n\n\ndef test_f():\n    assert A().f()\n")


def test_a_test_never_replaces_one_of_the_same_name():
    assert "second time" in run("tests", "«def test_f():\n    a()»\n", "def test_f():\n    b()")


TOTAL = """\
def total(rows):
    \"""Adds them up.\"""
    result = 0
    for row in rows:
        result += row.price
    log(result)
    flush()
    return reslt"""
MENDED = TOTAL.replace("reslt", "result")
AT_TYPO = {
    "diagnostics": ("Undefined name `reslt`",),
    "faults": (Span(len(TOTAL) - 5, len(TOTAL)),),
}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("pip install requests", "not a new version"),
        ("NameError: name 'reslt' is not defined", "not a new version"),
        (MENDED.replace("rows:", "rows"), "syntax errors"),
        (MENDED.replace('    """Adds them up."""\n', ""), "drops the comment"),
        (MENDED.replace("    log(result)\n", ""), "drops the code `log(result)`"),
        (MENDED.replace("= 0", "= 1"), "far from the diagnostic"),
        (MENDED.replace("flush", "close"), "is not about"),
        (TOTAL.replace("    return", "    reslt = 0\n    return"), "misspelling of `result`"),
        (MENDED.replace("    flush()\n", "    flush()\n" * 5), "repeats itself"),
    ],
)
def test_a_fix_that_does_harm_is_refused(answer, reason):
    assert reason in run("fix", f"«{TOTAL}»\n", f"```\n{answer}\n```", **AT_TYPO)


@pytest.mark.parametrize(
    "answer",
    [
        "return result",
        "flush()\nreturn result",
        "--- a.py\n+++ a.py\n@@ -7,2 +7,2 @@\n flush()\n-return reslt\n+return result",
        f"{MENDED}\n\n\nprint(total([]))",
        f"total([])\n```\nbecomes possible with\n```\n{MENDED}",
    ],
)
def test_an_answer_of_any_shape_finds_its_place(answer):
    rest = "\n\n\nprint(total([]))\n"
    assert run("fix", f"«{TOTAL}»{rest}", f"```\n{answer}\n```", **AT_TYPO) == MENDED + rest


@pytest.mark.parametrize("language", ["ruby", "bash", "kotlin", "yaml"])
def test_a_command_replaces_nothing_in_languages_where_it_parses(language):
    assert "not a new" in run("fix", "«foo bar»", "```\npip install requests\n```", language)


def test_a_syntax_error_is_mended_and_nothing_else():
    facts = {"diagnostics": ("invalid syntax. Perhaps you forgot a comma?",)}
    assert run("fix", "«x = f(a b, c)»", "x = f(a, b, c)", **facts) == "x = f(a, b, c)"
    for answer in ("x = f(a, c)", "x = f(c, b, a)"):
        assert "more than the syntax error" in run("fix", "«x = f(a b, c)»", answer, **facts)


def test_a_fix_may_drop_what_its_diagnostic_shows_to_be_unused():
    case, facts = "«def f():\n    spare = g()\n    h()»", {"diagnostics": ("'spare' ist unnötig",)}
    assert run("fix", case, "def f():\n    h()\n", **facts) == "def f():\n    h()"
    assert "drops the code" in run(
        "fix", case.replace("spare = g()", "g(spare)"), "def f():\n    h()", **facts
    )


def test_the_comment_that_gave_the_instruction_may_go():
    short = "def f(rows):\n    return sum(rows)"
    loop = "    n = 0\n    for r in rows:\n        n += r\n    return n"
    long = f"«def f(rows):\n    # AI: use sum\n{loop}»"
    assert run("rewrite", long, short) == short


def test_characters_that_a_model_cannot_see_are_kept():
    code = "\ufeff«a = 'x\u200by'\nb = '\t'\nc = d»"
    expected = "\ufeffa = 'x\u200by'\nb = '\t'\nc = a"
    assert run("fix", code, "a = 'xy'\nb = '    '\nc = a") == expected


@pytest.mark.parametrize(
    ("language", "case", "expected"),
    [
        ("html", "<script>\n«f();»\n</script>", "<script>\n// So.\nf();\n</script>"),
        ("vue", "<style>\n«a {}»\n</style>", "<style>\n/* So. */\na {}\n</style>"),
        ("markdown", "```sh\n«ls»\n```", "```sh\n# So.\nls\n```"),
        ("php", "«<?php\nf();»", "<?php\n// So.\nf();"),
        ("rust", "#[inline]\n«fn f() { g() }»", "/// So.\n#[inline]\nfn f() { g() }"),
        ("python", "«def f():»\n    pass", 'def f():\n    """So."""\n    pass'),
    ],
)
def test_where_documentation_goes(language, case, expected):
    assert run("document", case, "So.", language) == expected


@pytest.mark.parametrize(
    ("language", "case"), [("go", "// F is.\n«func F() {}»"), ("rust", "/// Is.\n«fn f() {}»")]
)
def test_nothing_is_documented_twice(language, case):
    with pytest.raises(RequestError, match="documented already"):
        run("document", case, "So.", language)


@pytest.mark.parametrize(
    ("case", "instruction"),
    [
        ("# Use a loop,\n# not sum.\n«x = sum(a)»", "Use a loop, not sum."),
        ("«# Adds.\nx = 1\ny = 2  # AI: make it 3»", "make it 3"),
        ("«x = a // b»", ""),
    ],
)
def test_the_instruction_in_a_comment(case, instruction):
    assert actions_by_name()["rewrite"].is_offered(target(case), unasked=False) == bool(instruction)
    assert comments.instruction(target(case).snapshot, target(case).span) == instruction


def test_placeholders_in_the_code_stay_text():
    own = Action(title="a", prompt="{language} {path} {other}: {selection}")
    assert (
        actions_by_name((own,))["a"].question(target("«f'{path}'»"), 0)
        == "python a.py {other}: f'{path}'"
    )


def test_code_that_goes_into_a_chat_is_fenced():
    own = Action(title="a", prompt="Review {selection}", output="chat")
    assert (
        actions_by_name((own,))["a"].question(target("«@a.py»"), 0)
        == "Review \n```python\n@a.py\n```\n"
    )


@pytest.mark.parametrize(
    ("diagnostic", "mended", "is_applied"),
    [
        ("',' expected.", "a, b", True),
        ("',' expected.", "a.b", False),
        ("expected one of `)`, `,`, `.`, `?`, or an operator", "a.b", False),
        ("'.' expected.", "a.b", True),
    ],
)
def test_a_syntax_error_is_not_mended_by_a_guessed_operator(diagnostic, mended, is_applied):
    answer = f"```\nf({mended});\n```"
    outcome = run("fix", "«f(a b);»\n", answer, "typescript", diagnostics=(diagnostic,))
    refusal = "it mends the syntax with `.`, which the diagnostic does not ask for"
    assert outcome == (f"f({mended});\n" if is_applied else refusal)


def test_a_syntax_error_is_not_mended_by_dropping_a_word():
    case, facts = "«g(b, f(a b));»\n", {"diagnostics": ("',' expected.",)}
    outcome = run("fix", case, "g(b, f(a));", "typescript", **facts)
    assert outcome == "it changes more than the syntax error needs"


def test_new_tests_are_indented_like_the_projects_tests():
    source, theirs = Snapshot("file:///a.py", "def f():\n    pass\n"), "def test_g():\n\tg()\n"
    code = Target(source, Span(0, len(source.text) - 1), "a.py")
    home = Destination(Snapshot("file:///test_a.py", theirs), "test_a.py", example=theirs)
    proposal = replace(actions_by_name()["tests"], destination=home).proposal(
        code, "def test_f():\n    f()"
    )
    assert proposal.text.endswith("def test_f():\n\tf()\n")


def test_the_name_that_a_diagnostic_suggests_is_not_taken_for_the_misspelling():
    case = "«const total = (prices) => prices.map((price) => prise * 2);»\n"
    fixed = "const total = (prices) => prices.map((price) => price * 2);"
    diagnostics = ("Cannot find name 'prise'. Did you mean 'price'?",)
    assert run("fix", case, fixed, "typescript", diagnostics=diagnostics) == fixed + "\n"


@pytest.mark.parametrize(
    ("call", "is_applied"),
    [("g(self.size, 1)", True), ("g(n, 1)", True), ("g(1, str(n))", False), ("h(size)", False)],
)
def test_a_fix_of_an_unknown_name_leaves_the_rest_of_its_line(call, is_applied):
    head = "def f(self, n):\n    return "
    facts = {"diagnostics": ('"size" is not defined',)}
    outcome = run("fix", f"«{head}g(size, 1)»\n", head + call, **facts)
    refusal = "it changes more than the unknown name needs"
    assert outcome == (f"{head}{call}\n" if is_applied else refusal)


@pytest.mark.parametrize("diagnostic", ["missing ',' in argument list", "Komma fehlt"])
def test_a_syntax_error_is_known_by_the_parser_in_any_wording(diagnostic):
    case = "package a\n«func f() {\n\tg(first second, third)\n}»\n"
    outcome = run("fix", case, 'func f() {\n\tg("x", third)\n}', "go", diagnostics=(diagnostic,))
    assert outcome == "it changes more than the syntax error needs"


@pytest.mark.parametrize(
    "answer",
    ["def f(total):\n    return totals", "def f(total: int):\n    return total", "return -total"],
)
def test_a_misspelling_is_corrected_and_nothing_else(answer):
    case, facts = "«def f(total):\n    return totl»\n", {"diagnostics": ("undefined: totl",)}
    assert run("fix", case, "return total", **facts) == "def f(total):\n    return total\n"
    assert run("fix", case, answer, **facts) in (
        "it changes more than the unknown name needs",
        "`totl` looks like a misspelling of `total`, which it does not use",
    )


def test_passages_go_into_the_prompt_as_far_as_they_fit():
    passages = [
        Reference("", "a.py", 1, "def one(): ..."),
        Reference("", "b.py", 1, "x" * 9000),
        Reference("", "c.py", 1, "{path}"),
    ]
    model = Says("def f(self):\n    return 2")
    asyncio.run(
        propose(actions_by_name()["fix"], target(METHOD), model, ChatSettings(), passages=passages)
    )
    given = "For reference, from `{}`:\n```\n{}\n```\n\n".format
    assert model.asked.startswith(
        given("a.py", "def one(): ...") + given("c.py", "{path}") + "```python"
    )


@pytest.mark.parametrize("selected", ["«»def g():", "«def h():»"])
def test_the_menu_of_a_large_file_parses_only_what_is_near(selected, monkeypatch):
    parsed, tree_of = [], trees.tree_of
    monkeypatch.setattr(
        trees, "tree_of", lambda *given: parsed.append(len(given[1])) or tree_of(*given)
    )
    rest = 'def f():\n    return """\n# AI: no\n"""\n\n\n' * 20_000
    assert "rewrite" in offered(
        (), target(f"{rest}# AI: more\n{selected}\n    pass\n\n\n{rest}"), False
    )
    assert "rewrite" not in offered((), target(f"{rest}{selected}\n    pass\n\n\n{rest}"), False)
    assert 0 < max(parsed) < 40_000
