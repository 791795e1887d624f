"""What the status and the log say of a model."""

from pathlib import Path

from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import LocalModel
from lsp_llm.models import presets, store
from lsp_llm.models.source import parse
from tests.support.client import Client


def test_auto_is_named_and_its_fallback_and_a_retrain_are_logged(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    path, fallback = tiny_gguf(tmp_path / f"Tiny-Q8_0-{store.digest()}.gguf"), presets.FALLBACK
    source = parse(LocalModel(source=fallback.name))
    store.add(store.StoredModel(source=str(source), revision=source.revision, path=path))
    store.remember_auto_choice("completion", store.AutoChoice(preset=fallback.name, refused="big"))
    with Client() as client:
        client.initialize()
        client.request("lsp-llm/generate", {"prompt": "x", "max_tokens": 1})
        examples = [{"prefix": f"{number} a", "completion": " b"} for number in range(10)]
        trained = client.command("lsp-llm.retrain", {"examples": examples, "epochs": 1})
        status = client.command("lsp-llm.status")
    assert (status["model"], status["info"]["name"]) == ("auto", "Tiny-Q8_0")
    log = Path(status["log_file"]).read_text()
    assert "The hub refused big" in log
    assert trained["message"] in log
