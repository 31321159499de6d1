"""A loopback Chat Completions server that plays a script."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    code: str | None = None


@dataclass
class Slow:
    """Streams the reply up to `after`, and the rest once `go_on` is set."""

    reply: object
    after: str = ""
    reached: threading.Event = field(default_factory=threading.Event)
    go_on: threading.Event = field(default_factory=threading.Event)


@dataclass
class Chunks:
    """Raw deltas, for what a plain text cannot say."""

    deltas: list
    finish: str = "stop"


@dataclass
class Raw:
    """An answer byte for byte. A body that is not text is sent as JSON."""

    status: int
    body: object
    content_type: str = "application/json"


class KeepAlive:
    """Sends comments and empty chunks until the client hangs up."""


def text_of(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class ModelServer(ThreadingHTTPServer):
    """An entry of `script` is a text, a function of the prompt's text, or one of the classes above."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.keys = [], [], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def play(self, *script):
        self.script, self.requests, self.keys = list(script), [], []

    @property
    def last_prompt(self):
        return text_of(self.requests[-1])

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A run that is stopped hangs up in mid-reply."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.last_path = self.path
        self.server.keys.append(self.headers["Authorization"])
        entry = self.server.script.pop(0) if self.server.script else Failure(400, "the script has no further reply")
        slow = entry if isinstance(entry, Slow) else None
        reply = slow.reply if slow else entry
        reply = reply(text_of(request)) if callable(reply) else reply
        if isinstance(reply, Failure):
            self.begin(reply.status, "application/json")
            self.wfile.write(json.dumps({"error": {"message": reply.message, "code": reply.code}}).encode())
            return
        if isinstance(reply, Raw):
            self.begin(reply.status, reply.content_type)
            self.wfile.write((reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode())
            return
        self.begin(200, "text/event-stream")
        while isinstance(reply, KeepAlive):
            self.wfile.write(b": still here\n\n")
            self.send_delta({"content": " "})
            time.sleep(0.02)
        if slow:
            cut = reply.index(slow.after) + len(slow.after)
            self.send_delta({"content": reply[:cut]})
            slow.reached.set()
            slow.go_on.wait(120)
            reply = reply[cut:]
        chunks = reply if isinstance(reply, Chunks) else Chunks([{"content": reply}])
        for delta in chunks.deltas:
            self.send_delta(delta)
        self.send_delta({}, chunks.finish)
        usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
        self.wfile.write(f"data: {json.dumps({'choices': [], 'usage': usage})}\n\ndata: [DONE]\n\n".encode())

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        if status == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()

    def send_delta(self, delta, finish=None):
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *args):
        pass
