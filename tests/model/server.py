"""An OpenAI-compatible server on loopback, which responds from a script."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def respond(status, body, content_type="application/json", **headers):
    data = (body if isinstance(body, str) else json.dumps(body)).encode()

    def send(handler):
        handler.send_response(status)
        handler.send_header("Content-Type", content_type)
        handler.send_header("Content-Length", str(len(data)))
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(data)

    return send


def completion(text, finish="stop", tokens=(70, 30), model="small", **message):
    content = text if text is None or isinstance(text, str) else json.dumps(text)
    message = {"role": "assistant", "content": content, **message}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
        "usage": {
            "prompt_tokens": tokens[0],
            "completion_tokens": tokens[1],
            "total_tokens": sum(tokens),
        },
    }


def says(text, **details):
    return respond(200, completion(text, **details))


def fails(status, message="no", **headers):
    return respond(status, {"error": {"message": message}}, **headers)


def drips(handler):
    """Never idle for long enough to trip a timeout on each read."""
    handler.send_response(200)
    handler.send_header("Content-Type", "application/json")
    handler.send_header("Content-Length", "100000")
    handler.end_headers()
    while not handler.server.stopping.wait(0.02):
        handler.wfile.write(b" ")


def hangs(handler):
    handler.server.stopping.wait(30)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.seen:
            server.requests.append(body)
            server.heads.append((self.path, self.headers))
            server.times.append(time.monotonic())
            send = server.script.pop(0) if len(server.script) > 1 else server.script[0]
            server.seen.notify_all()
        with contextlib.suppress(ConnectionError):
            send(self)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """The last response of `script` is repeated."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.heads, self.times = [], [], [], []
        self.seen, self.stopping = threading.Condition(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def wait_for(self, count):
        with self.seen:
            assert self.seen.wait_for(lambda: len(self.requests) >= count, 30)

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()
