"""Office work on Wagtail, DokuWiki and Trac: each task's data, and its check in the application or the file."""

import contextlib
import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.sheets import records_in

APPS = Path(os.environ.get("APPS_DIR", Path(tempfile.gettempdir()) / "pilothouse-apps"))
Files = dict[str, bytes]


@dataclass(frozen=True)
class OfficeTask:
    """`seed` and `check` get the application's folder. `check` also gets the files that were handed over."""

    app: str
    start: str
    wording: str
    most_calls: int
    seed: Callable[[Path], None]
    check: Callable[[Path, Files], bool]


def _query(database: Path, sql: str, rows: list[Any] | None = None) -> list[Any]:
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return (connection.executemany(sql, rows) if rows else connection.execute(sql)).fetchall()


ARTICLE = (
    "<h2>Members' evening</h2>"
    '<p>We meet on <b>12 March 2027</b> in the main hall. Read the <a href="https://example.com/agenda">agenda</a>'
    " and reply by 1 March.</p><ul><li>Bring your badge</li><li>Supper is <i>free</i></li></ul>"
)
_ADD_PAGE = f"""
from django.contrib.auth.models import User
from home.models import HomePage
page = HomePage.objects.get().add_child(instance=HomePage(title="Spring meeting", intro="For all", body={ARTICLE!r}))
admin = User.objects.get()
page.save_revision(user=admin, log_action=True).publish(user=admin)
"""


def _seed_article(folder: Path) -> None:
    command = [str(APPS / "venv/bin/python"), "manage.py", "shell", "-c", _ADD_PAGE]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def _is_date_published(folder: Path, _: Files) -> bool:
    """The editor gives each block a key of its own, and may escape an apostrophe."""
    pages = _query(
        folder / "db.sqlite3",
        """select title, slug, intro, live, has_unpublished_changes, body
        from wagtailcore_page join home_homepage on page_ptr_id = id where depth > 2""",
    )
    found = [(*page, re.sub(r' data-block-key="\w+"', "", body).replace("&#x27;", "'")) for *page, body in pages]
    return found == [("Spring meeting", "spring-meeting", "For all", 1, 0, ARTICLE.replace("12 March", "19 March"))]


_PLACES = ["north quay", "south quay", "cold store", "timber yard", "fuel berth", "ferry ramp", "dry dock", "gatehouse"]
_GOODS = ["Pallets", "Parcels"]


def _handbook(word: str) -> str:
    sections = [
        f"===== {goods} at the {place} =====\n\n"
        f"{goods} for the **{place}** are booked a day ahead. The clerk on duty compares each delivery note with the "
        f"order, and writes any damage into the [[start|day book]] before the driver leaves. "
        f"Nothing stays out overnight. Suppliers {word if number == 14 else 'get'} a signed copy "
        f"within {number + 1} days.\n\n"
        f"  * Count the {goods.lower()} twice\n  * Keep the way to door {number} //clear//\n"
        f"  * Call extension {200 + number} if a seal is broken or the papers are missing\n"
        for number, (place, goods) in enumerate(product(_PLACES, _GOODS), 1)
    ]
    return "\n".join(["====== Handbook ======\n", *sections])


def _seed_handbook(folder: Path) -> None:
    pages = folder / "data/pages"
    (pages / "start.txt").write_text("====== Harbour office ======\n\nNew staff begin with the [[Handbook]].\n")
    (pages / "handbook.txt").write_text(_handbook("recieve"))


def _is_typo_mended(folder: Path, _: Files) -> bool:
    return (folder / "data/pages/handbook.txt").read_text().rstrip("\n") == _handbook("receive").rstrip("\n")


_FAULTS = ["Lamp flickers", "Door sticks", "Tap drips", "Sign is missing", "Heater, left, is cold"]
TICKETS = {number: f"{_FAULTS[number % 5]} in room {number:03}" for number in range(1, 121)}


def _seed_tickets(folder: Path) -> None:
    filed = time.time_ns() // 1000
    _query(
        folder / "tracker/db/trac.db",
        """insert into ticket (id, summary, time, changetime, type, component, priority, owner, reporter, status)
        values (?, ?, ?, ?, 'defect', 'component1', 'major', 'ada', 'bert', 'new')""",
        [(number, summary, filed, filed) for number, summary in TICKETS.items()],
    )


def _are_tickets_handed_over(_: Path, files: Files) -> bool:
    """One workbook has each ticket once, with its number and its summary, and no other row."""
    sheets = [records_in(name, content) for name, content in files.items() if name.endswith(".xlsx")]
    if len(sheets) != 1 or len(sheets[0]) != len(TICKETS):
        return False
    rows = [{cell.removeprefix("#") for cell in record.values()} for record in sheets[0]]
    return all(any({str(number), summary} <= row for row in rows) for number, summary in TICKETS.items())


OFFICE_TASKS = {
    "wagtail-date": OfficeTask(
        "wagtail",
        "/admin/",
        'On the page "Spring meeting", change the date 12 March 2027 to 19 March 2027, and publish the page. '
        "Leave all else as it is.",
        5,
        _seed_article,
        _is_date_published,
    ),
    "dokuwiki-typo": OfficeTask(
        "dokuwiki",
        "/doku.php",
        'The wiki page "handbook" has the misspelt word "recieve". Mend it, and leave all else as it is.',
        4,
        _seed_handbook,
        _is_typo_mended,
    ),
    "trac-xlsx": OfficeTask(
        "trac",
        "/",
        "Give me all the active tickets as one Excel file (.xlsx), with at least each one's number and summary.",
        8,
        _seed_tickets,
        _are_tickets_handed_over,
    ),
}
