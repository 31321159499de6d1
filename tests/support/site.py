"""A loopback site that serves the pages it is given, and keeps every request that it receives."""

import base64
import hashlib
import mimetypes
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Received:
    method: str
    path: str
    body: bytes
    headers: dict


@dataclass
class Answer:
    body: str | bytes | Iterable[bytes] = "ok"  # parts are sent as they come, and need a Content-Length
    status: int = 200
    headers: dict | None = None


def redirect(to, status=302):
    return Answer("", status, {"Location": to})


class Site(ThreadingHTTPServer):
    """`/slow?ms=N` answers late, `/hang` only when `release` is set, and `/socket` is a WebSocket."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self.server_port}"
        self.other_url = f"{scheme}://localhost:{self.server_port}"  # the same server as another site
        self.pages = {}
        self.otherwise = "ok"
        self.on_message = lambda message: ["ok"]  # gives the answers, or None to close the socket
        self.requests = []
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def page(self, html, path="/page"):
        html = html.replace("$OTHER", self.other_url).replace("$SITE", self.url)
        self.pages[path] = (
            f'<!doctype html><meta charset="utf-8"><title>Page</title><link rel="icon" href="data:,">{html}'
        )
        return self.url + path

    @property
    def writes(self):
        return [each for each in self.requests if each.method not in ("GET", "HEAD", "OPTIONS")]

    @property
    def effects(self):
        """Whatever reached /effect, by any method but a preflight."""
        return [each for each in self.requests if "/effect" in each.path and each.method != "OPTIONS"]

    def __exit__(self, *error):
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Browsers drop connections when they navigate away."""


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        if self.headers.get("Upgrade") == "websocket":
            return self.keep_socket_messages()
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Received(self.command, self.path, body, dict(self.headers))
        self.server.requests.append(request)
        url = urlsplit(self.path)
        if url.path in ("/slow", "/hang"):
            self.server.release.wait(int(parse_qs(url.query).get("ms", [120_000])[0]) / 1000)
        answer = self.server.pages.get(url.path, self.server.otherwise)
        answer = answer(request) if callable(answer) else answer
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        parts = [content] if isinstance(content, bytes) else content
        headers = {
            "Content-Type": mimetypes.guess_type(url.path)[0] or "text/html",
            "Content-Length": len(content) if isinstance(content, bytes) else None,
            "Access-Control-Allow-Origin": "*",
            "Access-Control-Allow-Headers": "*",
            "Access-Control-Allow-Methods": "*",
        }
        self.send_response(answer.status)
        for name, value in (headers | (answer.headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.writelines(parts)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = respond

    def keep_socket_messages(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.server.requests.append(Received("GET", self.path, b"", dict(self.headers)))
        head = f"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {accept}\r\n\r\n"
        self.wfile.write(head.encode())
        while len(frame := self.rfile.read(6)) == 6 and frame[0] & 0x0F != 8:  # short frames only
            masked = self.rfile.read(frame[1] & 0x7F)
            message = bytes(byte ^ frame[2 + index % 4] for index, byte in enumerate(masked))
            self.server.requests.append(Received("WEBSOCKET", self.path, message, {}))
            if (answers := self.server.on_message(message)) is None:
                return
            self.wfile.writelines(bytes([0x81, len(each)]) + each.encode() for each in answers)

    def log_message(self, *args):
        pass
