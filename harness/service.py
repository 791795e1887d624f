"""A model service on loopback that speaks every provider's API, and fails when told to."""

import json
import os
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import log
from urllib.parse import urlsplit

PATIENCE = 120
SCRIPTED_SETTINGS = """
[models.scripted]
provider = "llama-server"
endpoint = "{url}"

[completion]
model = "scripted"

[chat]
model = "scripted"
"""


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    port: int


class Service(ThreadingHTTPServer):
    """`pieces` is the answer: texts, or pairs of a text and its probability.

    `fault` is a status, "cut", "error", "stall", "junk" or "drop".
    `refuses(seen)` may give a status, or a status and a body.
    `events(seen)` may give the whole stream.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pieces = ["a", " + b"]
        self.fault = None
        self.fault_headers = {}
        self.refuses = lambda seen: None
        self.events = lambda seen: None
        self.model_path = "/models/coder.gguf"
        self.capabilities = ["completion", "insert"]
        self.controls = ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"]
        self.requests = []
        self.stalled, self.hung_up = threading.Event(), threading.Event()

    @property
    def last(self):
        return self.requests[-1]

    def handle_error(self, request, client_address):
        """Clients hang up, and refuse certificates."""


class CountingService(Service):
    """Counts connections, so that a probe shows too."""

    connections = 0

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


def without_proxies(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@contextmanager
def serving(service):
    thread = threading.Thread(target=service.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield service
    finally:
        service.shutdown()
        service.server_close()
        thread.join()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = PATIENCE

    def do_GET(self):
        props = {"default_generation_settings": {"n_ctx": 2048}}
        self.reply(200, props | {"model_path": self.server.model_path})

    def do_POST(self):
        service, route = self.server, urlsplit(self.path).path
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if route == "/tokenize":
            return self.reply(200, {"tokens": [{"piece": each} for each in service.controls]})
        if route == "/api/show":
            return self.reply(200, {"capabilities": service.capabilities})
        headers = {name.lower(): value for name, value in self.headers.items()}
        service.requests.append(seen := Seen(self.path, headers, body, self.client_address[1]))
        fault = service.refuses(seen) or service.fault
        # As careless as a real service, and never the same words twice.
        said = f"No. {len(service.requests)} {headers.get('authorization')}"
        if isinstance(fault, tuple):
            return self.reply(*fault)
        if events := service.events(seen):
            return self.stream(events, as_lines=False, stall=False)
        if isinstance(fault, int):
            return self.reply(fault, [{"error": {"message": said}}], service.fault_headers)
        if fault == "drop":
            self.close_connection = True
            return None
        if fault == "junk":
            return self.reply(200, "<html>")
        pieces = [(each, 1) if isinstance(each, str) else each for each in service.pieces]
        texts, ending = _events(route, pieces)
        if fault:
            texts, ending = texts[:1], [{"error": {"message": said}}] if fault == "error" else []
        return self.stream([*texts, *ending], route.startswith("/api/"), stall=fault == "stall")

    def stream(self, events, as_lines, stall):
        self.send_response(200)
        self.send_header(
            "Content-Type", "application/x-ndjson" if as_lines else "text/event-stream"
        )
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
            data = (f"{data}\n" if as_lines else f": ping\r\ndata: {data}\r\n\r\n").encode()
            for start in range(0, len(data), 7):  # Splits characters and line ends.
                part = data[start : start + 7]
                self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part))
        if stall:
            self.server.stalled.set()
            with suppress(ConnectionError):
                self.rfile.read(1)
            self.server.hung_up.set()
        self.wfile.write(b"0\r\n\r\n")

    def reply(self, status, content, headers=None):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _events(route, pieces):
    """Those that carry text, and those that end the answer."""
    done = [{"choices": [{"finish_reason": "stop"}]}, {"choices": [], "usage": _USAGE}, "[DONE]"]
    if route.endswith("/messages"):
        deltas = [{"type": "text_delta", "text": text} for text, _ in pieces]
        ending = [{"type": "ping"}, {"type": "message_stop"}]
        return [{"type": "content_block_delta", "delta": delta} for delta in deltas], ending
    if route == "/api/chat":
        return [{"message": {"content": text}} for text, _ in pieces], [{"done": True}]
    if route == "/api/generate":
        texts = [{"response": text, "logprobs": [{"logprob": log(p)}]} for text, p in pieces]
        return texts, [{"done": True}]
    if route in ("/completion", "/infill"):
        texts = [
            {"content": text, "completion_probabilities": [{"logprob": log(p)}]}
            for text, p in pieces
        ]
        return texts, [{"content": "", "stop": True}]
    if route == "/v1/completions":
        choices = [{"text": text, "logprobs": {"token_logprobs": [log(p)]}} for text, p in pieces]
        return [{"choices": [choice]} for choice in choices], done
    return [{"choices": [{"delta": {"content": text}}]} for text, _ in pieces], done


_USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
