import json

import pytest

from agentcore.security.gate.protocols.decode import read_request
from agentcore.security.gate.rules import Rule
from tests.agentcore.security.pages import button, serve


def rule(path, body=None, method="POST", origin="https://shop.example", **options):
    encoded = body.encode() if isinstance(body, str) else json.dumps(body).encode() if body else b""
    return Rule.covering(read_request(method, origin + path, {}, encoded, **options))


@pytest.mark.parametrize("name", ["7", "123456", "0b9f6c1e-5d0a-4c57-9a3e-1f2d3c4b5a69", "5f2b9c0ae1d34f77"])
def test_an_id_is_a_wildcard(name):
    assert str(rule(f"/notes/{name}/save")) == "POST https://shop.example/notes/*/save"


@pytest.mark.parametrize(
    ("allowed", "other"),
    [
        (rule("/orders/7"), rule("/orders/delete")),
        (rule("/orders/7"), rule("/orders/*")),
        (rule("/orders/7"), rule("/orders/7", method="DELETE")),
        (rule("/orders/7"), rule("/orders/7", "_method=delete")),
        (rule("/api"), rule("/api", origin="https://other.example")),
        (rule("/api"), rule("/api", partial=True)),
        (rule("/api?action=search"), rule("/api?action=wipe")),
        (rule("/api", {"method": "search"}), rule("/api", {"method": "wipe"})),
        (rule("/api", [{"method": "search"}]), rule("/api", [{"method": "search"}, {"method": "wipe"}])),
        (rule("/api", {"params": {"method": "read"}}), rule("/api", {"params": {"method": "unlink"}})),
        (rule("/api", {"q": "boots"}), rule("/api", {"deleteId": 4})),
        (rule("/api", {"what": "search"}), rule("/api", {"what": "items.delete"})),
        (rule("/api", {"query": "mutation A{search}"}), rule("/api", {"query": "mutation A{wipe}"})),
        (rule("/api", "query=mutation{search}"), rule("/api", "query=mutation{wipe}")),
        tuple(rule("/api", {"extensions": {"persistedQuery": {"sha256Hash": each}}}) for each in "ab"),
    ],
    ids=str,
)
def test_a_rule_does_not_cover_another_kind_of_request(allowed, other):
    assert allowed != other


def test_a_rule_covers_other_values():
    assert rule("/api/1", {"method": "search", "q": "a"}) == rule("/api/2", {"method": "search", "q": "b", "page": 2})


async def test_a_page_rule_ends_with_the_page(guarded, site):
    guarded.host.answer = {"status": "approved", "scope": "page"}
    await guarded("open " + serve(site, button("post('/notes/'+Date.now(),{text:'a'})")), *["click button"] * 3)
    [question] = guarded.host.questions
    assert str(question.rule) == f"POST {site.url}/notes/*"
    await guarded("reload", "click button")
    assert (len(guarded.host.questions), len(site.writes)) == (2, 4)


async def test_a_standing_rule_for_one_submit_button_lasts_until_it_is_revoked(guarded, site):
    form = "<form method=post><button name=go value=a>Look</button><button name=go value=b>Tidy</button></form>"
    await guarded("open " + serve(site, form))
    await guarded.fails("click {Look}", 3)
    guarded.host.unbound_rules.add(guarded.host.questions[0].rule)
    await guarded("click {Look}")
    assert guarded.host.of_type("write")[0].released_by == f"the rule POST {site.url}/page (go=a)"
    await guarded.fails("click {Tidy}", 3)
    guarded.host.unbound_rules.clear()
    await guarded.fails("click {Look}", 3)
    assert [each.body for each in site.writes] == [b"go=a"]


@pytest.mark.parametrize("policy", ["strict", "read-only"])
async def test_rules_hold_under_guarded_only(make_pilot, site, policy):
    pilot = make_pilot(policy)
    pilot.host.unbound_rules.add(rule("/effect", origin=site.url))
    await pilot("open " + serve(site, button("post('/effect')")))
    await pilot.fails("click button", 3)
    assert not site.effects
