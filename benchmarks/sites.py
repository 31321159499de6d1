"""The pages that are measured, served on loopback."""

import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.startswith("/slow?ms="):
            time.sleep(int(self.path.partition("=")[2]) / 1000)
            self.send_response(204)
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_: object) -> None:
        pass


def serve(folder: Path) -> str:
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def python_docs() -> str:
    """Real pages of every size, from Debian's python3.11-doc."""
    files = subprocess.run(["dpkg", "-L", "python3.11-doc"], capture_output=True, text=True, check=True).stdout
    return serve(Path(next(file for file in files.split() if file.endswith("/genindex-all.html"))).parent)
