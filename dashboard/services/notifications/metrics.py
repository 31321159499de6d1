"""Prometheus metrics, and the log line of each event that an administrator would look for."""

import logging
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Sum
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client import generate_latest as as_text
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.parser import text_string_to_metric_families

from dashboard.config import load_config
from dashboard.models import Placement, Session
from dashboard.services.queue import nodes
from dashboard.services.records import log

logger = logging.getLogger("dashboard.events")
disable_created_metrics()
_own = CollectorRegistry()
ProcessCollector(registry=_own)
_SECONDS = (0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)
_events = Counter("pilothouse_events", "Events recorded.", ["type"], registry=_own)
_states = Counter("pilothouse_state_changes", "Times that a session entered a state.", ["state"], registry=_own)
_approvals = Counter("pilothouse_approvals", "Approvals that reached a status.", ["status"], registry=_own)
_tokens = Counter("pilothouse_model_tokens", "The main model's tokens.", ["kind"], registry=_own)
_security_tokens = Counter("pilothouse_security_model_tokens", "The security model's tokens.", ["kind"], registry=_own)
_cost = Counter("pilothouse_model_cost_dollars", "What both models cost, where the price is known.", registry=_own)
_steps = Histogram("pilothouse_step_seconds", "A step's time.", ["spent_in"], buckets=_SECONDS, registry=_own)
# Never a text, a reason or an address: those belong to the trace, which not every reader of logs may see.
_LOGGED = {
    "state": ("state",),
    "approval": ("approval_id", "status"),
    "write": ("write_id", "method", "approval_id"),
    "write_answer": ("write_id", "status"),
}


def _count(session_id: str, kind: str, data: dict[str, Any]) -> None:
    _events.labels(kind).inc()
    if kind == "step":
        _steps.labels("browser").observe(data["browser_ms"] / 1000)
        if data["model_ms"]:
            _steps.labels("model").observe(data["model_ms"] / 1000)
        _cost.inc(max(0, data["cost"] or 0))
        for counter, usage in ((_tokens, data["usage"]), (_security_tokens, data["security_usage"])):
            for name, amount in (usage or {}).items():
                counter.labels(name.removesuffix("_tokens")).inc(max(0, amount))
    elif kind == "state":
        _states.labels(data["state"]).inc()
    elif kind == "approval":
        _approvals.labels(data["status"]).inc()
    if kind in _LOGGED:
        fields = {name: data.get(name) for name in _LOGGED[kind]}
        words = " ".join(str(value) for value in fields.values() if value)
        logger.info(
            "Session %s: %s %s", session_id, kind, words, extra={"session_id": session_id, "event": kind} | fields
        )


def start_counting() -> None:
    log.listeners.append(_count)


def of_this_process() -> str:
    return as_text(_own).decode()


def _gauge(name: str, meaning: str, label: str, values: dict[str, Any]) -> Metric:
    family = GaugeMetricFamily(f"pilothouse_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _Service:
    """Collects the metrics of all processes. Any server answers for all, so workers need no port."""

    def collect(self) -> Iterator[Metric]:
        leased = dict(Placement.objects.values_list("worker").annotate(Count("pk")))
        capacities = nodes.capacities()
        states = dict(Session.objects.values_list("state").annotate(Count("pk")))
        pending = Session.objects.filter(pending_approvals__gt=0).aggregate(all=Sum("pending_approvals"))["all"]
        yield _gauge("sessions", "Sessions in each state.", "state", states)
        yield GaugeMetricFamily("pilothouse_queue_length", "Sessions that wait for a worker.", leased.pop("", 0))
        yield GaugeMetricFamily("pilothouse_approvals_pending", "Approvals that wait for a person.", pending or 0)
        yield GaugeMetricFamily("pilothouse_workers", "Workers that take new sessions.", len(capacities))
        yield _gauge("worker_sessions", "Sessions on each worker.", "node", dict.fromkeys(capacities, 0) | leased)
        yield _gauge("worker_capacity", "Sessions that each worker can have.", "node", capacities)
        yield from self._of_processes()

    def _of_processes(self) -> Iterator[Metric]:
        texts = dict(nodes.alive().values_list("name", "metrics")) if load_config().clustered else {}
        merged: dict[str, Metric] = {}
        for node, text in (texts | {nodes.OWN_NAME: of_this_process()}).items():
            for family in text_string_to_metric_families(text):
                whole = merged.setdefault(family.name, Metric(family.name, family.documentation, family.type))
                whole.samples += [each._replace(labels=each.labels | {"node": node}) for each in family.samples]
        yield from merged.values()


def of_service() -> bytes:
    return as_text(_Service())
