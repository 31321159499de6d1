"""The Django app, which connects the event log to its listeners."""

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        # Services import models, which can be imported only now.
        from dashboard.services import audit
        from dashboard.services.notifications import attention, listener
        from dashboard.services.permits import uses
        from dashboard.services.queue import set_aside
        from dashboard.services.records import log, sources  # noqa: F401 - `sources` connects its signals
        from dashboard.services.skills import runs, set_aside_runs
        from dashboard.services.team import privacy  # noqa: F401 - and so does this

        log.listeners += [runs.follow, audit.follow, attention.follow, uses.follow, listener.follow]
        log.listeners += [set_aside_runs.follow, set_aside.follow]
