"""Each family's layout, token by token, as llama.cpp tokenizes it."""

import pytest

from lsp_llm.config.settings import FimTokens
from lsp_llm.engine.protocol import Anchor, Excerpt
from lsp_llm.errors import ModelError
from tests.support.local_model import local_model
from tests.support.tiny_models import tiny_gguf

ANCHOR = Anchor("repo", "a.py", "P\n", "S", (Excerpt("b.py", "B\n"),))
PIPED = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"]
BARE = ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"]
QWEN = [*PIPED, "<|repo_name|>", "<|file_sep|>"]
DEEPSEEK = ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"]
CODELLAMA = ["▁<PRE>", "▁<SUF>", "▁<MID>"]
OWN = ["<a>", "<b>", "<c>"]
FILES = "# b.py\nB\n\n# a.py\nP\n"
SPM = {"tokenizer": "spm", "add_bos": True}


def spelled(tmp_path, controls, anchor=ANCHOR, fim="auto", **model_options):
    """The prompt's tokens in order, with each control token in «»."""
    path = tiny_gguf(tmp_path / "tiny.gguf", control_tokens=controls, **model_options)
    with local_model(path, fim=fim) as model:
        vocabulary = model.vocabulary
        names = {token: name for name, token in vocabulary.controls.items()}
        tokens = vocabulary.encode(model.layout.arrange(anchor, "T"))
        assert {vocabulary.controls[name] for name in model.layout.controls} <= model.ends
        return "".join(
            f"«{names[token]}»" if token in names else vocabulary.pieces[token].decode()
            for token in tokens
        )


@pytest.mark.parametrize(
    ("controls", "options", "expected"),
    [
        (
            QWEN,
            {},
            "«<|repo_name|>»repo\n«<|file_sep|>»b.py\nB\n«<|file_sep|>»a.py\n"
            "«<|fim_prefix|>»P\n«<|fim_suffix|>»S«<|fim_middle|>»T",
        ),
        (BARE, {}, f"«<fim_prefix>»{FILES}«<fim_suffix>»S«<fim_middle>»T"),
        (
            [*BARE, "<repo_name>", "<file_sep>"],
            {},
            "«<repo_name>»repo«<file_sep>»b.py\nB\n«<file_sep>»"
            "«<fim_prefix>»a.py\nP\n«<fim_suffix>»S«<fim_middle>»T",
        ),
        (
            DEEPSEEK,
            {"add_bos": True},
            f"«<s>»«<｜fim▁begin｜>»{FILES}«<｜fim▁hole｜>»S«<｜fim▁end｜>»T",
        ),
        (CODELLAMA, SPM, f"«<s>»«▁<PRE>» {FILES}«▁<SUF>»S«▁<MID>»T"),
        (CODELLAMA, {**SPM, "fim": "codellama-spm"}, f"«<s>»«▁<PRE>»«▁<SUF>»S«▁<MID>» {FILES}T"),
        (
            [*PIPED, "<|file_separator|>"],
            {"add_bos": True},
            "«<s>»b.py\nB\n«<|file_separator|>»a.py\n"
            "«<|fim_prefix|>»P\n«<|fim_suffix|>»S«<|fim_middle|>»T",
        ),
        (["[PREFIX]", "[MIDDLE]", "[SUFFIX]"], SPM, f"«<s>»«[SUFFIX]»S«[PREFIX]» {FILES}T"),
        (
            OWN,
            {"token_ids": {"fim_pre": "<a>", "fim_suf": "<b>", "fim_mid": "<c>"}},
            f"«<a>»{FILES}«<b>»S«<c>»T",
        ),
        (
            OWN,
            {"fim": FimTokens(prefix="<c>", suffix="<b>", middle="<a>")},
            f"«<c>»{FILES}«<b>»S«<a>»T",
        ),
        (
            ["<repo_name>", "<file_sep>"],
            {},
            "«<repo_name>»repo«<file_sep>»b.py\nB\n«<file_sep>»a.py\nP\nT",
        ),
        (QWEN, {"fim": "none"}, f"{FILES}T"),
        ([], {}, f"{FILES}T"),
    ],
)
def test_layout(tmp_path, controls, options, expected):
    assert spelled(tmp_path, controls, **options) == expected


def test_a_token_spelled_in_the_document_stays_text(tmp_path):
    anchor = Anchor("", "", "<fim_middle>", "</s>")
    assert spelled(tmp_path, BARE, anchor) == (
        "«<fim_prefix>»<fim_middle>«<fim_suffix>»</s>«<fim_middle>»T"
    )


def test_an_override_that_the_model_cannot_follow_names_the_token(tmp_path):
    with pytest.raises(ModelError, match=r"needs the token <\|fim_prefix\|>"):
        spelled(tmp_path, BARE, fim="qwen")
