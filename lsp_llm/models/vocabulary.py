"""Writing a Transformers tokenizer, byte-level BPE or SentencePiece, as GGUF fields."""

import re
from collections.abc import Iterator
from pathlib import Path

import gguf
from gguf import TokenType

from lsp_llm.errors import ModelError
from lsp_llm.models.checkpoint import Json, read_json

FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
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


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    """`size` is the number of embeddings, which is often padded beyond the last token."""
    tokenizer = read_json(folder / "tokenizer.json")
    model = tokenizer["model"]
    if model.get("type", "BPE") != "BPE":
        raise ModelError(f"A {model['type']} tokenizer cannot be converted. Use a GGUF file.")
    is_sentencepiece = bool(model.get("byte_fallback"))
    tokens, types = _tokens(tokenizer, size, is_sentencepiece)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    special = gguf.SpecialVocab(folder, load_merges=not is_sentencepiece, n_vocab=size)
    if is_sentencepiece:
        writer.add_tokenizer_model("llama")
        writer.add_tokenizer_pre("default")
        writer.add_token_scores(_scores(tokens, model["merges"]))
        writer.add_add_space_prefix(_adds_space(tokenizer))
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_pre_tokenizer(tokenizer))
    special.add_to_gguf(writer, quiet=True)


def _tokens(tokenizer: Json, size: int, has_bytes: bool) -> tuple[list[str], list[TokenType]]:
    known = {
        index: (text, TokenType.BYTE if has_bytes and _BYTE.fullmatch(text) else TokenType.NORMAL)
        for text, index in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer.get("added_tokens", []):
        text = added["content"]
        if has_bytes and text == tokenizer["model"].get("unk_token"):
            known[added["id"]] = text, TokenType.UNKNOWN
        elif added.get("special") or _MARKER.fullmatch(text):
            known[added["id"]] = text, TokenType.CONTROL
        else:
            known[added["id"]] = text.replace("▁", " "), TokenType.USER_DEFINED
    rows = [known.get(index, (f"[PAD{index}]", TokenType.UNUSED)) for index in range(size)]
    return [text for text, _ in rows], [kind for _, kind in rows]


def _scores(tokens: list[str], merges: list[str | list[str]]) -> list[float]:
    """SentencePiece joins the pair with the best score first: the earliest merge."""
    ranks: dict[str, int] = {}
    for rank, merge in enumerate(merges):
        ranks.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), rank)
    return [-float(ranks.get(token, len(merges))) for token in tokens]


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
    splits = tuple(
        step["pattern"].get("Regex", "") if step["type"] == "Split" else step["type"]
        for step in _steps(tokenizer.get("pre_tokenizer"))
        if step.get("use_regex", True)
    )
    if splits not in _PRE_TOKENIZERS:
        # A guess would load, and quietly give worse text.
        raise ModelError(
            "This model's tokenizer splits text in a way that cannot be converted. "
            "Use a GGUF file of the model."
        )
    return _PRE_TOKENIZERS[splits]
