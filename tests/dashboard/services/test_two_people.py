"""Two-person approval: who counts, what two answers have in common, and which stored permissions hold."""

import json
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User

from agentcore.security.gate.cards import ActionCard, Question, RequestCard
from agentcore.security.gate.permits import Control, Permit
from agentcore.security.gate.quorum import Quorum
from agentcore.security.gate.rules import Rule as RequestKind
from agentcore.skills.definition import Definition
from dashboard.access import person
from dashboard.cli.card import card_lines
from dashboard.lib.errors import Refused
from dashboard.models import Approval, AuditEntry, KnownRead, Requirement, Rule, Session
from dashboard.models.fields import new_id
from dashboard.models.privacy import Audience
from dashboard.presenters import documents
from dashboard.services import answers, approvals, permissions, principals, voters, votes
from dashboard.services.allowances import grants as allowances
from dashboard.services.allowances import keeping, spending
from dashboard.services.permits import grants, import_export
from dashboard.services.schedules import editing, firing
from dashboard.services.skills import versions
from dashboard.services.team import agreements, people, privacy, requirements, sharing, tokens
from dashboard.services.vault import profiles
from tests.dashboard.conftest import answer
from tests.support.allowances import RESTOCK, SHOP

ONE, TWO, TWO_OTHERS = Quorum
PAY = Permit(origin=SHOP, control=Control(page="/", role="button", name="Pay"), operation="POST /pay")
TERMS = {"lines": [RESTOCK]}


@pytest.fixture
def team(member):
    return SimpleNamespace(**{name: person(member("operator", name)) for name in ("bob", "cat", "dan")})


@pytest.fixture
def require(who):
    def require(**terms):
        return requirements.put(requirements.NewRequirement(**{"site": "shop.example"} | terms), who)

    return require


@pytest.fixture
def card(session):
    def card(quorum=TWO_OTHERS, **more):
        question = Question(
            reason="It pays.",
            action=ActionCard(tool="click", summary="Pay"),
            request=RequestCard(site="shop.example", method="POST", url=f"{SHOP}/pay", fields=[]),
            permits=[PAY],
            rule=RequestKind(origin=SHOP, method="POST", path="/pay", operation=""),
            places=[SHOP],
            quorum=quorum,
            **more,
        )
        approvals.ask(session.pk, session.epoch, approval_id := new_id(), question, 60)
        return approval_id

    return card


def refusal(*arguments, call=answer, **more):
    with pytest.raises(Refused) as refused:
        call(*arguments, **more)
    return refused.value.status


def tally(approval_id):
    return votes.tally(Approval.objects.get(pk=approval_id)).as_json()


def user_id(who):
    return User.objects.get(username=who.name).pk


def test_two_people_approve_and_each_vote_is_on_record(card, team, session):
    asked = card()
    assert "(0 of 2). Awaited: bob, cat, dan." in card_lines(session.events.last().data)[-1]
    assert answer(asked, team.bob, note="Checked.").status == "pending"
    assert tally(asked) == {"votes": 1, "required": 2, "agreed": ["bob"], "awaited": ["cat", "dan"]}
    assert approvals.decision_on(asked) is None
    assert refusal(asked, team.bob) == 409
    answer(asked, team.cat)
    decision = approvals.decision_on(asked)
    assert (decision.by, decision.note, decision.backing.quorum) == ("bob and cat", "Checked.", TWO_OTHERS)
    assert refusal(asked, team.dan) == 409
    recorded = AuditEntry.objects.filter(summary__startswith="Agreed").order_by("pk")
    assert [each.actor for each in recorded] == ["bob", "cat"]


def test_a_card_that_is_withdrawn_between_the_votes_says_why_to_the_second_and_on_record(card, team, client_of):
    answer(asked := card(), team.bob)
    card()
    approvals.close_pending(Approval.objects.all(), "withdrawn", "", "The server stopped.")
    late = client_of(User.objects.get(username="cat")).post(f"/approvals/{asked}", {"decision": "approve"})
    assert (late.status_code, late.text) == (409, "This approval is already withdrawn. The server stopped.")
    denial = AuditEntry.objects.get(kind="denial")
    assert (denial.approval_id, denial.code, denial.answer) == (asked, "withdrawn", "The server stopped.")


