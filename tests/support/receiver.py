"""A webhook's receiver on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def receiving(*statuses):
    """It answers with these statuses, and then with 200."""
    waiting = list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response(waiting.pop(0) if waiting else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}/hook/private-part"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
