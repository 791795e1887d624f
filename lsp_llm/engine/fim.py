"""How each family of models wants the code around the cursor laid out."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import groupby

from lsp_llm.config.fim import PLACEHOLDER, FimTokens
from lsp_llm.engine.protocol import Anchor, Control, Excerpt, Glued, Part, Prompt
from lsp_llm.errors import ModelError
from lsp_llm.syntax.languages import language_of


@dataclass(frozen=True)
class Layout:
    """The order in which a model reads the code around the cursor, and the tokens between."""

    name: str | None
    """None for plain continuation."""
    controls: tuple[str, ...]
    """The tokens that the layout needs. Each also ends a prediction."""
    arrange: Callable[[Anchor, str], Prompt]
    """The prompt for an anchor and the text typed since, which always comes last."""


def _infill(pre: str, suf: str, mid: str, prefix: str, anchor: Anchor, typed: str) -> Prompt:
    return Control(pre), prefix, Control(suf), Glued(anchor.suffix), Control(mid), Glued(typed)


def commented(anchor: Anchor) -> str:
    """The prefix after the other files, for models with no token to separate files."""
    if not anchor.excerpts:
        return anchor.prefix
    opener, space, closer = language_of(anchor.path).comment.partition(" ")
    files = (*anchor.excerpts, Excerpt(anchor.path, anchor.prefix))
    return "\n".join(f"{opener} {file.path}{space}{closer}\n{file.text}" for file in files)


def _separated(separator: str, anchor: Anchor) -> list[Part]:
    """The other files, each after a separator, then the separator for the current one."""
    files = [(Control(separator), f"{file.path}\n{file.text}") for file in anchor.excerpts]
    return [*(part for file in files for part in file), Control(separator)]


def from_tokens(tokens: FimTokens) -> Layout:
    spellings = (tokens.prefix, tokens.suffix, tokens.middle)
    return Layout("custom", spellings, lambda a, typed: _infill(*spellings, commented(a), a, typed))


_CONTROL = re.compile(r"▁?<[^\s<>{}]+>|\[[^\s\[\]{}]+\]")
_TEMPLATE_WORD = re.compile(f"({_CONTROL.pattern}|{PLACEHOLDER.pattern})")


def from_template(template: str, name: str = "custom", stops: tuple[str, ...] = ()) -> Layout:
    """The layout that a template spells out. `stops` are further tokens that end a prediction.

    The template is split before it is filled, so code is never read as part of it.
    """
    words = [word for word in _TEMPLATE_WORD.split(template) if word]
    controls = dict.fromkeys(filter(_CONTROL.fullmatch, words))
    runs = [(is_control, list(run)) for is_control, run in groupby(words, controls.__contains__)]

    def arrange(anchor: Anchor, typed: str) -> Prompt:
        values = {
            "{prefix}": commented(anchor),
            "{suffix}": anchor.suffix,
            "{path}": anchor.path,
            "{project}": anchor.project,
        }
        parts: list[Part] = []
        for is_control, run in runs:
            if is_control:
                parts += map(Control, run)
            else:
                text = "".join(values.get(word, word) for word in run)
                parts.append(Glued(text) if run[0] == "{suffix}" else text)
        return _followed_by(parts, typed)

    return Layout(name, (*controls, *stops), arrange)


def _followed_by(parts: list[Part], typed: str) -> Prompt:
    """Text that ends the prompt is tokenized together with what is typed, as in a file."""
    match parts:
        case [*head, str(text)]:
            return *head, text + typed
        case [*head, Glued(text)]:
            return *head, Glued(text + typed)
    return *parts, Glued(typed)


_PIPED = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
_BARE = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
_GRANITE_STOPS = ("<|filename|>", "<|reponame|>")


def _qwen(anchor: Anchor, typed: str) -> Prompt:
    head = Control("<|repo_name|>"), f"{anchor.project}\n", *_separated("<|file_sep|>", anchor)
    return *head, f"{anchor.path}\n", *_infill(*_PIPED, anchor.prefix, anchor, typed)


def _starcoder2(anchor: Anchor, typed: str) -> Prompt:
    head = Control("<repo_name>"), anchor.project, *_separated("<file_sep>", anchor)
    return *head, *_infill(*_BARE, f"{anchor.path}\n{anchor.prefix}", anchor, typed)


def _codegemma(anchor: Anchor, typed: str) -> Prompt:
    head = _separated("<|file_separator|>", anchor)[1:]
    return *head, f"{anchor.path}\n", *_infill(*_PIPED, anchor.prefix, anchor, typed)


def _mellum(anchor: Anchor, typed: str) -> Prompt:
    pre, suf, mid = map(Control, _BARE)
    head = *_separated("<filename>", anchor), f"{anchor.path}\n"
    return *head, suf, Glued(anchor.suffix), pre, anchor.prefix, mid, Glued(typed)


def _separated_files(anchor: Anchor, typed: str) -> Prompt:
    head = Control("<repo_name>"), anchor.project, *_separated("<file_sep>", anchor)
    return *head, f"{anchor.path}\n{anchor.prefix}{typed}"


FAMILIES = {
    layout.name: layout
    for layout in (
        Layout("qwen", (*_PIPED, "<|repo_name|>", "<|file_sep|>"), _qwen),
        Layout("codegemma", (*_PIPED, "<|file_separator|>"), _codegemma),
        Layout("starcoder2", (*_BARE, "<repo_name>", "<file_sep>"), _starcoder2),
        Layout("mellum", (*_BARE, "<filename>"), _mellum),
        from_template("<[fim-suffix]>{suffix}<[fim-prefix]>{prefix}<[fim-middle]>", "seed-coder"),
        from_template("<fim_prefix>{prefix}<fim_suffix>{suffix}<fim_middle>", "starcoder"),
        from_template("<｜fim▁begin｜>{prefix}<｜fim▁hole｜>{suffix}<｜fim▁end｜>", "deepseek"),
        from_template("▁<PRE>{prefix}▁<SUF>{suffix}▁<MID>", "codellama"),
        from_template("▁<PRE>▁<SUF>{suffix}▁<MID>{prefix}", "codellama-spm"),
        from_template("[SUFFIX]{suffix}[PREFIX]{prefix}", "codestral"),
        from_template(
            "<|fim_prefix|>{prefix}<|fim_suffix|>{suffix}<|fim_middle|>", "granite", _GRANITE_STOPS
        ),
        from_template(
            "<|fim_prefix|><|fim_suffix|>{suffix}<|fim_middle|>{prefix}",
            "granite-spm",
            _GRANITE_STOPS,
        ),
    )
}
# What `auto` tries, in order: a family comes before any whose tokens are a subset of its own.
_DETECTED = (
    "qwen",
    "codegemma",
    "granite",
    "starcoder2",
    "starcoder",
    "deepseek",
    "codellama",
    "codestral",
    "seed-coder",
)
SEPARATED_FILES = Layout(None, ("<repo_name>", "<file_sep>"), _separated_files)
CONTINUATION = Layout(None, (), lambda anchor, typed: (commented(anchor) + typed,))


def named_layout(setting: str | FimTokens) -> Layout:
    """The layout that a family's name, a template or three tokens stand for."""
    if isinstance(setting, FimTokens):
        return from_tokens(setting)
    return FAMILIES.get(setting) or from_template(setting)


def choose_layout(
    setting: str | FimTokens, controls: Collection[str], declared: FimTokens | None, name: str = ""
) -> Layout:
    """The layout for a model, from its `fim` setting.

    `controls` are the model's control tokens; `declared` are those its file marks for FIM.
    Only its `name` tells Mellum from StarCoder, whose tokens it takes in another order.
    """
    candidates = [SEPARATED_FILES, CONTINUATION]
    if setting == "auto":
        detected: list[str | FimTokens] = [*_DETECTED, *([declared] if declared else [])]
        if "mellum" in name.lower():
            detected.insert(0, "mellum")
        candidates = [*map(named_layout, detected), *candidates]
    elif setting != "none":
        candidates = [named_layout(setting)]
    for layout in candidates:
        if not (missing := [token for token in layout.controls if token not in controls]):
            return layout
    raise ModelError(
        f"The fim setting needs the token {missing[0]}, which this model lacks. "
        'Correct it, or use fim = "auto".'
    )
