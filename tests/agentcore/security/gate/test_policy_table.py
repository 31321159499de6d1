"""Each kind of traffic under each policy, with no browser."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from agentcore.security.gate.facts import ActionFacts, CallFacts, Cause, Consent
from agentcore.security.gate.permits import Control, Permit, Permits, UnboundRule, Use
from agentcore.security.gate.policy import decide, decide_action
from agentcore.security.gate.protocols.decode import read_message, read_request
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.verdicts import Pass, Release

SHOP = "https://shop.example"
POLICIES = ("read-only", "strict", "guarded", "open")
YES = Consent("Ann", "1")


def request(body=b"", path="/api", method="POST", **options):
    return read_request(
        method, SHOP + path, {}, body if isinstance(body, bytes) else json.dumps(body).encode(), **options
    )


def message(body, url="wss://shop.example/socket"):
    return read_message(url, body if isinstance(body, bytes) else json.dumps(body).encode())


def cause(name, role="button", gesture="", **options):
    typing = role == "textbox" and not gesture
    use = Use(origin=SHOP, control=Control(page="/", role=role, name=name), gesture=gesture, is_typing=typing)
    return Cause(use, edits_field=typing, **options)


def permit(of, call, along_with=()):
    (operation,) = call.operations(SHOP)
    control, gesture = (of.use.control, of.use.gesture) if of else (None, "")
    companions = tuple(each.use.control for each in along_with)
    return Permit(id="p", origin=SHOP, control=control, gesture=gesture, operation=operation, along_with=companions)


def reads(*permits):
    return Permits(reads=permits)


POST, GET, OPAQUE = request({"q": "a"}), request(method="GET"), message(b"\xff\x01")
SEARCH, SAVE, SAID = request({"op": "search"}), request({"op": "save"}), message(["a", 1])
FIND, APPLY, DELETE = cause("Find"), cause("Apply"), cause("Delete", risky=True)
TYPING, NOTE, ENTER = cause("Search", "textbox"), cause("Note", "textbox"), cause("Search", "textbox", "Enter")
KNOWN, OWN = reads(permit(FIND, POST)), reads(permit(None, POST))
RULE, UNBOUND = Permits(rules=(permit(FIND, POST),)), Permits(unbound=(UnboundRule("1", Rule.covering(POST)),))
ANY_FIELD = reads(permit(TYPING, SEARCH).for_any_field())

WRITE = "read_only write write open_policy"
READ, KNOWN_READ, BACKGROUND = (f"{code} " * 4 for code in ("read", "known_read", "background"))


def if_guarded(code):
    return f"read_only write {code} open_policy"


# The reason code under each of POLICIES. The cause is a click on Find, unless a row says otherwise.
TABLE = {
    "a POST": ({}, WRITE),
    "a socket message": ({"call": SAID}, WRITE),
    "what cannot be decoded": ({"call": OPAQUE}, WRITE),
    "a GET": ({"call": GET}, READ),
    "a ping": ({"call": message({"type": "ping"})}, "housekeeping " * 4),
    "a ping that is what was typed": ({"call": message(b"ping"), "carries_entered": True}, WRITE),
    "a click's lone digit": ({"call": message(b"3")}, WRITE),
    "a timer's lone digit": ({"call": message(b"3"), "sender": "timer"}, "housekeeping " * 4),
    "a GraphQL query": ({"call": request({"query": "{a}"})}, "query " * 4),
    "a query that the agent typed": ({"call": request({"query": "{a}"}), "query_was_typed": True}, WRITE),
    "a mutation by GET": ({"call": request(path="/?query=mutation{a}", method="GET")}, WRITE),
    "telemetry": ({"is_telemetry": True}, "telemetry telemetry telemetry open_policy"),
    "an operator's write": ({"operator": "Ann"}, "operator " * 4),
    "a token refresh": ({"refreshes_token": True}, "token_refresh " * 4),
    "a token refresh with typed text": ({"refreshes_token": True, "carries_entered": True}, WRITE),
    # GETs that may be writes
    "a GET after a risk": ({"call": GET, "follows_risk": True}, "read_only follows_risk follows_risk open_policy"),
    "a poll after a risk": ({"call": GET, "follows_risk": True, "likeness": "same"}, READ),
    "the redirect of a release": ({"call": GET, "follows_risk": True, "is_redirect_of_allowed": True}, READ),
    "a risky link that is a known read": (
        {"call": GET, "follows_risk": True, "cause": DELETE, "permits": reads(permit(DELETE, GET))},
        KNOWN_READ,
    ),
    "a GET in a skill's ruled step": (
        {"call": GET, "follows_risk": True, "in_ruled_step": True},
        "read_only follows_risk read open_policy",
    ),
    "a navigation with a token": (
        {"call": request(path="/?sectok=a1", method="GET"), "navigation": True},
        "read_only forgery_token forgery_token open_policy",
    ),
    "a fetch with a token": ({"call": request(path="/?sesskey=a1", method="GET")}, READ),
    "a leak": ({"call": GET, "navigation": True, "leaks": True}, "leak leak leak read"),
    # Background
    "before the agent acts": ({"page_is_untouched": True, "cause": None}, BACKGROUND),
    "before it acts, to another site": ({"page_is_untouched": True, "cause": None, "within_site": False}, WRITE),
    "before it acts, a form": ({"page_is_untouched": True, "cause": None, "navigation": True}, WRITE),
    "before it acts, with typed text": ({"page_is_untouched": True, "cause": None, "carries_entered": True}, WRITE),
    "before it acts, undecoded": ({"page_is_untouched": True, "cause": None, "call": OPAQUE}, WRITE),
    "a repeat": ({"likeness": "same"}, BACKGROUND),
    "a repeat with another number": ({"likeness": "similar", "sender": "timer"}, WRITE),
    "a timer's counter": ({"likeness": "counted", "sender": "timer"}, BACKGROUND),
    "a click that continues the counter": ({"likeness": "counted"}, WRITE),
    # Known reads
    "a known read": ({"permits": KNOWN}, KNOWN_READ),
    "a known read, undecoded": ({"call": OPAQUE, "permits": reads(permit(FIND, OPAQUE))}, KNOWN_READ),
    "another control": ({"permits": KNOWN, "cause": APPLY}, WRITE),
    "another operation": ({"call": SAVE, "permits": reads(permit(FIND, SEARCH))}, WRITE),
    "another site's known read": (
        {"permits": reads(permit(FIND, POST).model_copy(update={"origin": "https://a.b"}))},
        WRITE,
    ),
    "Enter where typing is known": (
        {"cause": ENTER, "earlier": (TYPING,), "permits": reads(permit(TYPING, POST))},
        WRITE,
    ),
    "a batch with an unknown member": (
        {"call": request([{"op": "search"}, {"op": "save"}]), "permits": reads(permit(FIND, SEARCH))},
        WRITE,
    ),
    "a batch of known members": (
        {
            "call": request([{"op": "search"}, {"op": "save"}]),
            "permits": reads(permit(FIND, SEARCH), permit(FIND, SAVE)),
        },
        KNOWN_READ,
    ),
    "after an unknown click": ({"permits": KNOWN, "earlier": (APPLY,)}, WRITE),
    "before an unknown click": ({"permits": KNOWN, "later": (APPLY,)}, WRITE),
    "after its companion": ({"permits": reads(permit(FIND, POST, [APPLY])), "earlier": (APPLY,)}, KNOWN_READ),
    "its companion alone": ({"permits": reads(permit(FIND, POST, [APPLY])), "cause": APPLY}, WRITE),
    "after another known read": (
        {"permits": reads(*KNOWN.reads, permit(APPLY, SEARCH)), "earlier": (APPLY,)},
        KNOWN_READ,
    ),
    "carrying unknown input": ({"permits": KNOWN, "carried": (NOTE.use,)}, WRITE),
    "carrying input known elsewhere": (
        {"permits": reads(*KNOWN.reads, permit(NOTE, SEARCH)), "carried": (NOTE.use,)},
        WRITE,
    ),
    "carrying known input": ({"permits": reads(*KNOWN.reads, permit(NOTE, POST)), "carried": (NOTE.use,)}, KNOWN_READ),
    "on a page with denied input": (
        {"permits": KNOWN, "page_holds_denied_input": True},
        "denied_input denied_input denied_input known_read",
    ),
    "typing in any field": ({"call": SEARCH, "cause": NOTE, "permits": ANY_FIELD}, KNOWN_READ),
    "a click beside any field": ({"call": SEARCH, "permits": ANY_FIELD}, WRITE),
    "any field, with no operation": (
        {"call": SAID, "cause": NOTE, "permits": reads(permit(TYPING, SAID).for_any_field())},
        WRITE,
    ),
    "the page's own": ({"permits": OWN, "cause": None}, KNOWN_READ),
    "the page's own, during an action": ({"permits": OWN, "sender": "timer", "likeness": "first"}, KNOWN_READ),
    "a click beside the page's own": ({"permits": OWN, "likeness": "first"}, WRITE),
    "a click that a timer sends": ({"permits": OWN, "sender": "timer"}, WRITE),
    # Rules and earlier answers
    "a rule": ({"permits": RULE, "earlier": (NOTE,), "carried": (NOTE.use,)}, if_guarded("rule")),
    "another control's rule": ({"permits": RULE, "cause": APPLY}, WRITE),
    "a rule after an unknown click": ({"permits": RULE, "earlier": (APPLY,)}, WRITE),
    "a rule for a risky control": (
        {"permits": Permits(rules=(permit(DELETE, POST),)), "cause": DELETE},
        if_guarded("rule"),
    ),
    "an unbound rule": ({"permits": UNBOUND}, if_guarded("rule")),
    "an unbound rule and a risky control": ({"permits": UNBOUND, "cause": DELETE}, WRITE),
    "a skill's rule and a risky control": (
        {"permits": Permits(unbound=(UnboundRule("1", Rule.covering(POST), of_skill=True),)), "cause": DELETE},
        if_guarded("skill_rule"),
    ),
    "the write origin": ({"to_write_origin": True}, if_guarded("write_origin")),
    "the rest of an action": ({"grant": YES}, if_guarded("approved_action")),
    "the rest of a sign-in": ({"sign_in": YES}, if_guarded("sign_in")),
    "a 307": ({"redirect": YES}, if_guarded("redirect")),
    "a redo": ({"redo": YES}, "read_only redo redo open_policy"),
    "a retry after a no": ({"denied_before": True}, "read_only denied_before denied_before open_policy"),
    # The security model
    "a POST that it finds to read": ({"opinion": "read"}, if_guarded("model_read")),
    "the same after a risky control": ({"opinion": "read", "cause": DELETE}, WRITE),
    "the same on a page with an injection": ({"opinion": "read", "page_has_injection": True}, WRITE),
    "the same without a schema": ({"opinion": "read", "call": request(b"\x08\x01")}, WRITE),
    "a link that it has yet to see": (
        {"call": GET, "follows_click": True, "opinion": "pending"},
        "read read link read",
    ),
    "a link that it doubts": ({"call": GET, "follows_click": True, "opinion": "change"}, "read read model_doubt read"),
    "a link when it fails": ({"call": GET, "follows_click": True, "opinion": "failed"}, READ),
}


def facts_of(policy, given):
    return CallFacts(**{"policy": policy, "call": POST, "origin": SHOP, "cause": FIND} | given)


@pytest.mark.parametrize("name", TABLE)
def test_each_call_under_each_policy(name):
    given, codes = TABLE[name]
    assert [decide(facts_of(policy, given)).code for policy in POLICIES] == codes.split()


def test_facts_survive_json():
    adapter = TypeAdapter(CallFacts)
    for given_facts, _ in TABLE.values():
        facts = facts_of("guarded", given_facts)
        assert adapter.validate_json(adapter.dump_json(facts)) == facts


@pytest.mark.parametrize(
    ("given", "codes"),
    [
        ({"verb": "activate"}, "read read read read"),
        ({"verb": "activate", "risky": True}, "read_only read read read"),
        ({"verb": "activate", "risky": True, "is_known_read": True}, "read read read read"),
        ({"verb": "activate", "risky": True, "worker_has_socket": True}, "read_only worker_socket worker_socket read"),
        ({"verb": "script", "is_own_app": True}, "read_only script script read"),
        ({"verb": "export"}, "read_only export export read"),
        ({"verb": "enter", "enters_card": True}, "read_only card_field card_field read"),
        ({"verb": "enter", "starts_code_sign_in": True}, "read read code_sign_in read"),
        ({"verb": "navigate", "leaks": True}, "leak leak leak read"),
    ],
    ids=str,
)
def test_each_action_under_each_policy(given, codes):
    assert [decide_action(ActionFacts(policy, **given)).code for policy in POLICIES] == codes.split()


CAUSES = st.sampled_from([FIND, APPLY, DELETE, TYPING, NOTE, ENTER])
CALLS = [POST, SEARCH, SAVE, SAID, OPAQUE, GET, request(method="DELETE"), request(partial=True)]
PERMITS = st.lists(st.builds(permit, st.none() | CAUSES, st.sampled_from(CALLS)), max_size=12).map(tuple)
CONSENTS = st.none() | st.just(YES)
FLAGS = [name for name, kind in CallFacts.__annotations__.items() if kind is bool]
FACTS = st.builds(
    CallFacts,
    policy=st.sampled_from(POLICIES),
    call=st.sampled_from(CALLS),
    origin=st.just(SHOP),
    cause=st.none() | CAUSES,
    earlier=st.lists(CAUSES, max_size=1).map(tuple),
    sender=st.sampled_from(["action", "timer", "unknown"]),
    likeness=st.sampled_from(["same", "counted", "similar", "first", "different"]),
    opinion=st.sampled_from(["none", "pending", "read", "change", "failed"]),
    permits=st.builds(Permits, PERMITS, PERMITS, st.just(UNBOUND.unbound)),
    **dict.fromkeys(("redirect", "grant", "sign_in"), CONSENTS),
    **dict.fromkeys(FLAGS, st.booleans()),
)


@given(FACTS, CONSENTS)
def test_read_only_releases_nothing_but_known_reads(facts, redo):
    facts = replace(facts, policy="read-only", redo=redo, leaks=False)
    verdict = decide(facts)
    assert not isinstance(verdict, Release)
    if isinstance(verdict, Pass) and not facts.call.is_safe:
        assert verdict.code in ("background", "token_refresh") or verdict.permit in facts.permits.reads


@given(FACTS)
def test_under_strict_nothing_but_a_card_releases(facts):
    assert not isinstance(decide(replace(facts, policy="strict")), Release)


@given(FACTS, st.sampled_from([OPAQUE, request(b"\xff\x01"), request({"query": "{a}"}, partial=True)]))
def test_what_cannot_be_decoded_passes_only_by_a_persons_word(facts, call):
    verdict = decide(replace(facts, call=call))
    if isinstance(verdict, Pass | Release):
        by_a_person = verdict.permit or getattr(verdict, "consent", None)
        assert by_a_person or verdict.code in ("open_policy", "write_origin")


BODIES = st.sampled_from(
    [{"q": "a"}, {"op": "save"}, {"op": "delete"}, {"query": "{a}"}, {"query": "mutation{a}"}, [1]]
)


@given(FACTS, BODIES, st.sampled_from(["", "reads", "rules"]))
def test_transport_changes_no_verdict(facts, body, permitted_as):
    def verdict(call):
        permits = Permits(**{permitted_as: (permit(facts.cause, call),)} if permitted_as else {})
        found = decide(replace(facts, call=call, permits=permits))
        return type(found), found.code

    assert verdict(request(body)) == verdict(message(body))
    event = b"42" + json.dumps(["say", body]).encode()
    polled = request(event, "/socket.io/?EIO=4&transport=polling")
    assert polled.operations(SHOP) == message(event).operations(SHOP)
    assert verdict(polled) == verdict(message(event))
