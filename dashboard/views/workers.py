"""The workers and the queue, in Settings."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from dashboard.access import person
from dashboard.config import load_config
from dashboard.models import Node, Placement, Session
from dashboard.services.queue import nodes
from dashboard.services.records import visibility
from dashboard.views.common import if_changed, needs, version_of

_QUEUE_SHOWN = 50


@dataclass(frozen=True)
class _Row:
    name: str
    version: str
    status: str
    capacity: int
    sessions: list[Session]


def _rows() -> dict[str, list[_Row]]:
    config, rows = load_config(), dict[str, list[_Row]](worker=[], server=[])
    placed = list(Placement.objects.exclude(worker="").select_related("session").order_by("pk"))
    if not config.clustered:
        return {"worker": [_Row("This server", "", "working", config.max_sessions, [each.session for each in placed])]}
    alive = set(nodes.alive().values_list("name", flat=True))
    for node in Node.objects.defer("metrics").order_by("started_at"):
        status = "lost" if node.name not in alive else "draining" if node.draining else "working"
        sessions = [each.session for each in placed if each.worker == node.name]
        rows[node.role].append(_Row(node.name, node.version, status, node.capacity, sessions))
    return rows


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    rows, waiting = _rows(), Placement.objects.filter(worker="").select_related("session").order_by("pk")
    context: dict[str, object] = {
        "workers": rows["worker"],
        "servers": rows.get("server", []),
        "queue": (queue := [each.session for each in waiting[:_QUEUE_SHOWN]]),
        "queue_length": waiting.count(),
        "config": {"clustered": load_config().clustered, "idle_minutes": f"{load_config().idle_minutes:g}"},
    }
    listed = [*(each for row in rows["worker"] for each in row.sessions), *queue]
    visibility.mark(listed)
    context["seen"] = sorted(each.pk for each in listed if person(request.user).sees(each.owner, each.audience))
    context["version"] = version_of([context, [each.status for row in rows["worker"] for each in row.sessions]])
    if "version" in request.GET:
        return if_changed(request, "dashboard/settings/workers_load.html", context)
    return render(request, "dashboard/settings/workers.html", context)
