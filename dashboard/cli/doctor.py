"""`pilothouse doctor`: checks the database, the audit record, the browser and the model, and says how to mend each."""

import asyncio
import re
import shutil

import django
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from agentcore.browser.chromium.pool import BrowserPool
from agentcore.errors import ActionError
from dashboard.cli import process
from dashboard.config import load_config

_LOW_DISK_BYTES = 500 * 1024 * 1024


def _report(subject: str, problem: str, fine: str) -> bool:
    print(f"{'FAIL' if problem else 'ok  '} {subject}: {problem or fine}", flush=True)
    return not problem


def _database_problem() -> tuple[str, bool]:
    """The problem if there is one, and whether the tables can be read."""
    folder, clustered = load_config().folder, load_config().clustered
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 'ok'" if clustered else "PRAGMA quick_check")
            (verdict,) = cursor.fetchone()
        migrations = MigrationExecutor(connection)
        behind = migrations.migration_plan(migrations.loader.graph.leaf_nodes())
    except DatabaseError as error:
        verdict, behind = str(error), []
    if verdict != "ok":
        remedy = f"Restore {folder} from a backup, or move it away to start afresh."
        return f"{verdict}. {'Check DATABASE_URL.' if clustered else remedy}", False
    if shutil.disk_usage(folder).free < _LOW_DISK_BYTES:
        return f"The disk is nearly full. Free some space, for instance in {folder / 'pictures'}.", not behind
    return "", not behind


def _check_cluster(redis_url: str, *, readable: bool) -> list[bool]:
    from dashboard.services.queue import nodes

    problem = process.redis_problem(redis_url)
    workers = nodes.capacities() if readable else {}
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
    django.setup()
    from dashboard.services.records import audit_check
    from dashboard.services.setup import model_check, model_choice, prices

    problem, readable = _database_problem()
    state = "is sound" if readable else "will be set up or migrated by `pilothouse serve`"
    config = load_config()
    passed = [_report("Database", problem, f"{'PostgreSQL' if config.clustered else config.folder} {state}.")]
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
