"""backend.py COUNT: plays COUNT search servers on loopback, and prints their ports.

/moved redirects to /search, which answers at once, except on the second server: that one is slow.
/moved-at-length does the same, with more of a body than a client buffers.
"""

import contextlib
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # One write for each response.

    def do_GET(self) -> None:
        if self.path.startswith("/moved"):
            lines = 1000 if self.path == "/moved-at-length" else 20
            self.answer(302, b"<p>This page has moved.</p>\n" * lines, Location="/search")
        else:
            time.sleep(self.server.delay_s)
            self.answer(200, b'{"found": 3, "ids": [17, 4, 92]}\n')

    def answer(self, status: int, body: bytes, **headers: str) -> None:
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Clients here give up, and get killed.
            super().handle()


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, delay_s: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.delay_s = delay_s


servers = [Server(delay_s=600 if number == 1 else 0) for number in range(int(sys.argv[1]))]
for server in servers:
    threading.Thread(target=server.serve_forever).start()
print(*(server.server_port for server in servers), flush=True)