def test_a_token_is_its_maker_and_a_built_in_one_is_nobody(card, who, team, token):
    asked, robot = card(TWO), token("approve")
    assert [refusal(asked, each) for each in (principals.API_TOKEN, principals.TERMINAL)] == [403, 403]
    answer(asked, robot)
    assert [refusal(asked, each) for each in (who, token("approve", name="other"))] == [409, 409]
    assert answer(asked, team.bob).decided_by == "admin, by robot (token) and bob"
    assert approvals.decision_on(asked).backing.quorum == TWO


def test_one_no_ends_it_whoever_says_it(card, who, team):
    for denier in (who, team.bob, principals.TERMINAL):
        answer(asked := card(), team.bob)
        assert answer(asked, denier, "deny").status == "denied"
        assert refusal(asked, team.cat) == 409


def test_authors_are_the_owner_the_guests_and_whoever_gave_a_file(card, who, team, token, session):
    asked = card()
    assert [refusal(asked, each) for each in (who, token("approve"))] == [403, 403]
    answer(asked, team.bob)
    permissions.admit(session.pk, team.bob)
    permissions.admit_file(session.pk, team.cat)
    assert (tally(asked)["votes"], tally(asked)["awaited"]) == (0, ["dan"])

    Session.objects.update(owner=token("run", name="runner").key)
    assert refusal(asked, who) == 403
    Session.objects.update(owner=principals.TERMINAL.key)
    assert "admin" in tally(asked)["awaited"]
    permissions.admit(session.pk, who)
    assert refusal(asked, who) == 403


@pytest.mark.parametrize("loss", ["demoted", "removed", "revoked"])
def test_a_vote_lapses_with_its_voters_rights(
    card, who, team, token, session, loss, django_capture_on_commit_callbacks
):
    asked, first = card(TWO), token("approve") if loss == "revoked" else team.bob
    answer(asked, first)
    with django_capture_on_commit_callbacks(execute=True):
        if loss == "revoked":
            tokens.revoke(principals.live_tokens().get(), who)
        elif loss == "demoted":
            people.set_role(user_id(first), "viewer", who)
        else:
            people.remove(user_id(first), who)
    assert session.events.filter(type="vote").order_by("seq").last().data["votes"] == 0
    assert answer(asked, team.cat).status == "pending"
    assert answer(asked, team.dan).decided_by == "cat and dan"
    people.remove(user_id(team.dan), who)
    assert approvals.decision_on(asked).backing.quorum == ONE  # so a late yes is asked for again


def test_only_those_who_see_a_private_card_are_awaited(card, who, team, session):
    Audience.objects.create(profile_id=session.profile_id, keys=f" {who.key} {team.cat.key} ")
    assert tally(card())["awaited"] == ["cat"]


def test_a_requirement_reaches_the_cards_that_wait(card, who, team, require, monkeypatch):
    asked = card(ONE)
    require(site="other.example")
    assert tally(asked)["required"] == 1

    # It is set after this yes has read the card.
    monkeypatch.setattr(approvals, "_expire_if_due", lambda approval: require())
    assert answer(asked, team.bob).status == "pending"
    monkeypatch.undo()
    requirements.lift(Requirement.objects.get(site="shop.example").pk, who)
    assert (tally(asked)["required"], approvals.decision_on(asked)) == (1, None)
    assert answer(asked, team.bob).status == "approved"
    assert AuditEntry.objects.filter(summary__contains="two people for shop.example").count() == 2


def test_a_vote_is_counted_that_came_after_the_card_was_read(card, team, monkeypatch):
    def at_once(approval):
        monkeypatch.undo()
        answer(approval.pk, team.bob)

    for second, outcome in ((team.cat, "approved"), (team.bob, 409)):
        asked = card()
        monkeypatch.setattr(approvals, "_expire_if_due", at_once)
        assert (answer(asked, second).status if second is team.cat else refusal(asked, second)) == outcome


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        ({"scope": "standing"}, {}, {}),
        ({"scope": "standing"}, {"scope": "page"}, {"scope": "page"}),
        ({"scope": "standing"}, {"scope": "action"}, {}),
        ({"scope": "rows"}, {"scope": "rows"}, {"scope": "rows"}),
        ({"scope": "session", "effect": "read"}, {"scope": "session"}, {}),
        (
            {"scope": "session", "effect": "read"},
            {"scope": "standing", "effect": "read", "any_field": True},
            {"scope": "session", "effect": "read"},
        ),
        ({"allowance": TERMS}, {"allowance": TERMS | {"period": "day"}}, {}),
        (
            {"allowance": TERMS | {"expires_at": "2099-01-01"}},
            {"allowance": TERMS | {"expires_at": "2098-01-01"}},
            {"allowance": TERMS | {"expires_at": "2098-01-01"}},
        ),
    ],
)
def test_two_yeses_grant_what_they_have_in_common(first, second, common):
    first, second, common = (answers.Answer(decision="approve", **each) for each in (first, second, common))
    assert answers.in_common(first, second) == answers.in_common(second, first) == common


