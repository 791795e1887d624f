"""Outages, cancelling, pacing, proxies and certificates."""

import asyncio
import ssl

import pytest
import trustme

from harness.service import PATIENCE, Service, serving
from lsp_llm.config.layers import merge
from lsp_llm.config.sources import Layer
from lsp_llm.errors import ModelError, RequestError
from tests.support.remote_model import prediction, remote_model


@pytest.mark.parametrize("provider", ["openai", "ollama", "anthropic", "llama-server"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (401, "api_key_env"),
        (404, "Check endpoint and model"),
        (429, "too many requests"),
        (503, "loading or overloaded"),
        (302, "redirect"),
        ("error", "mid-answer"),
        ("cut", "cut short"),
        ("junk", "provider's form"),
    ],
)
def test_an_outage_has_one_message_and_ends_by_itself(service, provider, fault, words):
    with remote_model(provider, service.url, api_key_env="TEAM_KEY") as remote:
        info = remote.run(remote.engine.load())
        remote.statuses.clear()
        service.fault, messages = fault, set()
        for _ in range(2):
            with pytest.raises(ModelError, match=words) as caught:
                remote.predict("x\n")
            messages.add(str(caught.value))
        service.fault = None
        assert remote.complete("x\n") == "a + b"
    [message] = messages
    assert "secret" not in message
    assert [status.state for status in remote.statuses] == ["error", "ready"]
    assert all(status.info is info for status in remote.statuses)


def test_a_connection_that_the_service_has_just_closed_is_no_outage(service):
    service.refuses = lambda _: "drop" if len(service.requests) == 2 else None
    with remote_model("openai", service.url) as remote:
        assert [remote.complete("x\n") for _ in range(2)] == ["a + b"] * 2
    assert len(service.requests) == 3


def test_a_silent_service_times_out(service):
    service.fault = "stall"
    with (
        remote_model("openai", service.url, timeout_seconds=0.2) as remote,
        pytest.raises(ModelError, match=r"timed out.*timeout_seconds"),
    ):
        remote.generate("x")


@pytest.mark.parametrize("value", ["500", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_nothing_is_sent_before_retry_after(service, value):
    service.fault, service.fault_headers = 429, {"Retry-After": value}
    with remote_model("openai", service.url) as remote:
        for _ in range(3):
            with pytest.raises(ModelError, match="429"):
                remote.generate("x")
    assert len(service.requests) == 1


def test_a_refused_prompt_is_no_outage(service):
    service.fault = 400
    with (
        remote_model("openai", service.url) as remote,
        pytest.raises(RequestError, match=r"No\. 1"),
    ):
        remote.chat(("user", "Hi"))
    assert remote.statuses == []


def test_cancelling_closes_the_request(service):
    async def cancel_midway(remote):
        asking = asyncio.create_task(remote.guesses(prediction("x")))
        await asyncio.to_thread(service.stalled.wait, PATIENCE)
        asking.cancel()
        return await asyncio.to_thread(service.hung_up.wait, PATIENCE)

    service.fault = "stall"
    with remote_model("openai", service.url, timeout_seconds=3600) as remote:
        assert remote.run(cancel_midway(remote))
    assert remote.statuses == []


@pytest.mark.parametrize(
    ("settings", "sent_at_once"),
    [({"debounce_ms": 10_000}, 0), ({"debounce_ms": 0, "max_requests_per_second": 0.001}, 1)],
)
def test_only_automatic_requests_are_paced(service, settings, sent_at_once):
    async def type_a_key(remote):
        key = asyncio.create_task(remote.guesses(prediction("automatic", automatic=True)))
        await remote.guesses(prediction("invoked"))
        key.cancel()

    with remote_model("openai", service.url, **settings) as remote:
        remote.predict("first", automatic=bool(sent_at_once))
        remote.run(type_a_key(remote))
    assert [seen.body["prompt"] for seen in service.requests] == ["first", "invoked"]


@pytest.mark.parametrize("key", ["", "sk-\nsecret", "sk-sécret"])
def test_an_unusable_key_is_named_but_not_shown(service, monkeypatch, key):
    monkeypatch.setenv("TEAM_KEY", key)
    with (
        remote_model("openai", service.url, api_key_env="TEAM_KEY") as remote,
        pytest.raises(ModelError, match="TEAM_KEY") as caught,
    ):
        remote.generate("x")
    assert "cret" not in str(caught.value)
    assert service.requests == []


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"endpoint": "host:8000"}, "Give an address"),
        ({"endpoint": "http://host:port"}, "Give an address"),
        ({"endpoint": "http://me:secret@host"}, "api_key_env"),
        ({"endpoint": "http://host/?key=secret"}, "api_key_env"),
        ({"api_key_env": "sk-secret"}, "api_key_env"),
        ({"api_key": "secret"}, "Did you mean models.team.api_key_env?"),
        ({"provider": "ollama"}, "needs the key model"),
    ],
)
def test_a_bad_entry_is_explained_without_its_key(values, words):
    entry = {"provider": "openai", "endpoint": "http://host"} | values
    settings, problems = merge([Layer("file", {"models": {"team": entry}})])
    assert words in str(problems[0])
    assert "secret" not in f"{settings}{[str(problem) for problem in problems]}"


def test_a_proxy_is_used(service, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", service.url)
    with serving(Service()) as behind, remote_model("openai", behind.url) as remote:
        assert remote.generate("x").text == "a + b"
    assert (service.last.path, behind.requests) == (f"{behind.url}/v1/completions", [])


def test_a_private_authority_is_trusted_only_if_named(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    service = Service()
    service.socket = context.wrap_socket(service.socket, server_side=True)
    url = service.url.replace("http", "https")
    with serving(service):
        with (
            remote_model("openai", url) as remote,
            pytest.raises(ModelError, match="SSL_CERT_FILE"),
        ):
            remote.generate("x")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with remote_model("openai", url) as remote:
            assert remote.generate("x").text == "a + b"
