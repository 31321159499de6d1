"""Installs Playwright's own browser on this machine, and keeps its progress where every server can read it."""

import contextlib
import os
import queue
import re
import signal
import subprocess
import sys
import threading
from datetime import timedelta
from time import monotonic
from typing import IO, Any

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from agentcore.browser.chromium.environment import PLAYWRIGHT, PROXIES, PYTHON, inherited
from agentcore.text import clean, shorten
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import BrowserSettings

STALL_SECONDS = 120.0  # Playwright reports each tenth of a download
_COMMAND = [sys.executable, "-m", "playwright", "install", "chromium", "--no-shell"]
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def is_under_way(row: BrowserSettings) -> bool:
    return bool(row.installing_until and row.installing_until > timezone.now())


def start(who: Principal) -> threading.Thread:
    who.require("admin")
    BrowserSettings.objects.get_or_create(pk=1)
    free = BrowserSettings.objects.filter(Q(installing_until=None) | Q(installing_until__lt=timezone.now()))
    if not free.update(**_progress(0), install_problem=""):
        raise Refused(409, "The browser is being installed already.")
    (thread := threading.Thread(target=_install, daemon=True)).start()
    return thread


def _progress(percent: int) -> dict[str, Any]:
    return {"install_percent": percent, "installing_until": timezone.now() + timedelta(seconds=STALL_SECONDS + 10)}


def _install() -> None:
    problem = "The installation failed inside Pilothouse. The server's log has the details."
    try:
        options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
        options["env"] = inherited(*PYTHON, *PLAYWRIGHT, *PROXIES)
        with subprocess.Popen(_COMMAND, text=True, errors="replace", **options) as process:
            try:
                problem = _follow(process)
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
    finally:
        BrowserSettings.objects.update(installing_until=None, install_problem=problem)
        connection.close()


def _follow(process: subprocess.Popen[str]) -> str:
    """Store the installer's progress until it ends or stalls. Return what went wrong, if anything."""
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_read, args=[process.stdout, lines], daemon=True).start()
    deadline, percent, first_error = monotonic() + STALL_SECONDS, -1, ""
    try:
        while (line := lines.get(timeout=max(0, deadline - monotonic()))) is not None:
            if (found := re.search(r"(\d+)% of", line)) and int(found[1]) != percent:
                deadline, percent = monotonic() + STALL_SECONDS, int(found[1])
                BrowserSettings.objects.update(**_progress(percent))
            elif "Error" in line:
                first_error = first_error or shorten(clean(_COLOURS.sub("", line)).strip(), 300)
    except queue.Empty:
        return f"The download made no progress for {STALL_SECONDS:g} seconds. Check this machine's connection or proxy."
    return f"The download failed. {first_error}" if process.wait() else ""


def _read(output: IO[str], lines: "queue.SimpleQueue[str | None]") -> None:
    with contextlib.suppress(ValueError):  # closed after a stall
        for line in output:
            lines.put(line)
    lines.put(None)
