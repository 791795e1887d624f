"""Reading instructions from comments, and writing documentation as one."""

import re
import textwrap

from lsp_llm.chat.blocks import Span, indentation
from lsp_llm.chat.markdown import code_blocks, split_lines
from lsp_llm.text.strings import unix_lines

WIDTH = 88

_LANGUAGES = {
    "#": "python ruby perl r julia elixir nix toml yaml make makefile cmake dockerfile powershell "
    "sh bash zsh fish shellscript shell-script terraform hcl nim crystal gdscript tcl awk",
    "--": "lua sql haskell elm ada vhdl purescript lean",
    ";;": "lisp emacs-lisp elisp clojure scheme racket fennel",
    "%": "tex latex erlang matlab prolog",
    "///": "rust dart swift csharp c-sharp fsharp zig",
    '"': "vim",
    "!": "fortran",
    "/* */": "css",
    "(* *)": "ocaml",
    "<!-- -->": "html xml markdown vue svelte",
}
_MARKERS = {name: marker for marker, names in _LANGUAGES.items() for name in names.split()}
_COMMENT = re.compile(
    r"(?:^|\s)(?:#+|//+|--+|;;+|%+|/\*+|<!--|\(\*)\s+(\w.*?)(?:\*/|-->|\*\))?$|^\s*//(\w.*)"
)
_FLAGGED = re.compile(r"(?:AI|LLM|TODO|FIXME)\b[:!]?\s*", re.IGNORECASE)
_DOCSTRING = re.compile(r'("""|\'\'\')(.+?)\1|(/\*\*?)(.+?)\*/', re.DOTALL)
_LINE_COMMENT = re.compile(r"\s*(?:#|//+|--|;;+) ?(.*)")
_PYTHON_HEADER = re.compile(r"(?:\s*[@#].*\n)*\s*(?:async\s+def|def|class)\b")
_PYTHON_TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[][(){}:]""")


def instruction(text: str, span: Span, language: str) -> str:
    """The comment in or just above the span: one that starts with AI or TODO, else the first."""
    above = split_lines(text[max(span.start - 2000, 0) : span.start])
    lines = split_lines(text[span.start : span.end])
    while above and _comment_in(above[-1], language) and not above[-1].lstrip()[0].isalnum():
        lines.insert(0, above.pop())
    marked = "\n".join(_comment_in(line, language) for line in lines)
    comments = [" ".join(run.split()) for run in marked.split("\n\n") if run.strip()]
    flagged = [comment[flag.end() :] for comment in comments if (flag := _FLAGGED.match(comment))]
    return next(iter(flagged + comments), "")


def _comment_in(line: str, language: str) -> str:
    found = _COMMENT.search(line.rstrip()[:1000])
    # `a // b` and `a % b` are arithmetic in a language that has other comments.
    own = _MARKERS.get(language, "/")[0] + ("/" if language == "php" else "")
    if not found or (found[0].lstrip()[0] not in own and line[: found.start()].strip()):
        return ""
    return found[1] or found[2]


def description(answer: str) -> str:
    """The prose of an answer. If the model wrote code instead, the documentation in that code."""
    text = unix_lines(answer)
    blocks = code_blocks(text)
    code = blocks[0] if blocks else text
    if found := _DOCSTRING.search(code):
        body = found[2] or re.sub(r"(?m)^\s*\* ?", "", found[4])
        first, _, rest = body.strip().partition("\n")
        return f"{first}\n{textwrap.dedent(rest)}".strip()
    comments = [found[1] for line in code.split("\n") if (found := _LINE_COMMENT.match(line))]
    if comments and (blocks or _LINE_COMMENT.match(code)):
        return "\n".join(comments).strip()
    prose = text.partition("```")[0].strip()
    return "" if blocks and prose.endswith(":") else prose


def documented(code: str, prose: str, language: str) -> tuple[int, str]:
    """Where in `code` its documentation goes, and the lines to insert there."""
    indent = indentation(code)
    if language == "python" and (body := _python_body(code)):
        indent = indentation(code[body:].lstrip("\r\n"))
        lines = _wrapped(prose.replace("\\", "\\\\").replace('"""', '\\"\\"\\"'), indent)
        # A quote at the end would run into the closing ones.
        one_line = len(lines) == 1 and not lines[0].endswith('"')
        lines = [f'"""{lines[0]}"""'] if one_line else ['"""' + lines[0], *lines[1:], '"""']
        return body, _indented(lines, indent)
    opener, _, closer = _MARKERS.get(language, "//").partition(" ")
    # A backslash at the end of a C comment would swallow the next line.
    safe = [line.rstrip("\\") for line in _wrapped(prose, indent)]
    if closer:
        safe = [f"{line.replace(closer, ' '.join(closer))} {closer}" for line in safe]
    return 0, _indented([f"{opener} {line}" for line in safe], indent)


def _python_body(code: str) -> int:
    """Where the line after a definition's header starts, or 0."""
    # Same length, so that offsets hold.
    code = code.replace("\r\n", " \n").replace("\r", "\n")
    if not (header := _PYTHON_HEADER.match(code)):
        return 0
    depth = 0
    for token in _PYTHON_TOKEN.finditer(code, header.end()):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == ":" and not depth:
            rest = re.compile(r"[ \t]*(?:#.*)?\n").match(code, token.end())
            return rest.end() if rest else 0
    return 0


def _wrapped(prose: str, indent: str) -> list[str]:
    width = max(WIDTH - len(indent) - 6, 40)
    return [
        wrapped
        for line in prose.splitlines()
        for wrapped in textwrap.wrap(line, width, break_long_words=False) or [""]
    ]


def _indented(lines: list[str], indent: str) -> str:
    return "".join(f"{indent}{line}".rstrip() + "\n" for line in lines)
