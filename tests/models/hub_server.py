"""A mock of the Hugging Face hub, which serves each subfolder of a folder as the repository `team/NAME`."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c" * 40
_ROUTE = re.compile(r"(?:/api/models)?/team/(?P<name>[^/]+)/?(?P<verb>[^/]*)/?[^/]*/?(?P<file>.*)")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(f"{self.command} {self.path}")
        route = _ROUTE.fullmatch(urlsplit(self.path).path)
        data = route and self.content(**route.groupdict())
        self.send_response(200 if data else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        if data:
            self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        else:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("Content-Length", str(len(data or b"")))
        self.end_headers()
        if data and self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_POST = do_GET

    def content(self, name, verb, file):
        files = {path.name: path for path in (self.server.folder / name).iterdir()}
        if verb == "resolve":
            return files[file].read_bytes() if file in files else None
        listing = [
            {"type": "file", "path": n, "size": p.stat().st_size, "oid": "0"} for n, p in files.items()
        ]
        info = {"id": f"team/{name}", "sha": COMMIT, "private": False}
        commit = {"id": COMMIT, "authors": [], "date": "2024-01-01T00:00:00.000Z", "title": "", "message": ""}
        replies = {
            "": info,
            "revision": info,
            "tree": [] if file else listing,
            # With these two, transformers gets as far as calling the conversion service.
            "commits": [commit],
            "discussions": {"discussions": [], "count": 0, "start": 0},
        }
        return json.dumps(replies[verb]).encode() if verb in replies else None

    def log_message(self, *_):
        pass


def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.folder = folder
        mock.seen = []
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        yield mock
        mock.shutdown()
