from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentcore.errors import Superseded
from agentcore.events import StateChanged, WriteAnswered, WriteReleased
from agentcore.security.gate.allowances.drafts import Draft
from agentcore.security.gate.allowances.matching import Charge, NoRoom
from agentcore.security.gate.allowances.rows import RowsOffer, RunningRow
from agentcore.security.gate.allowances.ties import RowLine
from agentcore.security.gate.cards import ActionCard, Question
from agentcore.security.gate.rules import Rule
from dashboard.access import person
from dashboard.config import load_config
from dashboard.lib.errors import Refused
from dashboard.models import Allowance, Approval, AuditEntry, Release, Skill, SkillVersion, Token
from dashboard.models.fields import new_id
from dashboard.services import approvals, permissions, principals
from dashboard.services.allowances import grants, rows, sharing, spending, usage
from dashboard.services.queue import leases
from dashboard.services.records import changes, log
from dashboard.services.sessions import lifecycle
from dashboard.services.team import people, policy_limits
from dashboard.services.team import sharing as team
from tests.dashboard.conftest import answer
from tests.support.allowances import RESTOCK, SHOP

TOTAL = {"field": "quantity", "max": 15}
WRITE = WriteReleased(method="POST", url=f"{SHOP}/orders/7", released_by="it", write_id="w").model_dump()


def grant(who, period="all", **changes):
    return grants.grant(grants.Terms(title="Restock", period=period, lines=[RESTOCK | changes]), who)


def start(who, allowance=None, **options):
    options = lifecycle.Options(allowance=allowance.pk if allowance else "", **options)
    return leases.claim(lifecycle.create(who, options, own_profile=False).pk)


def spend(session, *amounts, line=None, now=None, row=None):
    """Spends together, and gives "spent" or the code of the limit."""
    line = line or spending.for_session(session.pk, row, now)[0]
    try:
        spending.record(session.pk, session.epoch, [(WRITE, Charge(line, Decimal(n))) for n in amounts or [0]], now)
    except NoRoom as refusal:
        return refusal.outside.code
    return "spent"


def enter(session, *states):
    for state in states:
        log.append(session.pk, StateChanged(state=state).model_dump())


def card(session, **offers):
    question = Question(reason="", action=ActionCard(tool="click", summary="Order"), **offers)
    approvals.ask(session.pk, session.epoch, approval_id := new_id(), question, 60)
    return Approval.objects.get(pk=approval_id)


GROUPS = st.lists(st.tuples(st.booleans(), st.lists(st.decimals(0, 9, places=1), min_size=1, max_size=2)), max_size=5)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(GROUPS)
def test_sessions_that_saw_it_unused_never_spend_past_it_and_each_write_is_counted(who, groups):
    with transaction.atomic():
        allowance, sent = grant(who, total=TOTAL), []
        sessions = start(who, allowance), start(who, allowance)
        [unused] = spending.for_session(sessions[0].pk, None)
        for which, amounts in groups:
            fits = len(sent + amounts) <= 3 and sum(sent + amounts) <= 15
            assert (spend(sessions[which], *amounts, line=unused) == "spent") == fits
            sent += amounts if fits else []
        [line] = usage.of(allowance).lines
        assert (line.used, line.total_used) == (len(sent), sum(sent))
        assert sum(len(changes.writes(each.pk)) for each in sessions) == len(sent)
        transaction.set_rollback(True)


def test_only_a_write_that_never_left_is_given_back_and_a_replaced_worker_spends_nothing(who):
    session = start(who, allowance := grant(who, total=TOTAL))
    [line] = spending.for_session(session.pk, None)
    _, receipt = spending.record(session.pk, session.epoch, [(WRITE, Charge(line, Decimal(n))) for n in (4, 5)])
    spending.give_back(session.pk, session.epoch, WriteAnswered(write_id="w", sent=False).model_dump(), receipt)
    leases.claim(session.pk)
    with pytest.raises(Superseded):
        spend(session, 1)
    assert [(each.left, each.total_left) for each in usage.of(allowance).lines] == [(2, 11)]


