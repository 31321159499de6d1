import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from agentcore import events
from agentcore.security.gate.quorum import Quorum
from dashboard.access import person
from dashboard.models import Allowance, Approval, AuditEntry, Skill
from dashboard.services import approvals, audit
from dashboard.services.permits import grants
from dashboard.services.records import log
from dashboard.services.skills import versions
from dashboard.services.team import people, policy_limits, sharing
from dashboard.services.vault import secrets
from tests.dashboard.conftest import answer


@pytest.fixture
def happen(session):
    def happen(*happenings):
        for event in happenings:
            log.append(session.pk, event.model_dump())

    return happen


def write(write_id, url="https://shop.example/orders", by="ann"):
    return events.WriteReleased(method="POST", url=url, released_by=by, write_id=write_id)


def exported(client, **filters):
    response = client.get("/audit.csv", filters)
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def test_each_write_has_who_released_it_and_the_answer_also_once_its_session_is_deleted(admin_client, session, happen):
    happen(
        events.Message(text="Order a lamp", author="admin"),
        write("a"),
        write("b", by="the open policy"),
        write("c"),
        write("d"),
        events.WriteAnswered(write_id="b", status=500),
        events.WriteAnswered(write_id="a", status=201),
        events.WriteAnswered(write_id="c", failure="The page had given up on it.", sent=False),
        events.BackgroundWrite(method="POST", url="https://shop.example/orders", kind="background", status=204),
    )
    session.delete()
    rows = exported(admin_client)
    assert [(row["actor"], row["answer"]) for row in rows] == [
        ("ann", "201"),
        ("the open policy", "500"),
        ("ann", "Not sent. The page had given up on it."),
        ("ann", ""),
        ("the gate, as background traffic", "204"),
    ]
    assert {(row["summary"], row["site"], row["session_title"], row["started_by"]) for row in rows} == {
        ("POST https://shop.example/orders", "shop.example", "Order a lamp", "admin")
    }
    assert "Order a lamp (deleted)" in admin_client.get("/audit").text


def test_each_denial_is_there_once(who, ask, happen):
    answer(ask("pay").pk, who, decision="deny", note="Too dear")
    approvals.decision_on(ask("late", seconds=0).pk)
    happen(
        events.Step(step=1, source="agent", summary="Click", exit_code=3, denied=True),
        events.Step(step=2, source="command", summary="Click Pay", exit_code=3, result="This session is read-only."),
        events.Step(step=3, source="command", summary="Click", exit_code=1, result="There is no such element."),
    )
    assert list(AuditEntry.objects.order_by("pk").values_list("kind", "actor", "summary", "answer")) == [
        ("denial", "admin", "POST pay", "Too dear"),
        ("denial", "nobody", "POST late", "Nobody decided in time."),
        ("denial", "the gate", "Click Pay", "This session is read-only."),
    ]


def test_the_filter_finds_every_approval_whatever_came_of_it(admin_client, who, ask, member, happen):
    ann, anna = person(member("operator", "ann")), person(member("operator", "anna"))
    sent = answer(ask("sent").pk, ann)
    happen(write("a").model_copy(update={"approval_id": sent.pk, "code": "approved"}))
    approvals.void(answer(ask("unsent").pk, anna).pk, "The page had changed.")
    answer(ask("read").pk, ann, scope="session", effect="read")
    answer(ask("rule").pk, who, scope="standing")
    answer(ask("denied").pk, ann, decision="deny")
    several = ask("one")
    several.question["requests"] = [several.question["request"] | {"url": url} for url in ("one", "two")]
    several.save()
    answer(several.pk, anna)

    def found(**filters):
        return [(row["kind"], row["summary"], row["code"]) for row in exported(admin_client, **filters)]

    assert [rest for _, *rest in found(kind="approval")] == [
        ["POST sent", "once"],
        ["POST unsent", "once"],
        ["POST read", "read"],
        ["POST rule", "standing"],
        ["POST one\nPOST two", "once"],
    ]
    assert found(approver="Ann") == [
        ("approval", "POST sent", "once"),
        ("write", "POST https://shop.example/orders", "approved"),
        ("approval", "POST read", "read"),
    ]
    assert found(q="unsent", kind="denial") == [("denial", "POST unsent", "void")]


def test_each_of_two_people_finds_their_approval_and_its_write(admin_client, ask, member, token, happen):
    Approval.objects.filter(pk=(card := ask("pay")).pk).update(quorum=Quorum.TWO)
    answer(card.pk, person(member("operator", "ann")))
    answer(card.pk, token("approve"))
    happen(write("a").model_copy(update={"approval_id": card.pk, "code": "approved"}))
    for name in ("ann", "admin", "robot (token)"):
        found = [(row["kind"], row["code"], row["approval_id"]) for row in exported(admin_client, approver=name)]
        assert found == [("approval", "vote", card.pk), ("approval", "once", card.pk), ("write", "approved", card.pk)]