def backings(session):
    found = grants.for_session(session.pk, [SHOP])
    return sorted(each.backing.quorum for each in (*found.reads, *found.rules))


def test_two_make_a_rule_on_a_card_which_one_cannot_extend(card, who, team, session, client_of):
    answer(asked := card(), team.bob, scope="standing")
    assert not Rule.objects.exists()
    client, seen = client_of(User.objects.get(username="cat")), votes.tally(Approval.objects.get()).version
    assert "bob also asks for a rule everywhere for 30 days" in client.get("/approvals").text
    assert client.post(f"/approvals/{asked}", {"decision": "join:stale"}).status_code == 409
    assert "Approved by bob and cat" in client.post(f"/approvals/{asked}", {"decision": f"join:{seen}"}).text
    joint = Rule.objects.get()
    assert import_export.import_file(json.dumps(import_export.export(), default=str).encode(), who).added == 0
    grants.grant_rule(PAY, None, team.bob)
    assert (backings(session), Rule.objects.get(pk=joint.pk).expires_at) == ([ONE, TWO_OTHERS], joint.expires_at)
    people.remove(user_id(team.cat), who)
    assert backings(session) == [ONE, ONE]


def test_one_persons_known_read_waits_for_a_second(who, team, session, require, token, admin_client, client_of):
    forged = PAY.model_dump() | {"backing": {"quorum": 2}, "agreed_by": ["bob", "cat"]}
    (read,) = import_export.import_file(json.dumps([forged]).encode(), who).reads
    assert "Waits for" not in admin_client.get("/settings/sites").text
    require()
    assert "Waits for a second person" in admin_client.get("/settings/sites").text
    for alone, status in ((who, 409), (token("approve"), 409), (principals.API_TOKEN, 403)):
        assert refusal("known_read", read.pk, alone, call=agreements.agree) == status
    assert backings(session) == [ONE]

    wider = PAY.model_copy(update={"along_with": (Control(page="/", name="Sum"),)})
    grants.grant_read(wider, None, who)
    bob, path = client_of(User.objects.get(username="bob")), f"/agreements/known_read/{read.pk}"
    assert bob.post(path, {"seen": agreements.version_of(read)}).status_code == 409
    assert bob.post(path, {"seen": agreements.version_of(KnownRead.objects.get())}).status_code == 200
    assert backings(session) == [TWO]  # its maker is this session's author
    agreements.agree("known_read", read.pk, team.cat)
    grants.grant_read(PAY.model_copy(update={"along_with": (Control(page="/", name="Payee"),)}), None, who)
    assert (backings(session), len(KnownRead.objects.get(pk=read.pk).along_with)) == ([ONE, TWO_OTHERS], 1)


def test_an_allowance_needs_a_second_person_again_once_it_is_kept(who, team, session, require, admin_client):
    def backing():
        return spending.for_session(session.pk, None)[0].backing

    require()
    allowance = allowances.grant(allowances.Terms(**TERMS), who, session.pk)
    assert (backing().quorum, "Waits for a second person" in admin_client.get("/allowances").text) == (ONE, True)
    agreements.agree("allowance", allowance.pk, team.bob)
    assert (backing().quorum, backing().by) == (TWO, "admin and bob")
    Session.objects.update(policy="open")  # which counts as guarded there
    assert spending.for_session(session.pk, None)[0].lapse is None
    keeping.keep(allowance.pk, who)
    assert backing().quorum == ONE


