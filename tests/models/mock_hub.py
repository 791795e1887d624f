"""A model hub on loopback that can refuse, hang up, stall and garble."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

PAGE = 3


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.snapshots = {}, {}
        self.requests, self.transfers = [], []
        self.agents = set()
        self.silent = False
        self.status = None
        """Answer every request with this."""
        self.faults = []
        """One for each coming transfer: "hang up", "stall", "garble", "no ranges" or "busy"."""
        self.token = None
        self.revoked = None
        """A token that is refused even where none is needed."""
        self.limits = {}
        """The headers of a 429, by the number of the request that gets it."""
        self.released = threading.Event()

    def publish(self, repository, folder, revision="main"):
        paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[repository, revision] = commit
        self.snapshots[commit] = files


@contextmanager
def serving(hub):
    thread = threading.Thread(target=hub.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield hub
    finally:
        hub.released.set()
        hub.shutdown()
        hub.server_close()
        thread.join()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests.append(self.path)
        hub.agents.add(self.headers["User-Agent"])
        if hub.silent:
            return hub.released.wait()
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.reply(401)
        if hub.revoked and self.headers["Authorization"] == f"Bearer {hub.revoked}":
            return self.reply(401)
        if len(hub.requests) in hub.limits:
            return self.reply(429, **hub.limits[len(hub.requests)])
        if hub.status:
            return self.reply(hub.status, b"<html>Sign in</html>")
        match [unquote(part) for part in url.path.split("/")[1:]]:
            case ["api", "models", owner, name, "revision", revision]:
                commit = hub.commits.get((f"{owner}/{name}", revision))
                about = {"id": f"{owner}/{name}", "sha": commit, "cardData": {"license": "mit"}}
                return self.reply(200 if commit else 404, json.dumps(about).encode())
            case ["api", "models", _, _, "tree", commit]:
                start = int(parse_qs(url.query).get("cursor", [0])[0])
                entries = [_entry(*file) for file in hub.snapshots[commit].items()]
                link = f'<{hub.url}{url.path}?cursor={start + PAGE}>; rel="next"'
                more = {"Link": link} if entries[start + PAGE :] else {}
                return self.reply(200, json.dumps(entries[start : start + PAGE]).encode(), **more)
            case [_, _, "resolve", commit, *name]:
                return self.reply(302, Location="/".join(["/cdn", *url.path.split("/")[4:]]))
            case ["cdn", commit, *name]:
                return self.transfer("/".join(name), hub.snapshots[commit]["/".join(name)])
        return self.reply(404)

    def transfer(self, name, content):
        hub = self.server
        fault = hub.faults.pop(0) if hub.faults else None
        if fault == "busy":
            return self.reply(503)
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        start = 0 if fault == "no ranges" else asked
        hub.transfers.append((name, start))
        body = content[start:][::-1] if fault == "garble" else content[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        cut = max(len(content) // 2 - start, 0)
        with suppress(ConnectionError):
            self.wfile.write(body[:cut])
            if fault == "stall":
                hub.released.wait()
            if fault != "hang up":
                self.wfile.write(body[cut:])
        return None

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _entry(name, content):
    git = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    entry = {"type": "file", "path": name, "size": len(content), "oid": git}
    pointer = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 134}
    return entry if name.endswith(".json") else entry | {"lfs": pointer}
