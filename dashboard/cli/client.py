"""Talks to a running server."""

import json
import shlex
import sys
import urllib.error
import urllib.request
from urllib.parse import quote

from dashboard.access import terminal_token
from dashboard.config import load_config

_TIMED_OUT = 124  # as timeout(1) reports it; an exit status cannot be -1


def server_url() -> str:
    """Where the server of this data folder last listened."""
    config = load_config()
    note = config.folder / "server.url"
    return note.read_text().strip() if note.is_file() else config.local_url


def run_command(words: list[str], url: str | None, sandbox: str | None, seconds: float) -> int:
    token = load_config().api_token
    if url and not token:
        sys.exit("With --url, set BROWSER_AGENT_API_TOKEN to that server's token.")
    url = (url or server_url()).rstrip("/")
    request = urllib.request.Request(
        url + (f"/v1/sandboxes/{quote(sandbox, safe='')}/browser/exec" if sandbox else "/exec"),
        json.dumps({"cmd": words[0] if len(words) == 1 else shlex.join(words), "timeout": seconds}).encode(),
        {"Authorization": f"Bearer {token or terminal_token()}", "Content-Type": "application/json"},
    )
    try:
        # Proxy variables are meant for the browser's traffic, and the token should not pass through one.
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            reply = json.load(response)
    except urllib.error.HTTPError as error:
        is_ours = error.headers.get_content_type() == "application/json"
        sys.exit(f"The server answered {error.code}: {json.load(error).get('detail') if is_ours else error.reason}")
    except OSError as error:
        sys.exit(f"No server answers at {url} ({getattr(error, 'reason', error)}). Start one with `pilothouse serve`.")
    for text, stream in ((reply["stdout"], sys.stdout), (reply["stderr"], sys.stderr)):
        if text:
            print(text, file=stream)
    return _TIMED_OUT if reply["exit_code"] == -1 else int(reply["exit_code"])
