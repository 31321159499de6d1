"""A session's visited pages and downloads."""

from django.db import transaction
from django.utils import timezone

from agentcore.browser.visits import Downloaded
from agentcore.text import clean
from dashboard.models import Download, Session, Visit

MOST_LISTED = 200


@transaction.atomic
def store(session_id: str, titles: dict[str, str], downloads: list[Downloaded]) -> None:
    if not Session.objects.filter(pk=session_id).exists():
        return
    for url, title in titles.items():
        seen = {"at": timezone.now(), **({"title": title[:300]} if title else {})}
        if not Visit.objects.filter(session_id=session_id, url=url).update(**seen):
            Visit.objects.create(session_id=session_id, url=url, **seen)
    for each in downloads:
        complete, received = each.size is not None, each.received if each.size is None else each.size
        progress = {"received": received, "expected": each.expected, "complete": complete}
        state = {"url": each.url, "failure": each.failure or "", **progress}
        Download.objects.update_or_create(session_id=session_id, path=each.path, defaults=state)


def pages(session_id: str) -> list[Visit]:
    return list(Visit.objects.filter(session_id=clean(session_id)).order_by("-at", "-pk")[:MOST_LISTED])


def downloads(session_id: str) -> list[Download]:
    return list(Download.objects.filter(session_id=clean(session_id)).order_by("-pk")[:MOST_LISTED])
