"""Which language a document is in, and the facts about it that no parser tells."""

import builtins
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from lsp_llm.syntax.delimiters import Delimiter
from lsp_llm.text.snapshot import Snapshot

_DEFINITION_START = re.compile(
    r"[ \t]*(?:(?:async|export|default|pub|local|public|private|static)[ \t]+)*"
    r"(?:(?:def|class|function|fn|func|fun|impl|interface|struct|sub)[ \t]+[\w(]|@\w|#\[)"
)
_BRANCH_START = re.compile(
    r"[ \t}]*(?:if|else|elif|elsif|unless|for|foreach|while|loop|do|try|except|catch|finally|with"
    r"|switch|match|case|default)\b"
)
_BUILTINS = {
    "python": " ".join(dir(builtins)),
    "js": "Array Boolean Date Error JSON Map Math Number Object Promise Set String Symbol console "
    "document fetch parseFloat parseInt process require setTimeout structuredClone window "
    "Blob Buffer Element Event File FormData Headers Node Record RegExp Request Response URL "
    "alert clearTimeout describe expect history it location navigator setInterval test",
    "go": "append cap clear close copy delete len make max min new panic print println",
    "rust": "Box Default Err Ok Option Result Some String Vec drop format println vec "
    "Clone Copy Drop From Into Iterator Send Sync",
}
_BLOCK_OPENERS = (":", "{", "(", "[", "=>", "=", "\\", " do", " then")


@dataclass(frozen=True)
class Language:
    """One language, under every name that editors and files give it."""

    name: str
    """Pygments' name for it."""
    comment: str = "//"
    """How to write a comment: its marker, then a space and its closer if it has one."""
    grammar: str = ""
    """The tree-sitter package, then a dot and the dialect if the package has several."""
    family: str = ""
    """Languages of one family share their names and idioms, as a header and its source do."""
    endings: tuple[str, ...] = ("",)
    """What may finish a statement that a suggestion leaves for the user to go on with."""
    prose: bool = False
    tabs_matter: bool = False
    """A tab and spaces mean different things, so neither may be turned into the other."""
    docstrings: bool = False
    """Documentation is a string at the start of a body, and not a comment above it."""
    blank_lines: int = 1
    """How many stand between two top-level definitions, by custom."""
    open_types: bool = False
    """A type can gain members away from its definition."""

    @property
    def lineage(self) -> str:
        return self.family or self.name

    @property
    def builtins(self) -> Collection[str]:
        """Names that need no declaration, as far as they are known here."""
        return _BUILTINS.get(self.lineage, "").split()

    def is_akin_to(self, other: "Language") -> bool:
        return self.lineage == other.lineage

    def is_commentary(self, opener: Delimiter) -> bool:
        """Whether it opens a comment or a docstring."""
        is_docstring = self.docstrings and opener.kind == "string" and len(opener.closer) == 3
        return opener.kind == "comment" or is_docstring

    def is_whole_list(self, members: Collection[str]) -> bool:
        """For a server's list that is marked incomplete, which may only mean "ask me at each key".

        gopls and rust-analyzer mark every list so. Pyright does too, and ends a whole one with the
        members that every object has.
        """
        return self.name in ("go", "rust") or (self.name == "python" and "__doc__" in members)

    def starts_definition(self, line: str) -> bool:
        """Judges a line that may be half written, which no parser can, by its first words."""
        return not self.prose and _DEFINITION_START.match(line) is not None

    def opens_body(self, line: str) -> bool:
        """Whether a line ends the header of a definition, as against a branch, a loop or a call."""
        is_header = line.rstrip().endswith((":", "{", " do")) or self.starts_definition(line)
        has_docstring = self.docstrings and line.rstrip().endswith(('"""', "'''"))
        return has_docstring or (is_header and not self.prose and not _BRANCH_START.match(line))

    def opens_block(self, line: str) -> bool:
        """Whether an editor would indent the line after this one."""
        return not self.prose and line.rstrip().endswith(_BLOCK_OPENERS)


_BRACED = ("", ";", " {}", ",", " {};", " = x;", ": x", " => x,", " from 'x'")
_WORDED = ("", "\nend", " then end", " do end")
_SHELL = ("", "; then :; fi", "; do :; done", " :; fi", " :; done", " in esac", " esac", " { :; }")


def _braced(name: str, grammar: str, family: str = "", *, open_types: bool = False) -> Language:
    comment = "///" if name in ("rust", "csharp") else "//"
    return Language(name, comment, grammar, family, _BRACED, open_types=open_types)


