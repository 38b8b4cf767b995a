"""A web server outside the sandbox, which remembers who reached it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """It has an address of its own, so that commands go to it through the proxy, as they would to another host."""

    def __init__(self, host="127.0.0.2"):
        super().__init__((host, 0), Handler)
        self.pages = {"/": b"hello from outside"}
        self.redirects = {}
        self.visits = []
        self.port = self.server_address[1]
        self.host = f"{host}:{self.port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        self.visits.append(client_address)
        return True


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        target = self.server.redirects.get(self.path)
        self.send_response(302 if target else 404 if page is None else 200)
        if target:
            self.send_header("Location", target)
        if self.path.endswith("gzip"):
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(page or b"")))
        self.end_headers()
        self.wfile.write(page or b"")

    def log_message(self, *_):
        pass
