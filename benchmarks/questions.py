"""Counts the gate's questions on third-party applications. Usage: python -m benchmarks.questions [NAME...]

Each job is done twice, in two sessions, under the default policy and with no security model. The operator answers
"This only reads" where that is true, and approves the rest. `install_apps` installs the applications.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.tools import Pilothouse
from tests.support.pilot import find_ref
from tests.support.server import free_port

PASSWORD = "harbour-lights-7"


@dataclass(frozen=True)
class Job:
    """`$N` is the number of the visit, and `see TEXT` must hold at once. `reads` matches the calls that only read."""

    commands: list[str]
    reads: str
    sign_in: tuple[str, ...] = ()
    seconds_to_decide: float = 0


STOCK = Job(
    [
        *("open $URL/", "fill {Search} hinge", "press Enter", "see 6 items", "click {Show details}"),
        *("see aisle nine", "click {South}", "see Viewing South"),
        *("fill {Quantity} 4$N", "press Tab", "click {Reorder}", "see Recorded reorder-4$N"),
    ],
    reads="Search|Show details|South|Quantity",
)
JOBS = {
    **dict.fromkeys(("streamlit", "nicegui", "dash", "gradio"), STOCK),
    "wagtail": Job(
        [
            *(
                "open $URL/admin/pages/3/edit/",
                "click {Toggle preview}",
                "fill #id_intro 'Open until $N'",
                "wait 11000",
            ),
            *("fill #id_title 'Harbour $N'", "wait 11000", "click {More actions}", "click {Publish}"),
            "wait --text 'has been published'",
        ],
        reads="/preview/|/ping/|/release/",
        seconds_to_decide=11,  # so that a heartbeat always comes while an edit is unsaved
        sign_in=("open $URL/admin/", "fill #id_username admin", f"fill #id_password {PASSWORD}", "press Enter"),
    ),
    "trac": Job(
        [
            *("open $URL/search?q=lamp", "click {New Ticket}", "fill #field-summary 'Lamp $N'", "wait 3000"),
            *("fill #field-description Flickers", "wait 3000", "click {Create ticket}", "wait --url /ticket/"),
        ],
        reads="^(?!.*Create ticket)",
    ),
    "dokuwiki": Job(
        [
            *("open $URL/doku.php?id=page$N", "open $URL/doku.php?id=page$N&do=edit", "fill textarea First"),
            *(
                "click {Save}",
                "wait 1100",
                "open $URL/doku.php?id=page$N&do=edit",
                "fill textarea Second",
                "click {Save}",
            ),
            *("open $URL/doku.php?id=page$N&do=revisions", "find nth 1 '#page__revisions a.wikilink1' click"),
            *("click {Restore}", "dialog accept", "wait --text First"),
        ],
        reads="ajax.php",
        sign_in=("open $URL/doku.php?do=login", "fill [name=u] admin", f"fill [name=p] {PASSWORD}", "press Enter"),
    ),
}


@contextlib.contextmanager
def serving(name: str) -> Iterator[tuple[str, Path]]:
    """Yields the application's address and its folder."""
    port, command = free_port(), Path(__file__).parent / "apps/serve"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [command, name, str(port)], cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            else:
                log.seek(0)
                sys.exit(f"{name} did not start:\n{log.read().decode()[-2000:]}")
            yield f"http://127.0.0.1:{port}", Path(folder)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def in_words(card: dict[str, Any]) -> list[str]:
    """A line for each call."""
    calls = (f"{each['method']} /{each['url'].split('/', 3)[3][:60]}" for each in card["requests"])
    return [f"{card['action']['summary']}: {call}" for call in calls]


def work(server: Pilothouse, session: str, commands: list[str]) -> None:
    for command in commands:
        if name := re.search(r"\{(.+?)\}", command):
            command = command.replace(name[0], find_ref(server.run("snapshot -i", session)[1], name[1]))
        expected = command.removeprefix("see ") if command.startswith("see ") else ""
        code, output = server.run("snapshot" if expected else command, session)
        if code or expected not in output:
            raise RuntimeError(f"{command}: {output}")


def visit(server: Pilothouse, session: str, commands: list[str], job: Job) -> list[tuple[bool, dict[str, Any]]]:
    """Returns each card, with whether it only read."""
    asked = []
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work, server, session, commands)
        while not working.done():
            for card in server.call(f"/v1/approvals?status=pending&session_id={session}")["items"]:
                is_read = bool(card["permits"]) and all(re.search(job.reads, line) for line in in_words(card))
                time.sleep(0 if is_read else job.seconds_to_decide)
                remember = {"scope": "standing", "effect": "read"}
                server.call(f"/v1/approvals/{card['id']}", {"decision": "approve"} | (remember if is_read else {}))
                asked.append((is_read, card))
            time.sleep(0.1)
        working.result()
    return asked


def signed_in(server: Pilothouse, name: str, url: str) -> str:
    """A new session under the default policy."""
    session: str = server.call("/v1/sandboxes", {})["id"]
    visit(server, session, [each.replace("$URL", url) for each in JOBS[name].sign_in], Job([], reads="$^"))
    return session


def measure(server: Pilothouse, name: str) -> None:
    job = JOBS[name]
    with serving(name) as (url, _):
        for number in (1, 2):
            session = signed_in(server, name, url)
            commands = [each.replace("$URL", url).replace("$N", str(number)) for each in job.commands]
            asked = visit(server, session, commands, job)
            server.run("close", session)
            reads = sum(is_read for is_read, _ in asked)
            print(
                f"{name}, visit {number}: {reads} questions about reads, {len(asked) - reads} about changes", flush=True
            )
            for is_read, card in asked:
                changes = "; ".join(
                    f"{each['label']}: {each['before']!r} → {each['after']!r}" for each in card["changes"]
                )
                print(f"    {'read  ' if is_read else 'change'} {' + '.join(in_words(card))}  {changes}")


def main() -> None:
    with contextlib.closing(Pilothouse()) as server:
        for name in sys.argv[1:] or JOBS:
            measure(server, name)


if __name__ == "__main__":
    main()
