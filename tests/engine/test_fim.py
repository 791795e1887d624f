"""Each family's layout, token by token, as llama.cpp tokenizes it."""

import pytest
from pydantic import ValidationError

from harness.local_model import local_model
from harness.tiny_models import tiny_gguf
from lsp_llm.config.fim import FimTokens
from lsp_llm.config.settings import LocalModel, RemoteModel
from lsp_llm.engine.fim import FAMILIES, commented
from lsp_llm.engine.protocol import Anchor, Excerpt
from lsp_llm.errors import ModelError

ANCHOR = Anchor("repo", "a.py", "P\n", "S", (Excerpt("b.py", "B\n"),))
PIPED = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"]
BARE = ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"]
QWEN = [*PIPED, "<|repo_name|>", "<|file_sep|>"]
DEEPSEEK = ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"]
CODELLAMA = ["▁<PRE>", "▁<SUF>", "▁<MID>"]
GRANITE = [*PIPED, "<|filename|>", "<|reponame|>"]
SEED = ["<[fim-prefix]>", "<[fim-suffix]>", "<[fim-middle]>"]
OWN = ["<a>", "<b>", "<c>"]
FILES = "# b.py\nB\n\n# a.py\nP\n"
SPM = {"tokenizer": "spm", "add_bos": True}


def spelled(tmp_path, controls, anchor=ANCHOR, fim="auto", name="tiny", **model_options):
    """The prompt's tokens in order, with each control token in «»."""
    path = tiny_gguf(tmp_path / f"{name}.gguf", control_tokens=controls, **model_options)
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
        ([*BARE, "<filename>"], {}, f"«<fim_prefix>»{FILES}«<fim_suffix>»S«<fim_middle>»T"),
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
        (GRANITE, {"fim": "granite"}, f"«<|fim_prefix|>»{FILES}«<|fim_suffix|>»S«<|fim_middle|>»T"),
        (
            GRANITE,
            {"fim": "granite-spm"},
            f"«<|fim_prefix|>»«<|fim_suffix|>»S«<|fim_middle|>»{FILES}T",
        ),
        (
            [*BARE, "<filename>"],
            {"fim": "<filename>{path}\n<fim_suffix>{suffix}<fim_prefix>{prefix}<fim_middle>"},
            f"«<filename>»a.py\n«<fim_suffix>»S«<fim_prefix>»{FILES}«<fim_middle>»T",
        ),
        (SEED, {}, f"«<[fim-suffix]>»S«<[fim-prefix]>»{FILES}«<[fim-middle]>»T"),
        (
            [*BARE, "<filename>"],
            {"name": "Mellum-4b-base.Q8_0"},
            "«<filename>»b.py\nB\n«<filename>»a.py\n«<fim_suffix>»S«<fim_prefix>»P\n«<fim_middle>»T",
        ),
        (OWN, {"fim": "in {project}: <a>{suffix}\n{prefix}"}, f"in repo: «<a>»S\n{FILES}T"),
        (QWEN, {"fim": "none"}, f"{FILES}T"),
        ([], {}, f"{FILES}T"),
    ],
)
def test_layout(tmp_path, controls, options, expected):
    assert spelled(tmp_path, controls, **options) == expected


@pytest.mark.parametrize(
    ("path", "heading"), [("a.lua", "-- b.py"), ("a.go", "// b.py"), ("a.html", "<!-- b.py -->")]
)
def test_an_excerpt_is_headed_by_a_comment_of_the_documents_language(path, heading):
    assert commented(Anchor("", path, "P", "S", ANCHOR.excerpts)).startswith(f"{heading}\nB\n")


def test_a_token_spelled_in_the_document_stays_text(tmp_path):
    anchor = Anchor("", "", "<fim_middle>", "</s>")
    assert spelled(tmp_path, BARE, anchor) == (
        "«<fim_prefix>»<fim_middle>«<fim_suffix>»</s>«<fim_middle>»T"
    )


def test_an_override_that_the_model_cannot_follow_names_the_token(tmp_path):
    with pytest.raises(ModelError, match=r"needs the token <\|fim_prefix\|>"):
        spelled(tmp_path, BARE, fim="qwen")
    with pytest.raises(ModelError, match="needs the token <fim_sufix>"):
        spelled(tmp_path, BARE, fim="<fim_sufix>{suffix}<fim_prefix>{prefix}")


def test_code_is_never_read_as_part_of_a_template(tmp_path):
    anchor = Anchor("", "{suffix}", "<a>{path}", "{prefix}<b>")
    assert spelled(tmp_path, OWN, anchor, fim="{path}<a>{suffix}<b>{prefix}") == (
        "{suffix}«<a>»{prefix}<b>«<b>»<a>{path}T"
    )


def test_suffix_first_tokenizes_the_prefix_and_the_typed_text_together():
    anchor = Anchor("", "a.py", "if x:\n", "S")
    assert FAMILIES["granite-spm"].arrange(anchor, "  y")[-1] == "if x:\n  y"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("<a>{prefix}<b>", "once each"),
        ("<a>{prefix}<b>{suffix}{prefix}", "once each"),
        ("<a>{prefix}<b>{sufix}", "{sufix} is no placeholder"),
        ("granit", "'granite'"),
    ],
)
def test_a_bad_template_is_explained(template, message):
    with pytest.raises(ValidationError, match=message):
        LocalModel(source="x", fim=template)
    with pytest.raises(ValidationError, match=message):
        RemoteModel(provider="openai", endpoint="http://host", fim=template)
