import pytest

from harness.service import Service, serving, without_proxies


@pytest.fixture(autouse=True)
def direct_connections(monkeypatch):
    without_proxies(monkeypatch)


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "sk-very-secret")
    with serving(Service()) as running:
        yield running
