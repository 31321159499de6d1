"""How History, a trace and Fleet slow down as the database grows tenfold.

Usage: python -m benchmarks.history [--sessions 100000] [--database-url URL]

It fills a database of its own with generated sessions of ten steps each, and times whole requests through Django.
"""

import argparse
import hashlib
import json
import os
import random
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate
from statistics import median
from time import perf_counter
from typing import Any

STEPS = 10
RUNS = 15
LIMIT = 2
_PRIVATE_PROFILE = 10**9  # of one session in four. The operator does not see those
_BATCH = 500
_VALUES_A_STATEMENT = 30_000
_START = datetime(2025, 1, 1, tzinfo=UTC)
_APART = timedelta(minutes=5)
_WORDS = [hashlib.sha256(bytes([number % 256, number // 256])).hexdigest()[:8] for number in range(20_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def _id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:20]


def _insert(model: Any, rows: list[dict[str, Any]]) -> None:
    """Plain values, since the ORM would take longer to build a million rows than the database to store them."""
    from django.db import connection

    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0] or not field.primary_key]
    defaults = {field.attname: field.get_db_prep_save(field.get_default(), connection) for field in fields}
    columns, one = ", ".join(f'"{field.column}"' for field in fields), f"({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        for at in range(0, len(rows), size := _VALUES_A_STATEMENT // len(fields)):
            some = rows[at : at + size]
            values = [value for row in some for value in (defaults | row).values()]
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({columns}) VALUES {', '.join([one] * len(some))}", values
            )


def _session(number: int, blank_step: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Its rows, each with the name of its model."""
    from django.db import connection

    from dashboard.services.records import words

    chance, key = random.Random(number), _id(number)
    at = connection.ops.adapt_datetimefield_value(_START + number * _APART)
    task = " ".join(["order", *chance.choices(_WORDS, cum_weights=_ZIPF, k=6), f"n{number}x"])
    url, state = f"https://shop{chance.randrange(50)}.example/orders", "failed" if number % 20 == 0 else "completed"
    about = {"title": task, "url": url, "state": state, "started_by": f"person{number % 25}", "step_count": STEPS}
    about["source_profile"] = _PRIVATE_PROFILE if number % 4 == 0 else None
    yield "Profile", {"key": f"session:{key}", "label": "this session only", "updated_at": at}
    yield "Session", {"id": key, "policy": "guarded", "created_at": at, "updated_at": at, **about}
    for step in range(1, STEPS + 1):
        data = blank_step | {"step": step, "summary": f'Click button "{chance.choice(_WORDS)}"', "url": url}
        event = {"id": number * STEPS + step, "session_id": key, "seq": step, "type": "step", "at": at}
        yield "Event", event | {"data": json.dumps(data)}
        yield "Step", {"session_id": key, "number": step, "event_id": event["id"]}
    had = [words.had_term(what) for what, one_in in (("approval", 3), ("injection", 150)) if number % one_in == 0]
    for term in {*words.words_in(task), *words.terms_of("step", blank_step | {"url": url}), *had}:
        yield "Term", {"session_id": key, "term": term.encode()}


def fill(start: int, end: int) -> None:
    from django.apps import apps
    from django.db import connection, transaction

    from agentcore.events import Step

    blank_step = Step(step=0, source="agent", thought="The form is ready.", result="Clicked.").model_dump(
        exclude={"type"}
    )
    for first in range(start, end, _BATCH):
        rows: dict[str, list[dict[str, Any]]] = {}
        for number in range(first, min(end, first + _BATCH)):
            for name, row in _session(number, blank_step):
                rows.setdefault(name, []).append(row)
        with transaction.atomic():
            for name, of_one_model in rows.items():
                _insert(apps.get_model("dashboard", name), of_one_model)
    lately = apps.get_model("dashboard", "Session").objects.filter(created_at__gte=_START + end * 0.9 * _APART)
    lately.update(updated_at=datetime.now(UTC) - timedelta(hours=1))
    lately.filter(created_at__gte=_START + (end - 20) * _APART).update(state="waiting")
    with connection.cursor() as cursor:  # what each database does by itself in time
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "PRAGMA wal_checkpoint(TRUNCATE)")


def measure(admin: Any, operator: Any, sessions: int, smallest: int) -> dict[str, float]:
    """Each search finds as much at either size, so that the pages are alike."""
    from dashboard.services.notifications import attention

    middle, day = _START + sessions // 2 * _APART, (_START + smallest // 2 * _APART).date()
    pages = {
        "History": "/history",
        "A page half-way down": f"/history?cursor={int(middle.timestamp() * 1e6)}-z",
        "A word in every session": "/history?q=order",
        "A word in one of 100": f"/history?q={_WORDS[50]}",
        "A word in one session": "/history?q=n7x",
        "A word in none": "/history?q=nowhere",
        "A site": "/history?site=shop7.example",
        "A state and a person": "/history?state=failed&person=person0",
        "An injection warning": "/history?had=injection",
        "A day, a word and an approval": f"/history?since={day}&until={day}&q=order&had=approval",
        "A trace": f"/sessions/{_id(sessions // 2)}/trace",
        "A step of it": f"/sessions/{_id(sessions // 2)}/trace/7",
    }

    def get(client: Any, path: str) -> None:
        if (status := client.get(path, headers={"Host": "localhost"}).status_code) != 200:
            raise SystemExit(f"{path} answered {status}")

    def once(work: Callable[[], object]) -> float:
        started = perf_counter()
        work()
        return (perf_counter() - started) * 1000

    works: dict[str, Callable[[], object]] = {name: partial(get, admin, path) for name, path in pages.items()}
    for name, path in (("Fleet", "/"), ("Fleet's refresh", "/tiles")):
        works[name] = partial(get, admin, path)
        works[f"{name}, with private sessions hidden"] = partial(get, operator, path)
    works["The header's counts"] = attention.parts
    return {name: median([once(work) for _ in range(RUNS + 1)][1:]) for name, work in works.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=100_000)
    parser.add_argument("--database-url", help="an empty PostgreSQL database; by default SQLite in a temporary folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            BROWSER_AGENT_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="dashboard.settings", DATABASE_URL="", REDIS_URL=""
        )
        small, large = _compare(options.sessions, options.database_url)
    print(f"| Page | {options.sessions // 10:,} sessions, ms | {options.sessions:,}, ms | Ratio |\n|---|--:|--:|--:|")
    for name, before in small.items():
        print(f"| {name} | {before:.1f} | {large[name]:.1f} | {large[name] / before:.2f} |")
    raise SystemExit(any(large[name] > LIMIT * before for name, before in small.items()))


def _compare(sessions: int, database_url: str | None) -> tuple[dict[str, float], dict[str, float]]:
    import django
    from django.conf import settings

    if database_url:
        from psycopg.conninfo import conninfo_to_dict

        parts = conninfo_to_dict(database_url)
        settings.DATABASES["default"] = {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": parts.pop("dbname"),
            "OPTIONS": parts,
        }
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from dashboard.models import Session
    from dashboard.models.privacy import Audience
    from dashboard.services.team import people

    call_command("migrate", verbosity=0)
    if Session.objects.exists():
        raise SystemExit("That database has sessions in it. Give an empty one.")
    (admin := Client()).force_login(user := User.objects.create_superuser("benchmark"))
    Audience.objects.create(profile_id=_PRIVATE_PROFILE, keys=f" user-{user.pk} ")
    people.assign(user := User.objects.create_user("operator"), "operator")
    (operator := Client()).force_login(user)
    fill(0, tenth := sessions // 10)
    small = measure(admin, operator, tenth, tenth)
    fill(tenth, sessions)
    return small, measure(admin, operator, sessions, tenth)


if __name__ == "__main__":
    main()
