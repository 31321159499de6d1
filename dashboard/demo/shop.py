"""The demo's shop, on a loopback port of its own. It keeps its orders in memory."""

import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from django.template.loader import render_to_string

_LAMPS = {
    "harbour": {"name": "Harbour lamp", "material": "Brass", "price": 48},
    "beacon": {"name": "Beacon lamp", "material": "Enamel", "price": 36},
    "galley": {"name": "Galley lamp", "material": "Copper", "price": 62},
}
_LARGEST_ORDER = 10_000


class Shop:
    def __init__(self) -> None:
        self._orders: list[dict[str, str]] = []
        self._server: ThreadingHTTPServer | None = None

    def open(self) -> str:
        """Start the shop if it is not running, and return its address."""
        if self._server is None:
            self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self._orders))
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
