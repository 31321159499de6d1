"""Procrastinate places a cluster's sessions and notices dead workers. A job is one tenancy, and is never retried."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import procrastinate
import psycopg
from django.db import connection
from procrastinate.connector import Notify
from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Status
from procrastinate.manager import JobManager
from psycopg import sql

from dashboard import bus
from dashboard.config import load_config
from dashboard.lib import outages
from dashboard.models import Placement

T = TypeVar("T")
TASK = "tenancy"
_RETRY_SECONDS = 0.5


async def _with_retries(query: Callable[..., T], text: str, arguments: dict[str, Any]) -> T:
    while True:
        try:
            return await bus.db(query, text, **arguments)
        except Exception as error:
            if not outages.explain(error):
                raise
        await asyncio.sleep(_RETRY_SECONDS)


def _with_parsed_args(row: dict[str, Any]) -> dict[str, Any]:
    """Parse a job's arguments, since Django's connections return JSON as text."""
    return row | {"args": json.loads(row["args"])} if row.get("args") else row


class _Connector(DjangoConnector):
    """One failed query would end Procrastinate's loop, and with it the worker's sessions. This waits instead."""

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        await _with_retries(self.execute_query, query, arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return _with_parsed_args(await _with_retries(self.execute_query_one, query, arguments))

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return [_with_parsed_args(row) for row in await _with_retries(self.execute_query_all, query, arguments)]

    async def listen_notify(self, on_notification: Notify, channels: Iterable[str]) -> None:
        options = {name: value for name, value in connection.settings_dict["OPTIONS"].items() if name != "pool"}
        options |= {"dbname": connection.settings_dict["NAME"], "autocommit": True}
        while True:
            with contextlib.suppress(psycopg.OperationalError):
                async with await psycopg.AsyncConnection.connect(**options) as listener:
                    for channel in channels:
                        await listener.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
                    async for notification in listener.notifies():
                        await on_notification(channel=notification.channel, payload=notification.payload)
            await asyncio.sleep(_RETRY_SECONDS)


class _Jobs(JobManager):
    async def finish_job_by_id_async(self, job_id: int, status: Status, delete_job: bool) -> None:
        """Any process may clear a dead worker's job away, and that worker may turn out to be alive."""
        try:
            await super().finish_job_by_id_async(job_id, status, delete_job)
        except ConnectorException as error:
            if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                raise


app = procrastinate.App(connector=_Connector())
app.job_manager = _Jobs(app.connector)


def defer(placement_id: int) -> int:
    """In the caller's transaction."""
    return app.configure_task(TASK).defer(placement_id=placement_id)


async def of_dead_workers() -> dict[int, int]:
    """Their jobs, each with its placement."""
    seconds = load_config().worker_timeout_seconds
    stalled: Iterable[Any] = await app.job_manager.get_stalled_jobs(task_name=TASK, seconds_since_heartbeat=seconds)
    return {job.id: job.task_kwargs["placement_id"] for job in stalled}


async def clear_away(job_id: int) -> None:
    await app.job_manager.finish_job_by_id_async(job_id, Status.FAILED, delete_job=True)


def orphaned_placements() -> set[int]:
    """Those that wait with no job in the queue, or are seated with no job at all. For a moment that is normal."""
    query = """
        SELECT placement.id FROM dashboard_placement placement LEFT JOIN procrastinate_jobs job ON job.id = job_id
        WHERE job.id IS NULL OR (placement.worker = '' AND job.status <> 'todo')
    """
    return {each.pk for each in Placement.objects.raw(query)}
