"""A model hub small enough to break on purpose."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler


class Hub:
    def __init__(self):
        self.files = {}  # by OWNER/REPOSITORY/NAME
        self.paths = []  # of every request
        self.ranges = []  # of every download; None for a whole file
        self.cuts = []  # how many bytes each of the next downloads gets before its connection closes
        self.hangs = self.ignores_ranges = self.damages = self.hides_sizes = False


def handler_for(hub):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.paths.append(self.path)
            repository, _, rest = self.path[1:].partition("/resolve/")
            content = hub.files.get(f"{repository}/{rest.partition('/')[2]}")
            if "/tree/" in self.path:
                self._list(self.path.removeprefix("/api/models/").partition("/tree/")[0] + "/")
            elif content is None:
                self._head(404, {"content-length": 0})
            elif self.command == "HEAD":
                size = {} if hub.hides_sizes else {"content-length": len(content)}
                self._head(200, {"etag": f'"{hashlib.sha256(content).hexdigest()}"', "x-repo-commit": "c" * 40} | size)
            else:
                self._download(content[::-1] if hub.damages else content)

        do_HEAD = do_GET  # noqa: N815

        def _list(self, prefix):
            names = [name.removeprefix(prefix) for name in hub.files if name.startswith(prefix)]
            body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in names]).encode()
            self._head(200, {"content-length": len(body)})
            self.wfile.write(body)

        def _download(self, content):
            hub.ranges.append(asked := self.headers["range"])
            start = int(asked.removeprefix("bytes=").rstrip("-")) if asked and not hub.ignores_ranges else 0
            self._head(206 if start else 200, {"content-length": len(content) - start})
            self.wfile.write(content[start:][: hub.cuts.pop(0) if hub.cuts else None])
            if hub.hangs:
                self.rfile.read()

        def _head(self, status, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()

        def log_message(self, *_):
            pass

    return Handler
