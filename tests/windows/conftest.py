"""These tests run in Windows' own Python, as does the server that they start."""

import sys

import pytest

from harness.service import Service, serving, without_proxies

assert sys.platform == "win32", "Run these with `make test-windows`."


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """In place of the XDG variables, which nobody sets on Windows."""
    home = tmp_path_factory.mktemp("Zoë Müller 李")
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))
    return home / "lsp-llm"


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "My Projé").mkdir()
    return folder


@pytest.fixture
def service(monkeypatch):
    without_proxies(monkeypatch)
    with serving(Service()) as running:
        yield running