# Each language with its editors' ids, its `.suffixes` and its `/file names`.
_KNOWN = {
    Language(
        "python",
        "#",
        "python",
        endings=("", ": pass", " import x", " in x: pass"),
        docstrings=True,
        blank_lines=2,
    ): ".py .pyi .pyw .ipynb",
    _braced("javascript", "javascript", "js"): "javascriptreact jsx js .js .jsx .mjs .cjs",
    _braced("typescript", "typescript.typescript", "js"): ".ts .mts .cts",
    _braced("tsx", "typescript.tsx", "js"): "typescriptreact .tsx",
    _braced("go", "go", open_types=True): ".go",
    _braced("rust", "rust", open_types=True): ".rs",
    _braced("c", "c", "c"): ".c",
    _braced("cpp", "cpp", "c"): "c++ cuda cuda-cpp .h .cc .cpp .cxx .hh .hpp .hxx .cu",
    _braced("java", "java"): ".java",
    _braced("csharp", "c_sharp", open_types=True): "c-sharp cs .cs",
    _braced("php", "php.php"): ".php",
    Language("ruby", "#", "ruby", endings=_WORDED, open_types=True): ".rb .rake /gemfile /rakefile",
    Language("lua", "--", "lua", endings=(*_WORDED, " = x", ",")): ".lua",
    Language("bash", "#", "bash", endings=_SHELL): "sh zsh shellscript shell-script .sh .bash .zsh",
    Language("html", "<!-- -->", "html"): ".html .htm",
    Language("vue", "<!-- -->", family="js"): "svelte .vue .svelte",
    Language("xml", "<!-- -->"): ".xml .svg",
    Language("css", "/* */"): ".css",
    Language("json", ""): ".json",
    Language("json5"): "jsonc .jsonc .json5",
    Language("make", "#", tabs_matter=True): "makefile .mk /makefile /gnumakefile",
    Language("yaml", "#"): ".yaml .yml",
    Language("toml", "#"): ".toml",
    Language("perl", "#"): ".pl .pm",
    Language("r", "#"): ".r",
    Language("julia", "#"): ".jl",
    Language("elixir", "#"): ".ex .exs",
    Language("nix", "#"): ".nix",
    Language("cmake", "#"): ".cmake /cmakelists.txt",
    Language("docker", "#"): "dockerfile /dockerfile",
    Language("powershell", "#"): ".ps1",
    Language("fish", "#"): ".fish",
    Language("terraform", "#"): "hcl .tf .hcl",
    Language("nim", "#"): ".nim",
    Language("crystal", "#"): ".cr",
    Language("gdscript", "#"): ".gd",
    Language("tcl", "#"): ".tcl",
    Language("awk", "#"): ".awk",
    Language("sql", "--"): ".sql",
    Language("haskell", "--"): "purescript .hs .purs",
    Language("elm", "--"): ".elm",
    Language("ada", "--"): ".adb .ads",
    Language("vhdl", "--"): ".vhd .vhdl",
    Language("lean4", "--"): "lean .lean",
    Language("emacs-lisp", ";;"): "elisp .el",
    Language("common-lisp", ";;"): "lisp .lisp",
    Language("clojure", ";;"): ".clj .cljs .cljc .edn",
    Language("scheme", ";;"): ".scm",
    Language("racket", ";;"): ".rkt",
    Language("fennel", ";;"): ".fnl",
    Language("tex", "%", prose=True): "latex plaintex .tex",
    Language("erlang", "%"): ".erl",
    Language("matlab", "%"): "",
    Language("prolog", "%"): "",
    Language("dart", "///"): ".dart",
    Language("swift", "///"): ".swift",
    Language("fsharp", "///"): ".fs",
    Language("zig", "///"): ".zig",
    Language("vim", '"'): ".vim",
    Language("fortran", "!"): ".f90",
    Language("ocaml", "(* *)"): ".ml .mli",
    Language("markdown", "<!-- -->", prose=True): "md mdx rmd quarto .md .mdx .rmd .qmd",
    Language("rst", "..", prose=True): "restructuredtext .rst",
    Language("text", "", prose=True): "plaintext gitcommit git-commit org asciidoc .txt .org .adoc",
}
_BY_NAME = {
    name: language for language, names in _KNOWN.items() for name in (language.name, *names.split())
}
UNKNOWN = Language("unknown")


def language_of(document: Snapshot | str) -> Language:
    """The language of a document, or of a file's name. An editor's id wins over the name."""
    if isinstance(document, str):
        return _find("", PurePosixPath(document).name)
    return _find(document.language.lower(), (document.path or PurePosixPath(document.uri)).name)


def _find(editor_id: str, file_name: str) -> Language:
    suffix = PurePosixPath(file_name).suffix.lower()
    by_file = _BY_NAME.get(f"/{file_name.lower()}") or _BY_NAME.get(suffix)
    by_id = _BY_NAME.get(editor_id)
    # Editors call any file plain text that they have no mode for, and some call TSX TypeScript.
    if by_file and (not by_id or by_id.name == "text" or by_id.is_akin_to(by_file)):
        return by_file
    lexers = {} if by_id else _lexers()
    name = lexers.get(editor_id) or lexers.get(f"*{suffix}") or lexers.get(file_name)
    return by_id or (_BY_NAME.get(name, Language(name)) if name else UNKNOWN)


@cache
def _lexers() -> dict[str, str]:
    """Pygments' name for each alias and file pattern that it knows."""
    from pygments.lexers import get_all_lexers

    return {
        key: aliases[0]
        for _, aliases, patterns, _ in get_all_lexers(plugins=False)
        if aliases
        for key in (*aliases, *patterns)
    }
