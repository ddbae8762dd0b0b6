"""A small S3 server that lists a few keys a page, and can drop connections or answer with an error."""

import socket
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

KEYS_PER_PAGE = 3


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        place, query = unquote(address.path).strip("/"), dict(parse_qsl(address.query))
        self.server.signed.add("Authorization" in self.headers)
        if error := self.server.fails(self.path):
            status, code = error
            self.reply(place, status, f"<Error><Code>{code}</Code></Error>".encode() if code else b"Oops")
        elif "list-type" in query:
            self.reply(place, 200, self.page(place, query).encode())
        elif place in self.server.objects:
            data = self.server.objects[place][0]
            start, end = map(int, self.headers.get("Range", f"bytes=0-{len(data) - 1}")[6:].split("-"))
            self.server.fetched.append((place, start))
            self.reply((place, start), 206, data[start : end + 1])
        else:
            self.reply(place, 404, b"<Error><Code>NoSuchKey</Code></Error>")

    def do_HEAD(self):
        self.send_response(404)
        self.end_headers()

    def page(self, bucket, query):
        prefix, entries = query.get("prefix", ""), {}
        self.server.listed.append(prefix)
        for place, (data, modified_s) in self.server.objects.items():
            if place.startswith(f"{bucket}/{prefix}"):
                name, slash, _ = place.removeprefix(f"{bucket}/{prefix}").partition("/")
                key, time = prefix + name + slash, datetime.fromtimestamp(modified_s, UTC).isoformat()
                entries[key] = (
                    f"<CommonPrefixes><Prefix>{quote(key)}</Prefix></CommonPrefixes>"
                    if slash
                    else f"<Contents><Key>{quote(key)}</Key><Size>{len(data)}</Size>"
                    f"<LastModified>{time}</LastModified></Contents>"
                )
        start = int(query.get("continuation-token", 0))
        keys, end = sorted(entries), start + KEYS_PER_PAGE
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{end}</NextContinuationToken>"
        return (
            f"<ListBucketResult><EncodingType>url</EncodingType><KeyCount>{len(keys[start:end])}</KeyCount>"
            f"{more if keys[end:] else ''}{''.join(map(entries.get, keys[start:end]))}</ListBucketResult>"
        )

    def reply(self, what, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.server.drops(what, self.path):
            self.wfile.write(body[: len(body) // 2])
            self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.fetched, self.listed, self.signed = {}, [], [], set()
        self.drops = lambda what, request: False
        self.fails = lambda request: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def put(self, place, data, modified_s=1_700_000_000):
        self.objects[place] = data, modified_s

    def put_folder(self, place, folder):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{place}/{path.relative_to(folder)}", path.read_bytes())

    def delete(self, place):
        self.objects = {key: value for key, value in self.objects.items() if not key.startswith(place)}
