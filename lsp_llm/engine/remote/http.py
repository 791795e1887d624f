"""Requests to one model's endpoint. Every failure leaves here as a `ServiceError`."""

import asyncio
import json
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from lsp_llm.config.settings import RemoteModel
from lsp_llm.engine.remote import faults
from lsp_llm.engine.remote.faults import ServiceError

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]
END: Json = {}
"""Stands for the `[DONE]` event."""

CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 60
MAX_MESSAGE_BYTES = 8 << 20
# Some gateways send events under another content type, which the client's reader refuses.
_EVENT_FRAME = re.compile(rb"\A(?:data:|(?:event|id|retry)?:.*)")
_ROUTE = re.compile(r"(/(chat|fim))?/completions$|/messages$|/api/(chat|generate)$")


class Endpoint:
    """An HTTP client for one address, with its key."""

    def __init__(self, settings: RemoteModel) -> None:
        self._settings = settings
        self._base = urlsplit(settings.endpoint)
        self.place = f"{self._base.scheme}://{self._base.netloc}"
        self._client: asyncio.Task[httpx2.AsyncClient] | None = None

    def address(self, route: str, query: str = "") -> str:
        """People give the base with or without `/v1`, and sometimes a whole route."""
        path = _ROUTE.sub("", self._base.path.rstrip("/"))
        if self._settings.provider in ("llama-server", "ollama"):
            path = path.removesuffix("/v1").removesuffix("/api")
        else:
            path = path or "/v1"
        return self._base._replace(path=path + route, query=query or self._base.query).geturl()

    async def fetch(self, route: str, body: Json | None = None, query: str = "") -> Json:
        async with self._exchange(self.address(route, query), body) as response:
            return self._message(await _whole(response))

    async def events(self, address: str, body: Json) -> AsyncGenerator[Json, None]:
        """Server-sent events or JSON Lines. Closing the generator ends the request."""
        async with self._exchange(address, body) as response:
            is_sse = "text/event-stream" in response.headers.get("content-type", "").lower()
            reading = self._event_data(response) if is_sse else self._json_lines(response)
            async with aclosing(reading) as messages:
                async for data in messages:
                    if data.strip():
                        yield self._message(data)

    async def close(self) -> None:
        opening, self._client = self._client, None
        if opening:
            await asyncio.wait([opening])
            if not opening.exception():
                await opening.result().aclose()

    @asynccontextmanager
    async def _exchange(self, address: str, body: Json | None) -> AsyncIterator["httpx2.Response"]:
        headers = self._headers()
        client = await self._opened()
        import httpx2

        method = "GET" if body is None else "POST"
        content = None if body is None else json.dumps(body, default=str).encode()
        answering = False
        try:
            request = client.build_request(method, address, content=content, headers=headers)
            try:
                response = await client.send(request, stream=True)
            except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
                # The server closed a kept connection just as we used it again.
                response = await client.send(request, stream=True)
            async with aclosing(response):
                if not response.is_success:
                    said = faults.quoted(faults.parsed(await _whole(response)), self._key())
                    status = response.status_code
                    raise faults.http_fault(self.place, status, response.headers, said)
                answering = True
                yield response
        except httpx2.TimeoutException:
            raise ServiceError(
                f"The request to {self.place} timed out. Check the server, or raise "
                "timeout_seconds.",
                "time-out",
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            fault = faults.broken_stream(self.place) if answering else self._unreachable(error)
            raise fault from None

    async def _opened(self) -> "httpx2.AsyncClient":
        if self._client is None:
            # Importing it and reading the certificates would hold up the event loop.
            making = asyncio.to_thread(_make_client, self._settings.timeout_seconds)
            self._client = asyncio.create_task(making)
        try:
            return await asyncio.shield(self._client)
        except Exception as error:  # Its text may quote a proxy's password.
            raise ServiceError(
                f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
                "client",
            ) from None

    def _unreachable(self, error: Exception) -> ServiceError:
        if "certificate" in str(error).lower():
            advice = "its certificate is not trusted. Point SSL_CERT_FILE at your CA's file."
        else:
            advice = "no connection. Check that it is running, and any proxy on the way."
        return ServiceError(f"Cannot reach {self.place}: {advice}", "connection")

    def _key(self) -> str:
        if (carried := self._settings.key) is not None:
            key = carried.get_secret_value().strip()
            advice = f"The settings hold no usable key for {self.place}. Correct it."
        elif variable := self._settings.api_key_env:
            key = os.environ.get(variable, "").strip()
            advice = (
                f"The variable {variable} holds no usable key for {self.place}. Set it where the "
                "editor starts."
            )
        else:
            return ""
        if not (key and key.isascii() and key.isprintable()):
            raise ServiceError(advice, "key")
        return key

    def _headers(self) -> Mapping[str, str]:
        headers = {"content-type": "application/json"}
        key = self._key()
        if self._settings.provider == "anthropic":
            headers["anthropic-version"] = "2023-06-01"
            return headers | ({"x-api-key": key} if key else {})
        return headers | ({"authorization": f"Bearer {key}"} if key else {})

    def _message(self, data: bytes) -> Json:
        if data.strip() == b"[DONE]":
            return END
        if not isinstance(message := faults.parsed(data), dict):
            raise faults.strange_answer(self.place)
        if message.get("error") or message.get("object") == "error":
            raise faults.broken_stream(self.place, faults.quoted(message, self._key()))
        return message

    async def _event_data(self, response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
        import httpx2

        try:
            async for event in httpx2.EventSource(response, MAX_MESSAGE_BYTES):
                yield event.data.encode()
        except httpx2.SSEError:
            raise faults.strange_answer(self.place) from None

    async def _json_lines(self, response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
        """The body's lines. The client's own also break at U+2028, which JSON strings may hold."""
        rest = b""
        async for chunk in response.aiter_bytes():
            *lines, rest = (rest + chunk).split(b"\n")
            if len(rest) > MAX_MESSAGE_BYTES:
                raise faults.strange_answer(self.place)
            for line in lines:
                yield _EVENT_FRAME.sub(b"", line)
        yield _EVENT_FRAME.sub(b"", rest)


async def _whole(response: "httpx2.Response") -> bytes:
    body = b""
    async for chunk in response.aiter_bytes():
        if len(body := body + chunk) > MAX_MESSAGE_BYTES:
            break
    return body


def _make_client(timeout: float) -> "httpx2.AsyncClient":
    import httpx2

    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
        limits=httpx2.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS),
    )
