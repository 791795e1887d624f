"""A real llama-server and a real Ollama on loopback. `tests/remote/install.sh` installs them."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

PROGRAMS = Path(__file__).parents[3] / ".cache" / "remote"
KEY = "sk-real-secret"


def program(name):
    path = PROGRAMS / name / "bin" / name
    assert path.exists(), f"{name} is missing. Run tests/remote/install.sh."
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, health, log, env=None):
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=env)
    try:
        while process.poll() is None:
            with suppress(OSError), build_opener(ProxyHandler({})).open(health):
                break
            time.sleep(0.1)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TEAM_KEY", KEY)


@pytest.fixture(scope="session")
def llama_server(model_path, tmp_path_factory):
    yield from serve_llama(model_path, tmp_path_factory)


@pytest.fixture(scope="session")
def granite_server(granite_path, tmp_path_factory):
    yield from serve_llama(granite_path, tmp_path_factory)


@pytest.fixture
def team_server(model_path, tmp_path_factory, request):
    yield from serve_llama(model_path, tmp_path_factory, *request.param, slots=3)


def serve_llama(model_path, tmp_path_factory, *flags, slots=1):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        program("llama-server"),
        "--model",
        model_path,
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    command += ["--ctx-size", 1024 * slots, "--parallel", slots, "--threads", 1, "--api-key", KEY]
    with running([*command, *flags], f"{url}/health", tmp_path_factory.mktemp("llama") / "log"):
        yield url


@pytest.fixture(scope="session")
def ollama_home(tmp_path_factory):
    return tmp_path_factory.mktemp("ollama")


@pytest.fixture(scope="session")
def ollama(model_path, ollama_home):
    """It has the test model as `coder`."""
    url = f"http://127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(ollama_home)}
    env |= {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "1024"}
    recipe = ollama_home / "Modelfile"
    recipe.write_text(f"FROM {model_path}\nPARAMETER num_thread 1\n")
    with running([program("ollama"), "serve"], url, ollama_home / "log", env):
        create = [program("ollama"), "create", "coder", "--file", recipe]
        subprocess.run(create, env=env, check=True, capture_output=True)
        yield url
