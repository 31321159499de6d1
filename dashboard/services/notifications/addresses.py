"""Checks Apprise addresses and sends to them, each time in a child process: see apprise_child.py."""

import asyncio
import contextlib
import json
import re
import sys
from asyncio.subprocess import DEVNULL, PIPE
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agentcore.browser.chromium.environment import PROXIES, PYTHON, inherited
from dashboard.lib.errors import Refused
from dashboard.services.notifications.notices import Notice
from dashboard.services.notifications.outbox import CHANNEL_SECONDS, Outcome

_CHILD = Path(__file__).with_name("apprise_child.py")
_INHERITED = ("HOME", "LANG", "TZ", "PYTHONPATH", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
_SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Service:
    """What may be shown of an address. `host` is empty if the address names no server."""

    name: str
    host: str
    port: int


async def _run_child(address: str, *, confined: bool, **job: Any) -> dict[str, Any]:
    """The address goes by standard input, since any user of the machine can read a command line."""
    env = inherited(*PYTHON, *PROXIES, "NETRC")
    if confined:
        env = {name: value for name, value in env.items() if name in _INHERITED}
    pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
    child = await asyncio.create_subprocess_exec(sys.executable, "-P", _CHILD, env=env, **pipes)
    job |= {"address": address, "confined": confined, "seconds": CHANNEL_SECONDS + 1}
    try:
        output, _ = await child.communicate(json.dumps(job).encode())
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.wait()
    if not output:
        return {"problem": f"Apprise ended with status {child.returncode}, and gave no answer."}
    answer: dict[str, Any] = json.loads(output)
    return answer | {"problem": _without_secrets(answer["problem"], address, answer.get("host", ""))}


def _without_secrets(text: str, address: str, host: str) -> str:
    """Apprise's messages may quote any part of the address."""
    rest = address.partition("://")[2]
    parts = {part for form in (rest, unquote(rest)) for part in re.split(r"[/:@?&=#,\s]", form)} - {host}
    for part in sorted(parts, key=len, reverse=True):
        if len(part) >= _SHORTEST_SECRET:
            text = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", "…", text)
    return text


async def describe(address: str, *, confined: bool) -> Service:
    """Read an address without sending anything. Refuse one that cannot be used."""
    answer = await _run_child(address, confined=confined)
    if answer["problem"]:
        raise Refused(400, answer["problem"])
    return Service(answer["name"], answer["host"], answer["port"])


async def send(address: str, notice: Notice, egress_port: int | None) -> Outcome:
    """Send a notice. With an egress listener's port, the child is confined and that is its only way out."""
    message = {"title": notice.title, "text": notice.text, "link": notice.link}
    answer = await _run_child(address, confined=egress_port is not None, egress_port=egress_port, message=message)
    return Outcome(answer["problem"], delivered=not answer["problem"])
