"""How each family of models wants the code around the cursor laid out."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from lsp_llm.config.settings import FimFamily, FimTokens
from lsp_llm.engine.protocol import Anchor, Control, Excerpt, Glued, Part, Prompt
from lsp_llm.errors import ModelError


@dataclass(frozen=True)
class Layout:
    name: str | None
    """None for plain continuation."""
    controls: tuple[str, ...]
    """The tokens that the layout needs. Each also ends a prediction."""
    arrange: Callable[[Anchor, str], Prompt]
    """The prompt for an anchor and the text typed since, which always comes last."""


def _infill(pre: str, suf: str, mid: str, prefix: str, anchor: Anchor, typed: str) -> Prompt:
    return Control(pre), prefix, Control(suf), Glued(anchor.suffix), Control(mid), Glued(typed)


_LINE_COMMENTS = {
    "#": ".py .pyi .rb .sh .bash .zsh .pl .r .jl .ex .exs .nix .toml .yaml .yml .cmake .mk .tf",
    "--": ".lua .sql .hs .elm",
    ";;": ".el .lisp .clj .scm",
}


def commented(anchor: Anchor) -> str:
    """The prefix after the other files, for models with no token to separate files."""
    if not anchor.excerpts:
        return anchor.prefix
    extension = PurePosixPath(anchor.path).suffix.lower()
    mark = next((m for m, known in _LINE_COMMENTS.items() if extension in known.split()), "//")
    files = (*anchor.excerpts, Excerpt(anchor.path, anchor.prefix))
    return "\n".join(f"{mark} {file.path}\n{file.text}" for file in files)


def _separated(separator: str, anchor: Anchor) -> list[Part]:
    """The other files, each after a separator, then the separator for the current one."""
    files = [(Control(separator), f"{file.path}\n{file.text}") for file in anchor.excerpts]
    return [*(part for file in files for part in file), Control(separator)]


def custom(tokens: FimTokens, name: str = "custom") -> Layout:
    spellings = (tokens.prefix, tokens.suffix, tokens.middle)
    return Layout(name, spellings, lambda a, typed: _infill(*spellings, commented(a), a, typed))


_PIPED = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
_BARE = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
_CODELLAMA = ("▁<PRE>", "▁<SUF>", "▁<MID>")


def _qwen(anchor: Anchor, typed: str) -> Prompt:
    head = Control("<|repo_name|>"), f"{anchor.project}\n", *_separated("<|file_sep|>", anchor)
    return *head, f"{anchor.path}\n", *_infill(*_PIPED, anchor.prefix, anchor, typed)


def _starcoder2(anchor: Anchor, typed: str) -> Prompt:
    head = Control("<repo_name>"), anchor.project, *_separated("<file_sep>", anchor)
    return *head, *_infill(*_BARE, f"{anchor.path}\n{anchor.prefix}", anchor, typed)


def _codegemma(anchor: Anchor, typed: str) -> Prompt:
    head = _separated("<|file_separator|>", anchor)[1:]
    return *head, f"{anchor.path}\n", *_infill(*_PIPED, anchor.prefix, anchor, typed)


def _codellama_spm(anchor: Anchor, typed: str) -> Prompt:
    pre, suf, mid = map(Control, _CODELLAMA)
    return pre, suf, Glued(anchor.suffix), mid, commented(anchor) + typed


def _codestral(anchor: Anchor, typed: str) -> Prompt:
    suffix = Control("[SUFFIX]"), Glued(anchor.suffix)
    return *suffix, Control("[PREFIX]"), commented(anchor) + typed


def _separated_files(anchor: Anchor, typed: str) -> Prompt:
    head = Control("<repo_name>"), anchor.project, *_separated("<file_sep>", anchor)
    return *head, f"{anchor.path}\n{anchor.prefix}{typed}"


def _plain_family(name: str, prefix: str, suffix: str, middle: str) -> Layout:
    return custom(FimTokens(prefix=prefix, suffix=suffix, middle=middle), name)


# In the order of detection: a family comes before any whose tokens are a subset of its own.
FAMILIES = {
    layout.name: layout
    for layout in (
        Layout("qwen", (*_PIPED, "<|repo_name|>", "<|file_sep|>"), _qwen),
        Layout("codegemma", (*_PIPED, "<|file_separator|>"), _codegemma),
        Layout("starcoder2", (*_BARE, "<repo_name>", "<file_sep>"), _starcoder2),
        _plain_family("starcoder", *_BARE),
        _plain_family("deepseek", "<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"),
        _plain_family("codellama", *_CODELLAMA),
        Layout("codellama-spm", _CODELLAMA, _codellama_spm),
        Layout("codestral", ("[PREFIX]", "[SUFFIX]"), _codestral),
    )
}
SEPARATED_FILES = Layout(None, ("<repo_name>", "<file_sep>"), _separated_files)
CONTINUATION = Layout(None, (), lambda anchor, typed: (commented(anchor) + typed,))


def choose_layout(
    setting: FimFamily | FimTokens, controls: Collection[str], declared: FimTokens | None
) -> Layout:
    """`controls` are the model's control tokens; `declared` are those its file marks for FIM."""
    candidates = [SEPARATED_FILES, CONTINUATION]
    if setting == "auto":
        candidates = [*FAMILIES.values(), *([custom(declared)] if declared else []), *candidates]
    elif setting != "none":
        candidates = [custom(setting) if isinstance(setting, FimTokens) else FAMILIES[setting]]
    for layout in candidates:
        if not (missing := [token for token in layout.controls if token not in controls]):
            return layout
    raise ModelError(
        f"The fim setting needs the token {missing[0]}, which this model lacks. "
        'Correct it, or use fim = "auto".'
    )
