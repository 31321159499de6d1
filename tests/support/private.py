"""A private session with one of everything that hangs off it. All that it shows has `MARKER` in it."""

from datetime import timedelta
from types import SimpleNamespace

from django.db import transaction
from django.utils import timezone

from agentcore import events
from agentcore.security.gate.cards import ActionCard, Question
from agentcore.security.gate.permits import Control, Permit
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options as ReplayOptions
from dashboard.models import Placement, Schedule
from dashboard.models.fields import new_id
from dashboard.services import approvals
from dashboard.services.allowances import grants as allowances
from dashboard.services.allowances import keeping
from dashboard.services.permits import grants
from dashboard.services.records import log
from dashboard.services.schedules import editing
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import rows, versions
from dashboard.services.team import privacy
from dashboard.services.vault import profiles

MARKER = "xyzzy"
OPTIONS = lifecycle.Options(profile="payroll")


def start(who, options=OPTIONS, **columns):
    return lifecycle.create(who, options, own_profile=True, **{"title": MARKER, "scripted": True} | columns)


def ask(session):
    question = Question(reason=MARKER, action=ActionCard(tool="click", summary=MARKER))
    approvals.ask(session.pk, session.epoch, approval_id := new_id(), question, 3600)
    return approval_id


def make_private(who, name="payroll"):
    return privacy.set_private(profiles.named(name, who).pk, who, private=True)


def definition(about=""):
    steps = [{"action": {"tool": "navigate", "url": f"https://a.example/{about}{{{{to}}}}"}}]
    return Definition.model_validate({"description": about, "parameters": [{"name": "to"}], "steps": steps})


def _allowance(who, title, only_in=None):
    lines = [{"method": "POST", "url": "https://a.example/", "max_count": 1}]
    return allowances.grant(allowances.Terms(title=title, lines=lines), who, only_in).pk


def _skills(who, session):
    release = versions.release("look", versions.add_version("look", definition()).number, who)
    versions.add_version("look", definition(MARKER), origin="repair", parent=1, session=session, note=MARKER)
    versions.add_version(MARKER, definition(MARKER), origin="agent", session=session)
    job = release.new_job(session=session, file_name=MARKER)
    checked = rows.check("look", who, OPTIONS, ReplayOptions(), own_profile=True)
    checked.file_name = MARKER
    checked.save()
    return {"job": job.pk, "checked": checked.pk, "run": job.runs.create(state="ready", row=2, given={"to": MARKER}).pk}


def _schedules(who, session, allowance):
    """One that uses the profile, and one that no longer does."""
    times = {"cron": "0 7 * * *", "allowance": allowance}
    its = editing.create(who, editing.Changes(message=MARKER, profile="payroll", **times))
    moved = editing.create(who, editing.Changes(message="Open", **times))
    moved.runs.create(due_at=timezone.now(), session=session)
    Schedule.objects.update(next_at=timezone.now() + timedelta(days=1))
    return {"schedule": its.pk, "open_schedule": moved.pk}


@transaction.atomic
def world(who):
    """Make it all, and only then make it private. Gives the ids."""
    shared = _allowance(who, "Open")
    session = start(who, OPTIONS.model_copy(update={"allowance": shared}))
    log.append(session.pk, events.Step(step=1, source="command", summary=MARKER, url=MARKER).model_dump())
    approvals.decide(ask(session), who, approvals.Answer(decision="deny", note=MARKER))
    permit = Permit(
        origin="https://a.example", control=Control(page="/", role="button", name=MARKER), operation=f"POST /{MARKER}"
    )
    grants.grant_rule(permit, session.pk, who)
    halted = start(who, state="waiting", reason=MARKER)
    Placement.objects.bulk_create([Placement(session=session, worker="a"), Placement(session=halted)])
    ids = {
        "session": session.pk,
        "halted": halted.pk,
        "approval": ask(session),
        "read": grants.grant_read(permit, session.pk, who)[0].pk,
        "allowance": _allowance(who, MARKER, session.pk),
        "kept": keeping.keep(_allowance(who, MARKER, session.pk), who).pk,
        "open_allowance": shared,
        "execution": session.executions.create(id=new_id(), learn=False, results=[], success=True, duration_ms=0).pk,
    }
    ids |= _skills(who, session) | _schedules(who, halted, shared)
    return SimpleNamespace(**ids, profile=make_private(who).pk)
