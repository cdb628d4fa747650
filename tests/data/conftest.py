import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wbm.data.download import Download


@pytest.fixture
def serve(monkeypatch):
    """Offer content on a loopback server, which may send another body or status instead."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    replies = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, length, body = replies[self.path]
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    def offer(name, content, body=None, status=200):
        replies[f"/{name}"] = status, len(content), content if body is None else body
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        return Download(url, name, hashlib.sha256(content).hexdigest())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield offer
        server.shutdown()