@pytest.mark.parametrize(("period", "expected"), [("all", [0]), ("day", [0, 1, 6, 7]), ("week", [0, 7])])
def test_counts_start_again_each_period(who, period, expected):
    session, now = start(who, grant(who, period, max_count=1)), timezone.now()
    monday = now + timedelta(days=7 - now.weekday())
    assert [n for n in (0, 0, 1, 6, 7) if spend(session, now=monday + timedelta(days=n)) == "spent"] == expected


def test_a_run_keeps_its_count_through_a_resume_and_after_its_end(who):
    session = start(who, allowance := grant(who, "run", max_count=1))
    outcomes = []
    for states in (["running"], ["interrupted", "running"], ["failed", "running"], ["completed"], ["running"]):
        enter(session, *states)
        outcomes.append(spend(session))
    assert outcomes == ["spent", "count", "count", "count", "spent"]
    assert spend(start(who, allowance)) == "spent"


LAPSES = {
    "revoked": (lambda it: grants.revoke(it.allowance.pk, it.admin), "revoked"),
    "expired": (lambda it: Allowance.objects.update(expires_at=timezone.now()), "expired"),
    "removed": (lambda it: people.remove(it.grantor.pk, it.admin), "revoked"),
    "demoted": (lambda it: people.set_role(it.grantor.pk, "viewer", it.admin), "revoked"),
    "role limited": (lambda it: policy_limits.limit_role("operator", "strict", it.admin), "grantor"),
    "runner limited": (lambda it: Token.objects.update(ceiling="strict"), "ceiling"),
    "profile limited": (lambda it: type(it.session.profile).objects.update(ceiling="strict"), "ceiling"),
    "unshared": (lambda it: team.share(it.allowance, [], person(it.grantor)), "not_shared"),
    "joined": (lambda it: permissions.admit(it.session.pk, it.admin), "not_shared"),
}


@pytest.mark.parametrize(("change", "code"), LAPSES.values(), ids=LAPSES)
def test_what_changes_after_a_line_was_loaded_still_stops_the_write(who, member, token, change, code):
    it = SimpleNamespace(admin=who, grantor=member("operator"))
    it.allowance, runner = grant(person(it.grantor)), token("run")
    with pytest.raises(Refused, match="not shared with you"):
        start(runner, it.allowance)
    team.share(it.allowance, [runner.key], person(it.grantor))
    it.session = start(runner, it.allowance)
    [line] = spending.for_session(it.session.pk, None)
    assert spend(it.session, line=line) == "spent"
    change(it)
    assert (spend(it.session, line=line), len(changes.writes(it.session.pk))) == (code, 1)


def test_what_the_environments_token_granted_lapses_once_that_is_unset(who, monkeypatch):
    allowance = grant(principals.API_TOKEN)
    team.share(allowance, [who.key], principals.API_TOKEN)
    session = start(who, allowance)
    [line] = spending.for_session(session.pk, None)
    assert spend(session, line=line) == "spent"
    monkeypatch.delenv("BROWSER_AGENT_API_TOKEN")
    restarted = load_config.__wrapped__()
    monkeypatch.setattr(principals, "load_config", lambda: restarted)
    assert (spend(session, line=line), usage.of(allowance).state) == ("grantor", "suspended")


def test_granting_needs_the_right_to_approve_under_guarded(who, token):
    for caller in (token("run"), token("approve", name="tight", ceiling="strict")):
        with pytest.raises(Refused) as refusal:
            grant(caller)
        assert refusal.value.status == 403
    grants.revoke((allowance := grant(who)).pk, who)
    with pytest.raises(Refused, match="was revoked"):
        start(who, allowance)
    granted, revoked = AuditEntry.objects.filter(kind="rule").order_by("pk").values_list("summary", flat=True)
    assert "3 of POST https://shop.example/orders/* with quantity 1 to 10, note empty" in granted
    assert revoked == "Revoked the allowance “Restock”"


