"""A mock of an OpenAI-compatible server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "a-secret-key"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.seen.append((self.headers["Authorization"], body))
            status = server.script.pop(0) if server.script else 200
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        time.sleep(1.0 if status == "hang" else 0.05)
        with server.lock:
            server.busy -= 1
        if status == "hang":
            return
        echo = body["messages"][0]["content"][-1]["text"]
        reply = {"choices": [{"message": {"content": f" {echo} "}, "finish_reason": "stop"}]}
        if body.get("logprobs"):
            offers = [
                {"token": token, "logprob": -place} for place, token in enumerate(("The", "Z", " y", "x"))
            ]
            reply["choices"][0]["logprobs"] = {"content": [offers[0] | {"top_logprobs": offers}]}
        if status != 200:
            reply = {"error": f"refused {self.headers['Authorization']}"}
        data = json.dumps(reply).encode()
        if body.get("stream") and status == 200:
            words = [message["role"] for message in body["messages"]]
            chunks = [json.dumps({"choices": [{"delta": {"content": word}}]}) for word in words]
            data = "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"]).encode()
        self.send_response(200 if status == "nonsense" else status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.lock, mock.seen, mock.script, mock.busy, mock.most_busy = threading.Lock(), [], [], 0, 0
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        yield mock
        mock.shutdown()
