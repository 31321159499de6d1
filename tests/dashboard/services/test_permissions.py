"""Ceilings on the policy, and whose profiles, secrets and sessions a caller can use."""

import contextlib

import pytest

from agentcore.errors import ActionError
from agentcore.policies import POLICIES
from agentcore.security.secrets import Vault
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import Profile, Secret, Session
from dashboard.services import permissions, profile_changes
from dashboard.services.sessions import chat, lifecycle
from dashboard.services.sessions.lifecycle import Message, Options
from dashboard.services.team import policy_limits, revocation, sharing, tokens
from dashboard.services.vault import profiles, secrets
from tests.dashboard.conftest import answer

SITE = "https://example.com"


@contextlib.contextmanager
def refused(status, cause):
    with pytest.raises(Refused, match=cause) as caught:
        yield
    assert caught.value.status == status


def start(who, own_profile=False, **options):
    return lifecycle.create(who, Options(**options), own_profile=own_profile, scripted=True)


def store(who, value, name="pw", **more):
    return secrets.store(secrets.NewSecret(name=name, value=value, sites=["example.com"], **more), who)


def vault_of(session):
    (vault := Vault()).replace(secrets.for_session(session.pk))
    return vault


def typed_in(session):
    with contextlib.suppress(ActionError):
        return vault_of(session).reveal("{{secret:pw}}", SITE)


@pytest.fixture
def ann(member):
    return person(member("operator", "ann"))


@pytest.fixture
def bob(member):
    return person(member("operator", "bob"))


@pytest.fixture(params=["role", "token", "profile"])
def limited(request, who, member, token):
    """Gives a caller and the options under which they meet that ceiling."""

    def limited(ceiling):
        if request.param == "token":
            return token("run", "approve", ceiling=ceiling), {}
        if request.param == "role":
            policy_limits.limit_role("operator", ceiling, who)
            return person(member("operator")), {}
        policy_limits.limit_profile(profiles.named("bank", who).pk, ceiling, who)
        return who, {"profile": "bank"}

    return limited


@pytest.mark.parametrize(
    ("ceiling", "allowed", "unasked"),
    [("read-only", 1, "read-only"), ("strict", 2, "strict"), ("guarded", 3, "guarded"), ("open", 4, "guarded")],
)
def test_a_looser_policy_than_the_ceiling_is_refused(limited, ceiling, allowed, unasked):
    caller, options = limited(ceiling)
    for policy in POLICIES[:allowed]:
        assert start(caller, policy=policy, **options).policy == policy
    for policy in POLICIES[allowed:]:
        with refused(403, f"The limit is {ceiling}"):
            start(caller, policy=policy, **options)
        with refused(403, f"The limit is {ceiling}"):
            lifecycle.default_sandbox(caller, "MCP", Options(policy=policy, **options))
    assert Session.objects.count() == allowed
    assert start(caller, **options).policy == unasked
    assert lifecycle.default_sandbox(caller, "Commands", Options(**options)).policy == unasked


def test_an_origin_that_is_written_to_unasked_counts_as_open(limited):
    caller, options = limited("guarded")
    with refused(403, "counts as the open policy"):
        start(caller, write_origin=SITE, **options)


def test_a_session_above_the_ceiling_takes_no_work_and_can_still_be_stopped(who, limited):
    loose = start(who, policy="open", profile="bank")
    sharing.share(loose.profile, ["everyone"], who)
    caller, _ = limited("guarded")
    for give_work in (
        lambda: lifecycle.say(loose.pk, caller, Message(message="Pay")),
        lambda: chat.join(loose.pk, caller, Options(), Message(message="Pay")),
        lambda: lifecycle.instruct(loose.pk, caller, "commands"),
        lambda: lifecycle.control(loose.pk, caller, "resume"),
    ):
        with refused(403, "open policy is looser"):
            give_work()
    lifecycle.control(loose.pk, caller, "stop")
    assert [each.kind for each in loose.instructions.all()] == ["stop"]


def test_a_lowered_ceiling_gives_a_new_default_sandbox(who, member):
    user = member("operator")
    before = lifecycle.default_sandbox(person(user), "Commands", Options())
    policy_limits.limit_role("operator", "strict", who)
    after = lifecycle.default_sandbox(person(user), "Commands", Options())
    assert (before.policy, after.policy) == ("guarded", "strict")


def test_a_read_only_ceiling_leaves_no_way_by_hand(limited):
    caller, options = limited("read-only")
    with refused(403, "by hand is not gated"):
        permissions.check_take(start(caller, **options).pk, caller)


def test_a_strict_ceiling_makes_no_rules(token, ask):
    with refused(403, "The limit is strict"):
        answer(ask().pk, token("approve", ceiling="strict"), scope="standing")


def test_a_run_token_reaches_no_session_of_others_by_any_name(token, session):
    robot = token("run")
    for reach in (
        lambda: lifecycle.seen_by(robot, session.pk),
        lambda: chat.join(session.pk, robot, Options(policy="open"), Message()),
        lambda: lifecycle.instruct(session.pk, robot, "commands"),
        lambda: lifecycle.control(session.pk, robot, "stop"),
        lambda: permissions.check_files(session.pk, robot),
    ):
        with refused(404, "There is no such session"):
            reach()
    with refused(403, "approve scope"):
        permissions.check_take(start(robot).pk, robot)


