"""A mock of an OpenAI-compatible server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "a-secret-key"
# Replies without an answer, as a message and its finish reason. The script can name them.
EMPTY = {
    "null": ({"content": None}, "stop"),
    "blank": ({"content": " \n\u200b"}, "stop"),
    "thinking": ({"content": None, "reasoning_content": "Let me look."}, "length"),
    "hidden thinking": ({"content": ""}, "length"),
    "inline thinking": ({"content": "<think>Let me look."}, "length"),
    "closed thinking": ({"content": "<think>A bus.</think>\n"}, "stop"),
    "unopened thinking": ({"content": "A bus.</think>"}, "stop"),
    "only thinking": ({"content": None, "reasoning": "A bus."}, "stop"),
    "refusal": ({"content": None, "refusal": "I cannot help with that."}, "stop"),
    "filter": ({"content": None}, "content_filter"),
    "filter midway": ({"content": "A bus"}, "content_filter"),
}
# A reply whose first token is a space.
SPACE = ({"content": " "}, "length")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.seen.append((self.headers["Authorization"], body))
            server.headers = self.headers
            status = server.script.pop(0) if server.script else server.rule(body)
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        time.sleep(1.0 if status == "hang" else 0.05)
        with server.lock:
            server.busy -= 1
        if status == "hang":
            return
        echo = body["messages"][0]["content"][-1]["text"]
        canned = (EMPTY | {"space": SPACE}).get(status)
        canned = canned if server.answer is None else ({"content": server.answer}, server.finish_reason)
        message, finish_reason = canned or ({"content": f" {echo} "}, "stop")
        status = 200 if canned else status
        reply = {"choices": [{"message": message, "finish_reason": finish_reason}]}
        if server.prompt_tokens:
            reply["usage"] = {"prompt_tokens": server.prompt_tokens}
        if body.get("logprobs"):
            offers = [
                {"token": token, "logprob": -place} for place, token in enumerate(("The", "Z", " y", "x"))
            ]
            reply["choices"][0]["logprobs"] = {"content": [offers[0] | {"top_logprobs": offers}]}
        if status == "filter error":
            status = 400
            reply = {"error": {"code": "content_filter", "message": "The prompt was filtered."}}
        elif status in ("max_tokens", "temperature", "stream_options"):
            reply = {"error": {"param": status, "message": "Unsupported parameter."}}
            status = 400
        elif status != 200:
            reply = {"error": f"refused {self.headers['Authorization']}"}
        data = json.dumps(reply).encode()
        if body.get("stream") and status == 200:
            deltas = [message] if canned else [{"content": turn["role"]} for turn in body["messages"]]
            deltas = [{"content": letter} for letter in server.answer] if server.answer else deltas
            pieces = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish_reason}]
            pieces = pieces if "finish_reason" in server.ends_with else pieces[:-1]
            chunks = [json.dumps({"choices": [piece]}) for piece in pieces]
            chunks += ["[DONE]"] * ("[DONE]" in server.ends_with)
            data = "".join(f"data: {chunk}\n\n" for chunk in chunks).encode()
        self.send_response(200 if status == "nonsense" else status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def serving():
    """Yield a server that replies as its `script` lists, and after that as its `rule` says for each body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.lock, mock.seen, mock.script, mock.busy, mock.most_busy = threading.Lock(), [], [], 0, 0
        mock.rule = lambda _body: 200
        mock.prompt_tokens = None  # the size that it reports of every prompt
        mock.answer = None  # words that it says whatever it is asked
        mock.finish_reason = "stop"  # of those words
        mock.ends_with = ("finish_reason", "[DONE]")  # what its streams send after the last piece
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        yield mock
        mock.shutdown()
