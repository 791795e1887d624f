import gc
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from harness import COMMAND

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

TEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"


def pytest_configure():
    """On an unplugged laptop, the servers that tests start would do less work ahead."""
    os.environ["LSP_LLM_POWER"] = "mains"


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Keeps every test away from the user's settings, history and logs. Models are shared."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))


@pytest.fixture
def no_collector():
    """A server collects cycles so rarely that whatever they hold is as good as leaked."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    """The real 135M model, which most tests use."""
    return pull(TEST_MODEL, tmp_path_factory)


@pytest.fixture(scope="session")
def granite_path(tmp_path_factory):
    """A real model that was trained for fill-in-the-middle."""
    return pull("granite-4.0-350m", tmp_path_factory)


def pull(model, tmp_path_factory):
    """The model's GGUF file, downloaded and converted once per machine."""
    environment = {**os.environ, "XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("config"))}
    pulled = subprocess.run(
        [COMMAND, "pull", model],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return Path(pulled.stdout.splitlines()[-1])
