"""A service on loopback for -notify's json:// URLs."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-t0ken"


class WebHook(ThreadingHTTPServer):
    def __init__(self, status=200, stalls=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://ann:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}"
        self.status, self.stalls, self.messages, self.closing = status, stalls, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.stalls:
            self.server.closing.wait()
        self.server.messages.append(body["message"])
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass
