"""Titles for sessions that are taught in, which have no task to be named after."""

from typing import Any

from agentcore.security.network.sites import endpoint_of, spell_endpoint
from agentcore.text import shorten
from dashboard.models import Event, Session
from dashboard.services.records import search, words

_TEACHING = "Teaching"


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Name a demonstration after its teacher, and add the site once there is one."""
    if kind == "lesson" and data["state"] == "started":
        _rename(session_id, f"{_TEACHING} by {data['by']}", title="")
    elif kind == "step" and data["source"] == "operator" and data["actions"]:
        untold = Session.objects.filter(pk=session_id, teaching=True, title__startswith=f"{_TEACHING} by ")
        if (endpoint := endpoint_of(_address_worked_on(data))) and (session := untold.first()):
            site = endpoint[0] if endpoint[1] in (80, 443) else spell_endpoint(endpoint)
            _rename(session_id, session.title.replace(" by ", f" on {site}, by ", 1), title=session.title)


def _address_worked_on(step: dict[str, Any]) -> str:
    """A step that leaves for another address or tab says nothing about the page that it leaves."""
    action = step["actions"][0]
    return str(action.get("url") or "") if action["tool"] in ("navigate", "new_tab") else str(step["url_before"])


def name_after_skill(session_id: str, key: str) -> None:
    """Name a session after the first skill that is saved from it, unless it has a title of another kind."""
    _rename(session_id, f"{_TEACHING}: {key}", title__regex=f"^($|{_TEACHING} (by|on) )")


def _rename(session_id: str, new: str, **present: str) -> None:
    tasks = Event.objects.filter(session_id=session_id, type="message")  # a task may begin with any words
    if not tasks.exists() and Session.objects.filter(pk=session_id, **present).update(title=shorten(new, 200)):
        search.index(session_id, words.words_in(new))
