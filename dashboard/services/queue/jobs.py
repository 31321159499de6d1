"""A cluster's queue, on Procrastinate, which also notices dead workers. A job is one lease, and is never retried."""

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
TASK = "tenancy"  # stored in job rows, so it must not change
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
    """Retries queries during an outage. One failure would end Procrastinate's loop and the worker's sessions."""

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
        """Finish a job that may be gone: another process may have taken its live worker for dead and cleared it."""
        try:
            await super().finish_job_by_id_async(job_id, status, delete_job)
        except ConnectorException as error:
            if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                raise


app = procrastinate.App(connector=_Connector())
app.job_manager = _Jobs(app.connector)


def defer(placement_id: int) -> int:
    """Queue a job for a placement, in the caller's transaction. Return the job's id."""
    return app.configure_task(TASK).defer(placement_id=placement_id)


async def of_dead_workers() -> dict[int, int]:
    """Map the id of each job of a dead worker to its placement's id."""
    seconds = load_config().worker_timeout_seconds
    stalled: Iterable[Any] = await app.job_manager.get_stalled_jobs(task_name=TASK, seconds_since_heartbeat=seconds)
    return {job.id: job.task_kwargs["placement_id"] for job in stalled}


async def clear_away(job_id: int) -> None:
    await app.job_manager.finish_job_by_id_async(job_id, Status.FAILED, delete_job=True)


def orphaned_placements() -> set[int]:
    """Placements that wait with no queued job, or are leased with no job at all. For a moment that is normal."""
    query = """
        SELECT placement.id FROM dashboard_placement placement LEFT JOIN procrastinate_jobs job ON job.id = job_id
        WHERE job.id IS NULL OR (placement.worker = '' AND job.status <> 'todo')
    """
    return {each.pk for each in Placement.objects.raw(query)}
