"""Writing a Transformers tokenizer, byte-level BPE or SentencePiece, as GGUF fields."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import gguf
from gguf import TokenType

from lsp_llm.errors import ModelError
from lsp_llm.models.checkpoint import Json, read_json
from lsp_llm.models.sentencepiece import read_pieces

_COMPANIONS = (
    "tokenizer_config.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
)
_GPT2 = "ByteLevel"
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp has each way of splitting text built in, under a name.
_PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    (_GPT2,): "gpt-2",
    ("Digits", _GPT2): "smollm",
    (_WORDS % "",): "qwen2",
    (_WORDS % "{1,3}",): "llama-bpe",
    ("[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", "[一-龥ࠀ-一가-퟿]+", "Digits"): "deepseek-coder",
}
# Published tokenizers often leave such markers unflagged, as with Qwen's FIM tokens.
_MARKER = re.compile(r"<\|.*\|>|<｜.*｜>|<pad>")
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
_NEVER = -1e9

Row = tuple[str, TokenType, float]
"""A token's text, type and score."""


def file_names(available: Collection[str]) -> list[str]:
    """The files that hold a model's tokenizer."""
    only_pieces = "tokenizer.model" in available and "tokenizer.json" not in available
    main = "tokenizer.model" if only_pieces else "tokenizer.json"
    return [main, *(name for name in _COMPANIONS if name in available)]


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    """Writes a checkpoint's tokenizer into a GGUF file.

    `size` is the number of embeddings, which is often padded beyond the last token.
    """
    if "tokenizer.model" in file_names([file.name for file in folder.iterdir()]):
        rows, is_sentencepiece = _from_pieces(writer, folder), True
    else:
        tokenizer = read_json(folder / "tokenizer.json")
        is_sentencepiece = bool(tokenizer["model"].get("byte_fallback"))
        rows = _from_json(writer, tokenizer, is_sentencepiece)
    padded = (rows.get(n, (f"[PAD{n}]", TokenType.UNUSED, _NEVER)) for n in range(size))
    tokens, types, scores = zip(*padded, strict=True)
    writer.add_tokenizer_model("llama" if is_sentencepiece else "gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    if is_sentencepiece:
        writer.add_token_scores(scores)
    special = gguf.SpecialVocab(folder, load_merges=not is_sentencepiece, n_vocab=size)
    special.add_to_gguf(writer, quiet=True)


def _from_json(writer: gguf.GGUFWriter, tokenizer: Json, is_sentencepiece: bool) -> dict[int, Row]:
    model = tokenizer["model"]
    if model.get("type", "BPE") != "BPE":
        raise ModelError(f"A {model['type']} tokenizer cannot be converted. Use a GGUF file.")
    if is_sentencepiece:
        writer.add_add_space_prefix(_adds_space(tokenizer))
    else:
        writer.add_tokenizer_pre(_pre_tokenizer(tokenizer))
    scores = _scores(model["merges"])

    def kind(text: str) -> TokenType:
        if is_sentencepiece and text == model.get("unk_token"):
            return TokenType.UNKNOWN
        return TokenType.BYTE if is_sentencepiece and _BYTE.fullmatch(text) else TokenType.NORMAL

    rows = {n: (text, kind(text), scores.get(text, _NEVER)) for text, n in model["vocab"].items()}
    return _with_added(rows, {token["id"]: token for token in tokenizer.get("added_tokens", [])})


def _from_pieces(writer: gguf.GGUFWriter, folder: Path) -> dict[int, Row]:
    config, plain = (
        read_json(folder / name) if (folder / name).exists() else {}
        for name in ("tokenizer_config.json", "added_tokens.json")
    )
    writer.add_add_space_prefix(config.get("add_prefix_space") is not False)
    added = {n: {"content": text} for text, n in plain.items()}
    added |= {int(n): token for n, token in config.get("added_tokens_decoder", {}).items()}
    return _with_added(dict(enumerate(read_pieces(folder / "tokenizer.model"))), added)


def _with_added(rows: dict[int, Row], added: dict[int, Json]) -> dict[int, Row]:
    def row(token: Json) -> Row:
        text = token["content"]
        if token.get("special") or _MARKER.fullmatch(text):
            return text, TokenType.CONTROL, _NEVER
        return text.replace("▁", " "), TokenType.USER_DEFINED, _NEVER

    unknown = {n for n, (_, kind, _) in rows.items() if kind == TokenType.UNKNOWN}
    return rows | {n: row(token) for n, token in added.items() if n not in unknown}


def _scores(merges: list[str | list[str]]) -> dict[str, float]:
    """SentencePiece joins the pair with the best score first: the earliest merge."""
    scores: dict[str, float] = {}
    for rank, merge in enumerate(merges):
        pair = merge.split(" ") if isinstance(merge, str) else merge
        scores.setdefault("".join(pair), -float(rank))
    return scores


def _steps(stage: Json | None) -> Iterator[Json]:
    if stage and stage["type"] == "Sequence":
        for step in stage.get("pretokenizers") or stage.get("normalizers") or []:
            yield from _steps(step)
    elif stage:
        yield stage


def _adds_space(tokenizer: Json) -> bool:
    return any(
        step["type"] == "Prepend"
        or (
            step["type"] == "Metaspace"
            and step.get("add_prefix_space", True)
            and step.get("prepend_scheme") != "never"
        )
        for stage in ("normalizer", "pre_tokenizer")
        for step in _steps(tokenizer.get(stage))
    )


def _pre_tokenizer(tokenizer: Json) -> str:
    steps = list(_steps(tokenizer.get("pre_tokenizer")))
    splits = tuple(
        step["pattern"].get("Regex", "") if step["type"] == "Split" else step["type"]
        for step in steps
        if step.get("use_regex", True)
    )
    if splits not in _PRE_TOKENIZERS:
        # A guess would load, and quietly give worse text.
        raise ModelError(
            "This model's tokenizer splits text in a way that cannot be converted. "
            "Use a GGUF file of the model."
        )
    name = _PRE_TOKENIZERS[splits]
    # DBRX and Granite split as Llama 3 does, but llama.cpp's "llama-bpe" also skips merges and
    # adds BOS. Their files differ from Llama's in writing the split inverted.
    return "dbrx" if name == "llama-bpe" and steps[0].get("invert") else name
