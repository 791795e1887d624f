import json

import pytest

from harness.tiny_models import tiny_gguf
from lsp_llm.errors import ModelError


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))
    path = tmp_path / "manifests/registry.ollama.ai/library/coder/latest"
    path.parent.mkdir(parents=True)
    return path


@pytest.mark.parametrize("name", ["coder", "coder:latest", "library/coder"])
def test_ollamas_file_is_used_where_it_lies(get, manifest, tmp_path, name):
    (tmp_path / "blobs").mkdir()
    blob = tiny_gguf(tmp_path / "blobs" / "sha256-ab12")
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:ab12"}
    manifest.write_text(json.dumps({"layers": [layer]}))
    assert get(f"ollama:{name}") == blob


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("other", "{}", "ollama pull other"),
        ("../coder", "{}", "not an Ollama model's name"),
        ("coder", "{", "damaged"),
        ("coder", '{"layers": null}', "no GGUF file"),
    ],
)
def test_what_cannot_be_used_is_explained(get, manifest, name, content, words):
    manifest.write_text(content)
    with pytest.raises(ModelError, match=words):
        get(f"ollama:{name}")
