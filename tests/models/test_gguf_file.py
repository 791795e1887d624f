"""Which file of a repository is its model, against the listings in llama.cpp's own tests."""

import re

import pytest

from harness.llama_source import source_dir
from harness.tiny_models import tiny_gguf
from lsp_llm.errors import ModelError
from lsp_llm.models import gguf_file, store
from lsp_llm.models.source import Repository


def pick(names, selector=None):
    return gguf_file.pick(Repository("acme/model", selector=selector), names)


def listings():
    """Each repository's files, and those that llama.cpp takes as a model's companions."""
    source = source_dir() / "vendor/llama.cpp/tests/test-model-resolution.cpp"
    entries = re.split(r'\n    \{"([\w.-]+/[\w.-]+)",\n', source.read_text("utf-8"))
    for name, entry in zip(entries[1::2], entries[2::2], strict=True):
        files, _, expected = entry.partition("\n     {\n")
        rows = re.findall(r'\{"[^"]*", "[^"]*", \d+, (.*)', expected)
        companions = set(re.findall(r'"([^"]+\.gguf)"', "".join(rows)))
        yield name, re.findall(r'\{"([^"]+)"', files), companions


def test_no_companion_is_taken_for_the_model():
    picks = {}
    for name, files, companions in listings():
        assert not companions.intersection(gguf_file.first_parts(files)), name
        picks[name] = pick(files)
    assert len(picks) > 50
    assert picks["ggml-org/Qwen3.6-27B-GGUF"] == "Qwen3.6-27B-Q4_K_M.gguf"


@pytest.mark.parametrize(
    ("names", "selector", "expected"),
    [
        (["m-Q8_0.gguf", "m-mtp-Q4_0.gguf"], None, "m-Q8_0.gguf"),
        (["m-Q8_0.gguf", "eagle3-m-Q4_0.gguf"], "Q4_0", None),
        (["m-Q8_0.gguf", "dspark-m-Q4_0.gguf"], "dspark-m-Q4_0.gguf", "dspark-m-Q4_0.gguf"),
        (["m-Q6_K.gguf", "m-imatrix.gguf"], None, "m-Q6_K.gguf"),
        (["m-Q4_K_M-imatrix.gguf"], None, "m-Q4_K_M-imatrix.gguf"),
        (["m-MTP-Q4_0.gguf"], None, "m-MTP-Q4_0.gguf"),
    ],
)
def test_a_companion_is_taken_only_by_its_whole_name(names, selector, expected):
    assert pick(names, selector) == expected


def test_a_stored_choice_of_a_draft_file_is_made_again(get, hub, tmp_path):
    (folder := tmp_path / "files").mkdir()
    draft = tiny_gguf(folder / "mtp-m-Q4_0.gguf")
    hub.publish("acme/draft", folder)
    with pytest.raises(ModelError, match=r"name one of: mtp-m-Q4_0\.gguf"):
        get("acme/draft")
    tiny_gguf(folder / "m-Q4_K_M.gguf", seed=1)
    hub.publish("acme/both", folder)
    store.add(store.StoredModel(source="acme/both", path=draft, downloads=(draft,)))
    assert get("acme/both").name == "m-Q4_K_M.gguf"
    assert get("acme/both:mtp-m-Q4_0.gguf").name == draft.name
