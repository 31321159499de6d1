"""The HTTP client of `pilothouse exec` and `pilothouse run`."""

import json
import shlex
import sys
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import quote

from dashboard.access import terminal_token
from dashboard.config import load_config

_TIMED_OUT = 124  # as timeout(1) reports it; an exit status cannot be -1


def server_url() -> str:
    """Where the server of this data folder last listened."""
    config = load_config()
    note = config.folder / "server.url"
    return note.read_text().strip() if note.is_file() else config.local_url


class Client:
    def __init__(self, url: str | None) -> None:
        token = load_config().api_token
        if url and not token:
            sys.exit("With --url, set BROWSER_AGENT_API_TOKEN to that server's token.")
        self.url = (url or server_url()).rstrip("/")
        self.headers = {"Authorization": f"Bearer {token if url else terminal_token()}"}

    def post(self, path: str, body: dict[str, Any]) -> tuple[int, Any]:
        headers = self.headers | {"Content-Type": "application/json"}
        try:
            request = urllib.request.Request(self.url + path, json.dumps(body).encode(), headers)
            # Proxy variables are meant for the browser's traffic, and the token should not pass through one.
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            is_ours = error.headers.get_content_type() == "application/json"
            return error.code, json.load(error) if is_ours else {"detail": error.reason}
        except (OSError, ValueError) as error:
            sys.exit(self.explain_silence(getattr(error, "reason", error)))

    def explain_silence(self, cause: object) -> str:
        return f"No server answers at {self.url} ({cause}). Start one with `pilothouse serve`."


def run_command(client: Client, words: list[str], sandbox: str | None, seconds: float) -> int:
    path = f"/v1/sandboxes/{quote(sandbox, safe='')}/browser/exec" if sandbox else "/exec"
    status, reply = client.post(path, {"cmd": words[0] if len(words) == 1 else shlex.join(words), "timeout": seconds})
    if status != 200:
        sys.exit(f"The server answered {status}: {reply.get('detail')}")
    for text, stream in ((reply["stdout"], sys.stdout), (reply["stderr"], sys.stderr)):
        if text:
            print(text, file=stream)
    return _TIMED_OUT if reply["exit_code"] == -1 else int(reply["exit_code"])