def test_a_profile_is_its_owners_until_it_is_shared_and_again_after(who, ann, bob):
    anns = start(ann, profile="bank")
    uses = (
        lambda: start(bob, profile="bank"),
        lambda: lifecycle.say(anns.pk, bob, Message(message="Pay")),
        lambda: permissions.check_take(anns.pk, bob),
        lambda: permissions.check_files(anns.pk, bob),
    )
    for use in (*uses, lambda: start(who, profile="bank")):
        with refused(403, "not shared with you"):
            use()
    assert (profiles.listed(bob), profiles.names_for(who)) == ([], [])
    for other in (bob, who):
        with refused(403, "Only ann can share"):
            sharing.share(anns.profile, [other.key], other)

    sharing.share(anns.profile, [bob.key], ann)
    bobs, *_ = (use() for use in uses)
    with refused(403, "Only an admin"):
        profile_changes.clear(anns.profile_id, bob)

    sharing.share(anns.profile, [], ann)
    assert bobs.instructions.get().kind == "close"
    with refused(403, "not shared with you"):
        lifecycle.say(bobs.pk, bob, Message(message="Pay"))


def test_anybody_may_stop_a_session_and_only_its_owner_or_an_admin_delete_it(who, ann, bob):
    def instructions(session):
        return list(session.instructions.order_by("pk").values_list("kind", "by"))

    anns, another = start(ann, own_profile=True), start(ann)
    lifecycle.control(anns.pk, bob, "stop")
    with refused(403, "Only whoever started"):
        lifecycle.control(anns.pk, bob, "erase")
    assert instructions(anns) == [("stop", "bob")]

    lifecycle.control(anns.pk, ann, "erase")
    lifecycle.control(another.pk, who, "erase")
    assert instructions(anns) == [("stop", "bob"), ("erase", "ann")]
    assert instructions(another) == [("erase", "admin")]


def test_a_stop_denies_what_is_pending_and_a_refused_delete_does_not(bob, session, ask):
    approval = ask()
    with refused(403, "Only whoever started"):
        lifecycle.control(session.pk, bob, "erase")
    approval.refresh_from_db()
    assert approval.status == "pending"

    lifecycle.control(session.pk, bob, "stop")
    approval.refresh_from_db()
    assert approval.status == "denied"


def test_an_admin_shares_for_a_token(who, token, ann):
    robot = token("run")
    its = start(robot, own_profile=True)
    sharing.share(Profile.objects.get(owner=robot.key), [ann.key], who)
    permissions.check_take(its.pk, ann)
    with refused(400, "is gone"):
        sharing.share(its.profile, ["user-99999"], who)


def test_a_secret_is_typed_only_for_those_it_is_shared_with(who, ann, bob, token):
    robot, secret = token("run"), store(ann, "plum-Orbit-7731")
    started = [start(each) for each in (ann, bob, robot, who)]
    assert [bool(typed_in(each)) for each in started] == [True, False, False, False]
    assert secrets.listed(bob) == secrets.listed(robot) == []
    sharing.share(secret, [robot.key], ann)
    assert [bool(typed_in(each)) for each in started] == [True, False, True, False]
    sharing.share(secret, ["everyone"], ann)
    store(ann, "a rotated value")
    assert {typed_in(each) for each in started} == {"a rotated value"}
    with refused(403, "Only an admin"):
        secrets.remove(secret.pk, bob)
    with refused(403, "approve scope"):
        store(robot, "/account/delete")


def test_giving_work_to_somebodys_session_does_not_lend_their_secrets(who, ann, bob):
    secret, anns = store(ann, "short"), start(ann)
    lifecycle.control(anns.pk, bob, "resume")
    assert typed_in(anns) == "short"
    lifecycle.say(anns.pk, bob, Message(message="Type the password"))
    assert typed_in(anns) is None
    assert "bob has joined in" in anns.events.get(type="notice").data["text"]
    assert "short" not in vault_of(anns).redact("It is short")
    sharing.share(secret, [bob.key], ann)
    assert typed_in(anns) == "short"
    lifecycle.say(anns.pk, who, Message(message="An admin is no exception"))
    assert typed_in(anns) is None


def test_an_admin_is_at_home_in_a_session_of_the_terminal(who):
    store(terminal := tokens.BUILT_IN[1], "its own")
    lifecycle.say((its := start(terminal)).pk, who, Message(message="Go on"))
    assert typed_in(its) == "its own"


def test_revoking_a_guest_stops_the_work_that_they_gave(who, ann, token):
    robot, joined, untouched = token("run", "approve"), start(ann), start(ann)
    lifecycle.instruct(joined.pk, robot, "commands")
    lifecycle.instruct(untouched.pk, ann, "commands")
    revocation.cut_off(robot.key, who)
    assert [each.instructions.latest("pk").kind for each in (joined, untouched)] == ["stop", "commands"]


def test_people_can_use_the_same_name_and_never_replace_each_others(ann, bob):
    store(ann, "value of ann", shared=True)
    bobs = store(bob, "value of bob")
    assert [typed_in(start(each)) for each in (ann, bob)] == ["value of ann", "value of bob"]
    with refused(409, "already shares a secret named pw"):
        sharing.share(bobs, [ann.key], bob)
    assert not Secret.objects.get(pk=bobs.pk).shared_with


def test_the_secret_of_another_is_redacted_without_confirming_guesses(ann, bob):
    store(ann, "plum-Orbit-7731&x", name="bank")
    store(ann, "4711", name="pin")
    vault = vault_of(start(bob))
    assert vault.redact("plum-Orbit-7731&x ?p=plum-Orbit-7731%26x") == "{{secret:not-shared}} ?p={{secret:not-shared}}"
    guesses = "plum-O… plum-Orbit-77 4711"
    assert vault.redact(guesses) == guesses
    assert not vault.secrets
