"""What a notification says. It names the run and links to it, and holds no field value, result or error text."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from django.urls import reverse

from agentcore import states
from agentcore.security.network.sites import site_of
from agentcore.text import clean, shorten
from dashboard.config import load_config
from dashboard.models import Session
from dashboard.services.records import changes
from dashboard.services.vault import secrets

Event = Literal["approval", "needs_person", "finished", "schedule_finished", "schedule_paused"]
_HALTS = {
    "waiting": "It has a question.",
    "paused": "It is paused.",
    "interrupted": "It was interrupted, and goes on only if somebody resumes it.",
}
_OUTCOMES = {"completed": "completed", "failed": "failed", "stopped": "was stopped"}
# Chat services share no way to escape markup, so its characters are replaced by ones that look like them.
_LOOK_ALIKES = str.maketrans("<>[]*`~|\\@", "‹›［］∗ˋ∼∣∖＠")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")  # not the one inside a word
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Notice:
    """`path` is the page that it links to. With an `approval_id`, it is of use only while that card waits."""

    title: str
    text: str
    path: str
    approval_id: str = ""

    @property
    def link(self) -> str:
        return link_to(self.path)


def link_to(path: str) -> str:
    config = load_config()
    return (config.public_url or config.local_url).rstrip("/") + path


def as_text(words: str, limit: int) -> str:
    """Make one line in which no chat service finds markup, a mention or an address."""
    line = shorten(" ".join(_DIRECTION_MARKS.sub("", clean(words)).split()), limit)
    return _EMPHASIS.sub("＿", line.translate(_LOOK_ALIKES)).replace("://", ":∕∕")


def _name(session: Session) -> str:
    return as_text(secrets.redact(str(session.schedule or session), session.pk), 80)


def of_card(session: Session, card: dict[str, Any]) -> Notice:
    """Name the control and the site. The card's own summary is left out, since it quotes what was typed."""
    action, request = card["action"], card.get("request")
    site = as_text(request["site"] if request else site_of(action["page_url"]), 100)
    control = as_text((action.get("control") or {}).get("name", ""), 60)
    what = f"“{control}”" if control else "An action"
    waits = "waits for two people to agree" if card.get("required", 1) > 1 else "waits for a decision"
    text = f"{what} on {site} {waits}." if site else f"{what} {waits}."
    path = reverse("approval", args=[card["approval_id"]])
    return Notice(f"Approval needed: {_name(session)}", text, path, card["approval_id"])


def of_state(session: Session) -> Notice:
    """Tell of a session that has just halted or finished."""
    path = reverse("session", args=[session.pk])
    if session.state in states.HALTED:
        return Notice(f"A run needs you: {_name(session)}", _HALTS[session.state], path)
    run = "Scheduled run" if session.schedule_id else "Run"
    writes = changes.writes(session.pk, changes.task_start(session.pk, before=session.last_seq))
    return Notice(f"{run} {_OUTCOMES[session.state]}: {_name(session)}", _count(writes), path)


def _fate(write: changes.Write) -> str:
    status = write.status or 200
    if write.outcome != "answered":
        return write.outcome
    return "made" if status < 400 else "refused" if status < 500 else "unknown"


def _count(writes: list[changes.Write]) -> str:
    fates = Counter(map(_fate, writes))
    sentences = [f"It made {fates['made']} change{'' if fates['made'] == 1 else 's'}."]
    if fates["refused"]:
        sentences.append(f"The site refused {fates['refused']}.")
    if fates["unknown"]:
        sentences.append(f"{fates['unknown']} more may or may not have taken effect.")
    return " ".join(sentences)
