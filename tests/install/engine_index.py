"""An index of prebuilt engines on loopback, laid out as that of llama-cpp-python's authors."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class EngineIndex:
    def __init__(self, folder):
        self.folder, self.requests = folder, []
        requests = self.requests

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requests.append(self.path)

            def log_error(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self._server.server_port}/whl"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def offer(self, kind, name, content, digest=None):
        release = self.folder / "releases" / kind / name
        page = self.folder / "whl" / kind / "llama-cpp-python" / "index.html"
        for file in (release, page):
            file.parent.mkdir(parents=True, exist_ok=True)
        release.write_bytes(content)
        digest = digest or hashlib.sha256(content).hexdigest()
        link = f'<a href="/releases/{kind}/{name}#sha256={digest}">{name}</a>'
        page.write_text(f"<!DOCTYPE html><html><body>{link}</body></html>")

    def close(self):
        self._server.shutdown()
        self._server.server_close()
