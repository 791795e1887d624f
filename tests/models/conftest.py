import os

import pytest
from huggingface_hub import constants

from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import LocalModel
from lsp_llm.models import download
from lsp_llm.models.resolve import resolve
from tests.models.mock_hub import Hub, serving


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """Empty caches and a mock hub, for this process and for the commands that it starts."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("HF_"):
            monkeypatch.delenv(name)
    with serving(Hub()) as hub:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hf" / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "hf" / "token"))
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 30)
        monkeypatch.setattr(download, "RETRY_SECONDS", 0)
        yield hub


@pytest.fixture
def events():
    return []


@pytest.fixture
def get(events):
    def get(source, role="completion", choose_again=False, **settings):
        model = LocalModel(source=str(source), **settings)
        return resolve(model, role, events.append, choose_again=choose_again)

    return get


@pytest.fixture
def published(hub, tmp_path):
    """The content of the one model in the repository `acme/tiny`."""
    (tmp_path / "tiny").mkdir()
    path = tiny_gguf(tmp_path / "tiny" / "tiny-Q8_0.gguf")
    hub.publish("acme/tiny", path.parent)
    return path.read_bytes()