def test_one_answer_approves_and_allows_more_in_that_session_only(who, session):
    approval = card(session, drafts=[Draft(method="POST", url=f"{SHOP}/orders/7")])
    for decision, line in (("deny", RESTOCK), ("approve", RESTOCK | {"url": f"{SHOP}/other"})):
        with pytest.raises(Refused, match="allowance"):
            answer(approval.pk, who, decision, allowance={"lines": [line]})
    assert answer(approval.pk, who, allowance={"lines": [RESTOCK]}).status == "approved"
    allowance = Allowance.objects.get()
    assert (allowance.title, spend(session), list(sharing.usable_by(who))) == ("Order", "spent", [])
    assert not spending.for_session(start(who).pk, None)
    with pytest.raises(Refused, match="that card's session only"):
        start(who, allowance)


def new_job(session):
    content = {"steps": [{"action": {"tool": "reload"}}]}
    version = SkillVersion.objects.create(skill=Skill.objects.create(key="order"), number=1, content=content)
    return Release.objects.create(version=version).new_job(session=session)


def test_the_cards_own_row_may_send_only_the_writes_that_are_ahead_of_it(who, session):
    job = new_job(session)
    first, _ = (job.runs.create(row=2, state=each, given={}) for each in ("running", "queued"))
    shown = RowLine(**RESTOCK | {"max_count": 1})
    later = shown.model_copy(update={"step": 5, "recorded": Rule(origin=SHOP, method="POST", path="/", operation="")})
    answer(card(session, rows=RowsOffer(row_id=first.pk, lines=[shown, later])).pk, who, scope="rows")
    lines = spending.for_session(session.pk, RunningRow(first.pk, {}))
    assert [spend(session, line=each) for each in (*lines, lines[1])] == ["row", "spent", "row"]


def test_one_yes_covers_each_waiting_row_once_as_it_was(who, session):
    job = new_job(session)
    states = "running", "queued", "queued", "queued", "skipped"
    first, plain, corrected, rerun, skipped = (job.runs.create(row=2, state=each, given={"n": "1"}) for each in states)
    line = RowLine(**RESTOCK | {"max_count": 1, "fields": {"n": {"equals": "{{row:n}}"}}})
    approval = card(session, rows=RowsOffer(row_id=first.pk, lines=[line]))
    assert approval.card.rows.count == 4
    answer(approval.pk, who, scope="rows")
    allowance = Allowance.objects.get()
    answer(card(session, rows=approval.card.rows).pk, who, scope="rows")
    job.runs.filter(pk=corrected.pk).update(given={"n": "2"})

    def running(run):
        type(run).objects.filter(pk=run.pk).update(state="running")
        rows.note_start(run.pk)
        return RunningRow(run.pk, {"n": "1"})

    row = running(plain)
    by_one_yes, by_the_other = spending.for_session(session.pk, row)
    assert [spend(session, line=each) for each in (by_one_yes, by_one_yes, by_the_other)] == ["spent", "row", "row"]
    running(rerun)
    assert {spend(session, row=running(each)) for each in (first, corrected, rerun, skipped)} == {"row"}
    of_another_job = job.release.new_job(session=session).runs.create(row=2, state="queued", given={"n": "1"})
    assert spending.for_session(session.pk, running(of_another_job)) == spending.for_session(session.pk, None) == []
    assert (usage.of(allowance).used, usage.of(allowance).left) == (1, 2)


def test_a_yes_for_rows_does_not_pass_to_another_version(who, session):
    job = new_job(session)
    first, later = (job.runs.create(row=2, state=each, given={}) for each in ("running", "queued"))
    answer(card(session, rows=RowsOffer(row_id=first.pk, lines=[RowLine(**RESTOCK)])).pk, who, scope="rows")
    job.runs.update(state="running")
    rows.note_start(later.pk)
    assert rows.covers(allowance := Allowance.objects.get(), later.pk)
    edited = SkillVersion.objects.create(skill=job.skill, number=2, content=job.release.version.content)
    job.release = Release.objects.create(version=edited)
    job.save()
    assert not rows.covers(allowance, later.pk)
