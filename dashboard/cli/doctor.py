"""`pilothouse doctor`: checks each thing that Pilothouse needs, and says how to mend it."""

import asyncio
import re
import shutil

import django
from django.db import DatabaseError, connection

from agentcore.browser.chromium.pool import BrowserPool
from agentcore.errors import ActionError
from dashboard.backends.postgres import most_connections
from dashboard.cli import checks, lost_settings, process
from dashboard.config import load_config

_LOW_DISK_BYTES = 500 * 1024 * 1024


def _report(subject: str, problem: str, fine: str) -> bool:
    print(f"{'FAIL' if problem else 'ok  '} {subject}: {problem or fine}", flush=True)
    return not problem


def _check_settings() -> bool:
    findings = lost_settings.find()
    for finding in findings:
        print(f"{'FAIL' if finding.is_certain else 'note'} Settings: {finding.text}", flush=True)
    load_config()  # exits if a value is bad
    if not findings:
        _report("Settings", "", "every name is known, and every value is valid.")
    return not any(finding.is_certain for finding in findings)


def _database_problem() -> tuple[str, bool]:
    """The problem if there is one, and whether the tables can be read."""
    folder, clustered = load_config().folder, load_config().clustered
    if not clustered and (problem := checks.sqlite_problem()):
        return problem, False
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 'ok'" if clustered else "PRAGMA quick_check")
            (verdict,) = cursor.fetchone()
        behind = not process.is_migrated()
    except DatabaseError as error:
        verdict, behind = str(error), False
    if verdict != "ok":
        remedy = f"Restore {folder} from a backup, or move it away to start afresh."
        return f"{verdict}. {'Check DATABASE_URL.' if clustered else remedy}", False
    if shutil.disk_usage(folder).free < _LOW_DISK_BYTES:
        return f"The disk is nearly full. Free some space, for instance in {folder / 'pictures'}.", not behind
    return "", not behind


def _check_storage(*, readable: bool) -> bool:
    if load_config().clustered and not (load_config().storage or readable):
        return True  # the files' table is not there yet, as the database's line says
    problem = checks.storage_problem()
    fine = f"a file was stored in {checks.storage_place()}, read and deleted."
    return _report("File storage", problem.text if problem else "", fine)


def _note_connections(servers: int, workers: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('max_connections'), current_setting('superuser_reserved_connections')")
        limit, reserved = map(int, cursor.fetchone())
    if (most := most_connections(servers, workers)) > limit - reserved:
        room = f"The servers and workers may open {most}, and PostgreSQL allows {limit - reserved}."
        print(f"note Connections: {room} Raise its max_connections.", flush=True)


def _check_cluster(redis_url: str, *, readable: bool) -> list[bool]:
    from dashboard.services.queue import nodes

    problem = checks.redis_problem(redis_url)
    workers = nodes.capacities() if readable else {}
    if readable:
        _note_connections(nodes.alive().filter(role="server").count(), len(workers))
    none = "" if workers else "None is running, so sessions would wait. Start one with `pilothouse worker`."
    return [
        _report("Redis", problem and f"{problem} Check REDIS_URL.", "answers."),
        _report("Workers", none, f"{len(workers)} running, with room for {sum(workers.values())} sessions."),
    ]


def _check_audit_record(kept_head: str) -> bool:
    from django.contrib.auth.models import User

    from dashboard.services.records import audit_check

    if kept_head and not re.fullmatch(r"(\d+:)?[0-9a-f]{64}", kept_head):
        return _report("Audit record", "--audit-head takes a head as doctor prints it, or a hash from an export.", "")
    found, config = audit_check.verify(kept_head), load_config()
    more = f" There are {found.problems:,} faults in all." if found.problems > 1 else ""
    count = f"{found.entries:,} {'entry' if found.entries == 1 else 'entries'}"
    is_whole = _report("Audit record", found.problem + more, f"{count}, chained since {found.began} UTC and whole.")
    if is_whole and found.head:
        print(f"       Its head is {found.head}")
        if User.objects.count() > 1:  # somebody who works alone needs no advice on it
            print("       Keep that elsewhere. Only `doctor --audit-head HEAD` shows that an older copy was put back.")
    if config.clustered and not config.secret_key:
        print("       Its key is in the database, so whoever can edit that can forge it. Set BROWSER_AGENT_SECRET_KEY.")
    return is_whole


async def _check_browser() -> bool:
    pool = BrowserPool(load_config())
    try:
        return _report("Browser", "", f"Chromium {(await pool.get()).browser.version} starts.")
    except ActionError as error:
        hint = " Check BROWSER_AGENT_BROWSER_PATH, _CDP_URL and _BROWSER_MODE, which needs a screen if not headless."
        return _report("Browser", str(error) + ("" if "BROWSER_PATH" in str(error) else hint), "")
    finally:
        await pool.close()


def doctor(audit_head: str = "") -> int:
    passed = [_check_settings()]
    if not (load_config().clustered or checks.sqlite_version()):  # then Django cannot load the models
        _report("Database", checks.sqlite_problem(), "")
        return 1
    django.setup()
    from dashboard.services.records import audit_check
    from dashboard.services.setup import model_check, model_choice, prices

    problem, readable = _database_problem()
    state = "is sound" if readable else "will be set up or migrated by `pilothouse serve`"
    config = load_config()
    database = "PostgreSQL" if config.clustered else f"SQLite {checks.sqlite_version()} in {config.folder}"
    passed += [_report("Database", problem, f"{database} {state}."), _check_storage(readable=readable)]
    if readable or (not problem and audit_check.was_begun()):
        passed.append(_check_audit_record(audit_head.strip()))
    elif audit_head:
        passed.append(_report("Audit record", "It cannot be read, so it does not have the head that you kept.", ""))
    if config.redis_url:
        passed += _check_cluster(config.redis_url, readable=readable)
    passed.append(asyncio.run(_check_browser()))
    if choice := model_choice.current() if readable else model_choice.from_environment():
        for trial in asyncio.run(model_check.check_models(choice, prices.table() if readable else {})):
            passed.append(_report(trial.role, trial.problem, f"gave a usable reply in {trial.milliseconds} ms."))
            for fact in trial.facts:
                print(f"       {fact}", flush=True)
    else:
        passed.append(_report("Model", model_choice.NO_MODEL, ""))
    return 0 if all(passed) else 1