def test_a_write_names_its_rule_skill_or_allowance_and_who_granted_it_after_that_is_gone(
    admin_client, who, ask, member, session, happen
):
    ann = person(member("operator", "ann"))
    answer(ask("save").pk, ann, scope="standing")
    [rule] = grants.for_session(session.pk, ["https://shop.example"]).rules
    grants.revoke_rule(int(rule.id), who)  # while its write waits behind another
    version = Skill.objects.create(key="restock").versions.create(number=3, content={"steps": []})
    release = version.releases.create(released_by="bob")
    allowance = Allowance.objects.create(title="Lamps", granted_by="cy")
    facts = [
        {"released_by": f"the rule for {rule}", "code": "rule", "permit_id": rule.id, "granted_by": rule.granted_by},
        {"released_by": "the rule POST /orders", "code": "skill_rule", "permit_id": release.pk},
        {"released_by": "the allowance “Lamps”, granted by cy", "code": "allowance", "allowance_id": allowance.pk},
    ]
    ids = [rule.id, release.pk, allowance.pk]
    happen(*(write("a").model_copy(update=each) for each in facts))
    versions.delete("restock", who)
    allowance.delete()
    rows = exported(admin_client, kind="write")
    assert [(row["actor"], row["approvers"]) for row in rows] == [
        ("the rule for button “save”: POST /orders/* (save), granted by ann", "ann"),
        ("version 3 of the skill restock, released by bob", "bob"),
        ("the allowance “Lamps”, granted by cy", "cy"),
    ]
    assert [row["grant_id"] for row in rows] == ids
    assert [row["hash"] for row in rows] == [
        each.hash for each in AuditEntry.objects.filter(kind="write").order_by("pk")
    ]


def test_changes_to_rules_secrets_and_people_are_there_and_no_secret_is(admin_client, who, ask, member):
    ann = member("viewer", "ann")
    answer(ask("save").pk, who, scope="standing")
    grants.revoke_rule(grants.live_rules().get().pk, who)
    policy_limits.limit_role("operator", "strict", who)
    secret = secrets.store(secrets.NewSecret(name="pw", value="plum-Orbit-7731", sites=["example.com"]), who)
    sharing.share(secret, [person(ann).key], who)
    secrets.remove(secret.pk, who)
    people.set_role(ann.pk, "operator", who)
    people.remove(ann.pk, who)
    assert [(row["kind"], row["summary"]) for row in exported(admin_client, actor="admin")] == [
        ("approval", "POST save"),
        ("rule", "Allowed everywhere for 30 days: button “save”: POST /orders/* (save) on https://shop.example"),
        ("rule", "Revoked the rule button “save”: POST /orders/* (save) on https://shop.example"),
        ("rule", "Set the loosest policy of operators to strict"),
        ("secret", "Stored the secret pw for example.com"),
        ("secret", "Shared the secret pw with ann"),
        ("secret", "Removed the secret pw"),
        ("people", "Changed ann from viewer to operator"),
        ("people", "Removed ann"),
    ]


def test_it_shows_last_week_unless_filtered_otherwise(admin_client, session):
    now = timezone.now()
    audit.record("ann", "write", "POST https://shop.example/100%", session.pk, answer="500")
    audit.record("bob", "secret", "recent")
    audit.record("bob", "secret", "old")
    AuditEntry.objects.filter(summary="old").update(created_at=(then := now - timedelta(days=8)))
    for filters, expected in (
        ({}, ["PO", "re"]),
        ({"days": 0}, ["ol", "PO", "re"]),
        ({"since": then.date(), "until": then.date()}, ["ol"]),
        ({"kind": "secret", "q": ""}, ["re"]),
        ({"actor": "ANN"}, ["PO"]),
        ({"session": session.pk}, ["PO"]),
        ({"q": "% 500"}, ["PO"]),
        ({"q": "\0"}, []),
    ):
        shown = [entry.summary[:2] for entry, *_ in admin_client.get("/audit", filters).context["entries"]]
        assert shown[::-1] == [row["summary"][:2] for row in exported(admin_client, **filters)] == expected, filters
    for bad in ({"since": "soon"}, {"kind": "all"}, {"days": -1}, {"cursor": "x"}, {"cursor": "1-x"}):
        assert admin_client.get("/audit", bad).status_code == 400, bad


def test_pages_keep_the_filters_and_lose_nothing(admin_client):
    for number in range(130):
        audit.record("ann", "rule" if number % 10 else "secret", str(number))
    first = admin_client.get("/audit", {"kind": "rule"}).context
    second = admin_client.get(f"/audit?{first['query']}&cursor={first['next']}").context
    shown = [int(entry.summary) for entry, *_ in first["entries"] + second["entries"]]
    assert shown == [number for number in reversed(range(130)) if number % 10]


def test_text_stays_text_in_the_page_and_in_a_spreadsheet(admin_client):
    formulas = ['=HYPERLINK("http://x.example")', "+1", "-1", "@SUM(A1)", "\t=1", " =1"]
    for text in (*formulas, 'Заказ, "лампа"\nи 灯', "<script>"):
        audit.record(text, "rule", text, answer=text)
    rows = exported(admin_client)
    for column in ("actor", "summary", "answer"):
        assert [row[column] for row in rows] == [*(f"'{each}" for each in formulas), 'Заказ, "лампа"\nи 灯', "<script>"]
    assert "<script>" not in admin_client.get("/audit").text


def test_filters_mind_the_case_of_no_script(db):
    audit.record("Ёлка (Çağ)", "approval", "Заказ: Größe ΟΔΟΣ", approvers="İpek Öz")
    for name, text, count in [
        ("actor", "ёЛКА (çAĞ", 1),
        ("actor", "ёлка .çağ", 0),
        ("actor", "öZ", 1),
        ("approver", "ipek öz", 1),
        ("approver", "öz", 0),
        ("q", "ЗАКАЗ GRÖßE οδος", 1),
    ]:
        assert audit.matching(audit.Filters(**{name: text})).count() == count, text