def test_a_skills_rules_wait_for_a_second_person_with_each_release(who, team, session, require, admin_client):
    rule = RequestKind(origin=SHOP, method="POST", path="/pay", operation="")
    versions.add_version("pay", Definition(steps=[{"action": {"tool": "reload"}, "writes": [rule]}]), origin="edit")
    require()
    release = versions.release("pay", 1, team.bob, [rule])
    assert "Only bob has agreed" in admin_client.get("/skills/pay").text
    assert versions.backing(release.pk, session.pk).quorum == ONE
    agreements.agree("release", release.pk, team.cat)
    assert versions.backing(release.pk, session.pk).quorum == TWO_OTHERS
    assert versions.backing(versions.release("pay", 1, team.bob, [rule]).pk, session.pk).quorum == ONE
    assert refusal("release", release.pk, team.dan, call=agreements.agree) == 404


def test_an_admin_is_warned_and_bad_input_is_named(who, admin_user, client_of, member):
    client, profile = client_of(admin_user), profiles.named("bank", who)

    def post(**form):
        return client.post("/settings/two-person/require", form)

    for site in ("com", "a b", "bank.example:99999", "..", "https://bank.example/pay"):
        assert post(site=site).text.startswith("Site: "), site
    assert "either a site or a profile" in post().text
    assert post(profile="none").status_code == 404
    assert [post(profile=profile.key).status_code, post(site="HTTPS://*.Bank.example:0443/").status_code] == [200, 200]
    rows = requirements.listed(who)
    assert list(map(str, rows)) == ["the profile bank", "bank.example:443"]
    assert [len(requirements.for_profile(rows, each)) for each in (profile.pk, profile.pk + 1)] == [2, 1]
    assert "Only admin can approve here" in client.get("/settings/two-person").text
    member("operator", "bob")
    assert "no task that either of them gives" in client.get("/settings/two-person").text


def test_a_session_without_votes_makes_no_query_for_them(session, who, django_assert_num_queries):
    grants.grant_read(PAY, None, who)
    with django_assert_num_queries(2):
        grants.for_session(session.pk, [SHOP])


def test_the_card_is_drawn_again_for_a_new_guest_and_for_a_new_owner_of_its_schedule(
    card, who, team, session, django_capture_on_commit_callbacks
):
    versions.add_version("pay", Definition(steps=[{"action": {"tool": "go_back"}}]))
    versions.release("pay", 1, who)
    schedule = editing.create(team.bob, editing.Changes(cron="0 7 * * *", skill="pay"))
    Session.objects.update(schedule=schedule)
    card()
    for change, awaited in (
        (lambda: permissions.admit(session.pk, team.cat), ["dan"]),
        (lambda: editing.change(schedule.pk, who, editing.Changes(skill="pay")), ["bob", "dan"]),
    ):
        with django_capture_on_commit_callbacks(execute=True):
            change()
        assert session.events.filter(type="vote").order_by("seq").last().data["awaited"] == awaited


def test_whoever_runs_a_schedule_now_is_an_author(who, team):
    versions.add_version("pay", Definition(steps=[{"action": {"tool": "go_back"}}]))
    versions.release("pay", 1, who)
    schedule = editing.create(team.bob, editing.Changes(cron="0 7 * * *", skill="pay"))
    assert voters.InSession(firing.run_now(schedule.pk, who).session_id).authors == {team.bob.key, who.key}


def test_a_private_card_with_too_few_voters_says_so_and_a_shared_token_brings_its_maker(
    card, require, team, token, session
):
    profile = profiles.named("payroll", team.bob)
    privacy.set_private(profile.pk, team.bob, private=True)
    Session.objects.update(owner=team.bob.key, profile=profile, source_profile=profile.pk)
    asked = card(ONE)
    required = require(site="", profile="payroll", author_may_agree=True)
    reply = documents.chat_reply(Session.objects.get())
    assert (reply["required"], reply["awaited"]) == (2, ["bob"])
    assert "Share its profile" in reply["warning"]
    assert "shared with another operator" in requirements.warning(required)
    assert AuditEntry.objects.filter(summary__contains="too few who may see it").count() == 1

    sharing.share(profile, [token("approve").key], team.bob)
    assert (tally(asked)["awaited"], requirements.warning(required)) == (["admin", "bob"], "")
    assert "warning" not in documents.chat_reply(Session.objects.get())
