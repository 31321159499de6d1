"""Known reads and rules: made from cards, listed, counted, revoked, exported and imported."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from agentcore.events import CallDecided
from agentcore.security.gate.rules import Rule as RequestKind
from dashboard.lib.errors import Refused
from dashboard.models import AuditEntry, KnownRead, Rule
from dashboard.services.permits import grants, import_export
from dashboard.services.records import log
from tests.dashboard.conftest import answer

SHOP = "https://shop.example"
ITEM = {"origin": SHOP, "control": {"page": "/", "role": "button", "name": "Find"}, "operation": "POST /api"}


def held_in(session_id):
    found = grants.for_session(session_id, [SHOP])
    return len(found.reads), len(found.rules)


@pytest.mark.parametrize(
    ("given", "here", "elsewhere"),
    [
        ({"scope": "once"}, (0, 0), (0, 0)),
        ({"scope": "page"}, (0, 0), (0, 0)),
        ({"scope": "session"}, (0, 1), (0, 0)),
        ({"scope": "standing"}, (0, 1), (0, 1)),
        ({"scope": "session", "effect": "read"}, (1, 0), (0, 0)),
        ({"scope": "standing", "effect": "read"}, (1, 0), (1, 0)),
    ],
)
def test_a_permit_is_stored_once_and_reaches_as_far_as_its_scope(ask, who, session, given, here, elsewhere):
    for approval in (ask(), ask()):
        answer(approval.pk, who, **given)
    assert (held_in(session.pk), held_in("another")) == (here, elsewhere)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"effect": "read"}, "session or standing"),
        ({"effect": "read", "scope": "standing", "decision": "deny"}, "No known read"),
        ({"effect": "read", "scope": "standing", "any_field": True}, "any field"),
        ({"scope": "action"}, "rest of an action"),
    ],
)
def test_an_answer_reaches_no_further_than_its_card_offers(ask, who, given, cause):
    approval = ask()
    with pytest.raises(Refused, match=cause):
        answer(approval.pk, who, **given)
    approval.refresh_from_db()
    assert approval.status == "pending"


def test_somebody_held_to_strict_makes_no_known_read(ask, token):
    limited = token("approve", ceiling="strict")
    with pytest.raises(Refused, match="looser"):
        answer(ask().pk, limited, scope="standing", effect="read")
    with pytest.raises(Refused, match="looser"):
        import_export.import_file(json.dumps([ITEM]).encode(), limited)


def test_sites_lists_counts_and_revokes(ask, who, session, admin_client):
    answer(ask("<b>search</b>").pk, who, scope="standing", effect="read")
    for name in ("autosave", "old"):
        answer(ask(name).pk, who, scope="standing")
    Rule.objects.filter(operation__contains="old").update(expires_at=timezone.now())
    grants.grant_rule(RequestKind(origin=SHOP, method="POST", path="/carts/*", operation=""), None, who)
    read = KnownRead.objects.get()
    log.append(
        session.pk,
        CallDecided(verdict="pass", code="known_read", method="POST", url="", permit_id=read.pk).model_dump(),
    )

    page = admin_client.get("/settings/sites").text
    for words in ("Button “&lt;b&gt;search", "used 1 time", "Button “autosave”", "bound to no control", "/carts/*"):
        assert words in page
    assert "“old”" not in page
    assert admin_client.get("/settings/rules").url == "/settings/sites"
    admin_client.post(f"/settings/known-reads/{read.pk}/revoke")
    admin_client.post(f"/settings/rules/{grants.live_rules().get(method='').pk}/revoke")
    assert held_in(session.pk) == (0, 0)
    assert AuditEntry.objects.filter(summary__startswith="Revoked").count() == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_comes_back_whole_and_only_once(ask, who, session, admin_client, encoding):
    answer(ask("Größe").pk, who, scope="standing", effect="read")
    answer(ask("save").pk, who, scope="standing")
    grants.grant_rule(RequestKind(origin=SHOP, method="POST", path="/carts/*", operation=""), None, who)

    def stored():
        found = grants.for_session(session.pk, [SHOP])
        return [each.model_dump(exclude={"id"}) for each in found.reads + found.rules], [
            each.rule for each in found.unbound
        ]

    before, exported = stored(), admin_client.get("/settings/sites/export").text.replace("\n", "\r\n").encode(encoding)
    KnownRead.objects.all().delete()
    Rule.objects.all().delete()
    for _ in range(2):
        admin_client.post("/settings/sites/import", {"file": SimpleUploadedFile("sites.json", exported)})
        assert stored() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"origin,name", "not JSON"),
        (b'{"bookmarks": []}', "no list of known reads"),
        ([ITEM, ITEM | {"origin": "shop"}], "Entry 2 of “items”, origin: must be an origin"),
        ([ITEM, {"origin": SHOP, "operation": "POST /"}], "Entry 2 of “items”, control: Field required"),
        ([ITEM | {"control": {"page": "/", "name": None}, "operation": "message"}], "names no operation"),
        ([ITEM] * 5001, "5,000 entries"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_list_names_its_fault_and_adds_nothing(who, content, cause):
    with pytest.raises(Refused, match=cause):
        import_export.import_file(content if isinstance(content, bytes) else json.dumps(content).encode(), who)
    assert not KnownRead.objects.exists()
