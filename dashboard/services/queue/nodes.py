"""The processes of a cluster. Each reports its state every few seconds."""

import os
import secrets
import socket
from datetime import timedelta
from importlib.metadata import version

from django.db.models import QuerySet
from django.db.models.functions import Now

from dashboard.config import load_config
from dashboard.models import Node

_REMEMBERED = timedelta(minutes=10)
# In a container, the host's name and the process id repeat after a restart, hence the random part.
OWN_NAME = f"{socket.gethostname()[:100]}-{os.getpid()}-{secrets.token_hex(2)}"


def alive() -> QuerySet[Node]:
    """The nodes that reported recently, by the database's clock, so that the machines' clocks need not agree."""
    return Node.objects.filter(seen_at__gt=Now() - timedelta(seconds=load_config().worker_timeout_seconds))


def capacities() -> dict[str, int]:
    """The capacity of each worker that takes new sessions."""
    if not (config := load_config()).clustered:
        return {OWN_NAME: config.max_sessions}
    return dict(alive().filter(role="worker", draining=False).values_list("name", "capacity"))


def _own_addresses() -> list[str]:
    import ifaddr

    return sorted({ip.ip if isinstance(ip.ip, str) else ip.ip[0] for each in ifaddr.get_adapters() for ip in each.ips})


def report(role: str, *, draining: bool = False, metrics: str = "") -> None:
    changes = {"seen_at": Now(), "draining": draining, "metrics": metrics}
    if Node.objects.filter(name=OWN_NAME).update(**changes):
        return
    config = load_config()
    if role == "worker":
        changes["capacity"] = config.max_sessions
    else:
        changes |= {"addresses": _own_addresses(), "port": config.port, "public_url": config.public_url or ""}
    Node.objects.create(name=OWN_NAME, role=role, version=version("pilothouse"), **changes)


def leave() -> None:
    Node.objects.filter(name=OWN_NAME).delete()


def forget_the_dead() -> None:
    Node.objects.filter(seen_at__lt=Now() - _REMEMBERED).delete()


def servers() -> list[Node]:
    """All servers, including silent ones, which may only have lost the database."""
    return list(Node.objects.filter(role="server").defer("metrics"))
