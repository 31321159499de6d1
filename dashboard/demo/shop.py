"""The demo's shop, on a loopback port of its own. It keeps its orders in memory."""

import contextlib
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from django.conf import settings
from django.template.loader import render_to_string

from dashboard import keys

_LAMPS = {
    "harbour": {"name": "Harbour lamp", "material": "Brass", "price": 48},
    "beacon": {"name": "Beacon lamp", "material": "Enamel", "price": 36},
    "galley": {"name": "Galley lamp", "material": "Copper", "price": 62},
}
_LARGEST_ORDER = 10_000
_PORTS = range(10_000, 20_000)  # below those that systems hand out by themselves
_PORTS_TRIED = 5


class _Server(ThreadingHTTPServer):
    allow_reuse_port = hasattr(socket, "SO_REUSEPORT")  # a cluster's workers may share a machine


def _listen(orders: list[dict[str, str]]) -> _Server:
    """Listen on the port that follows from the installation's key, or on the next if another program has that one.

    An allowance names the shop by its address, which therefore has to outlast a restart and hold on every worker.
    """
    handler, first = partial(_Handler, orders), int(keys.derived(str(settings.SECRET_KEY), "demo shop"), 16)
    for number in range(first, first + _PORTS_TRIED):
        with contextlib.suppress(OSError):
            return _Server(("127.0.0.1", _PORTS[number % len(_PORTS)]), handler)
    return _Server(("127.0.0.1", 0), handler)


class Shop:
    def __init__(self) -> None:
        self._orders: list[dict[str, str]] = []
        self._server: ThreadingHTTPServer | None = None

    def open(self) -> str:
        """Start the shop if it is not running, and return its address."""
        if self._server is None:
            self._server = _listen(self._orders)
            threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{self._server.server_port}/"

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, orders: list[dict[str, str]], *args: object) -> None:
        self._orders = orders
        super().__init__(*args)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        match self.path.strip("/").split("/"):
            case [""]:
                self._page(200, page="lamps", lamps=_LAMPS)
            case ["lamps", key] if key in _LAMPS:
                self._page(200, page="lamp", key=key, lamp=_LAMPS[key])
            case ["orders"]:
                self._page(200, page="orders", orders=self._orders)
            case _:
                self._page(404, page="missing")

    def do_POST(self) -> None:
        length = min(int(self.headers.get("Content-Length") or 0), _LARGEST_ORDER)
        self._orders.append(dict(parse_qsl(self.rfile.read(length).decode(errors="replace"))))
        self._page(200, page="thanks", order=self._orders[-1], number=1000 + len(self._orders))

    def _page(self, status: int, **context: object) -> None:
        body = render_to_string("demo/shop.html", context).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
