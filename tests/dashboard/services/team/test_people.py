"""Invitations, roles, tokens and the limit on signing in."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from dashboard.access import person, role_of
from dashboard.lib.errors import Refused
from dashboard.models import AuditEntry, Invitation, SignInAttempt, Token
from dashboard.services import principals
from dashboard.services.sessions import lifecycle
from dashboard.services.team import accounts, people, tokens
from tests.support.team import PASSWORD, shown_once

pytestmark = pytest.mark.django_db


def joining(name, password=PASSWORD):
    return {"username": name, "password1": password, "password2": password}


def sign_in(name, password, address="192.0.2.1"):
    return Client().post("/sign-in", {"username": name, "password": password}, REMOTE_ADDR=address)


def everything_stored():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return str([(cursor.execute(f'SELECT * FROM "{table}"'), cursor.fetchall())[1] for table in tables])


@pytest.mark.parametrize("role", ["viewer", "operator", "admin"])
def test_an_invitation_gives_its_role_once(admin_client, client, role):
    link = shown_once(admin_client.post("/settings/people/invite", {"role": role}))
    assert link.rpartition("/")[2] not in everything_stored()
    assert role in Client().get(link).text  # as a chat program's preview would
    joined = client.post(link, joining("Åsa"), follow=True).context["user"]
    assert (joined.username, role_of(joined), joined.groups.get().name) == ("Åsa", role, role)
    assert Client().post(link, joining("second")).status_code == 403


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (joining("ADMIN"), "taken"),
        (joining("terminal"), "taken"),
        (joining("robot (token)"), "valid username"),
        (joining("nul\0"), "Null characters"),
        (joining("ann", "short"), "too short"),
        (joining("ann") | {"password2": "something else"}, "didn’t match"),
    ],
)
def test_a_mistake_in_joining_is_named_and_does_not_use_the_link_up(admin_user, client, form, cause):
    link = people.invite("viewer", "", admin_user)
    assert cause in client.post(link, form).text
    assert client.post(link, joining("ann")).status_code == 302


def test_an_invitation_expires_and_can_be_withdrawn(admin_user, admin_client, client):
    late, withdrawn = (people.invite("admin", note, admin_user) for note in ("late", "withdrawn"))
    Invitation.objects.filter(note="late").update(expires_at=timezone.now())
    admin_client.post(f"/settings/invitations/{Invitation.objects.get(note='withdrawn').pk}/withdraw")
    assert [client.post(link, joining("ann")).status_code for link in (late, withdrawn)] == [403, 403]


def test_the_last_admin_stays(admin_user, admin_client, member):
    for action, form in (("remove", {}), ("role", {"role": "operator"})):
        response = admin_client.post(f"/settings/people/{admin_user.pk}/{action}", form)
        assert (response.status_code, "last admin" in response.text) == (409, True)
    second = member("admin")
    assert admin_client.post(f"/settings/people/{admin_user.pk}/role", {"role": "viewer"}).status_code == 200
    assert list(people.admins()) == [second]
    assert Client().get(accounts.new_link(), follow=True).context["user"] == second


def test_a_removed_person_is_out_by_every_door_until_invited_back(admin_user, who, member, client_of):
    leaver = member("admin", "leaver")
    browser, token = client_of(leaver), tokens.make(tokens.NewToken(name="kept", scopes=["admin"]), leaver)
    links = (
        people.invite("admin", "", leaver),
        accounts.new_link("leaver"),
        people.invite_back(leaver.pk, admin_user)[1],
    )
    running = lifecycle.create(person(leaver), lifecycle.Options(), own_profile=True, state="running")
    old_cookie = client_of(leaver).session.session_key
    people.remove(leaver.pk, who)
    assert "/sign-in" in browser.get("/")["HX-Redirect"]
    assert sign_in("leaver", PASSWORD).status_code == 200
    assert tokens.stored(token) is None
    assert [Client().get(link).status_code for link in links] == [403, 403, 403]
    assert running.instructions.get().kind == "stop"

    form = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    assert Client().post(people.invite_back(leaver.pk, admin_user)[1], form).status_code == 302
    assert sign_in("leaver", "another long phrase").status_code == 302
    assert accounts.signed_in(old_cookie) is None


def test_an_admin_who_is_demoted_loses_the_tokens_that_they_made(who, member):
    former = member("admin")
    token = tokens.make(tokens.NewToken(name="kept", scopes=["admin"]), former)
    people.set_role(former.pk, "operator", who)
    assert tokens.stored(token) is None


def test_somebody_in_no_group_only_watches():
    assert not person(User.objects.create_user("stray")).scopes


def test_a_token_is_stored_only_as_a_hash_and_ends_when_revoked_or_expired(admin_client):
    form = {"name": "nightly", "scopes": ["run"], "ceiling": "strict", "days": 30}
    token = shown_once(admin_client.post("/settings/tokens/new", form))
    assert token[3:-4] not in everything_stored() + admin_client.get("/settings/tokens").text
    who = tokens.stored(token)
    assert (who.name, who.scopes, who.ceiling) == ("nightly (token)", {"run"}, "strict")
    assert tokens.stored(token[:-1]) is None
    assert admin_client.post("/settings/tokens/new", form).status_code == 409
    Token.objects.update(expires_at=timezone.now())
    assert tokens.stored(token) is None

    token = shown_once(admin_client.post("/settings/tokens/new", form))
    assert tokens.stored(token).key != who.key
    admin_client.post(f"/settings/tokens/{principals.live_tokens().get().pk}/revoke")
    assert tokens.stored(token) is None


@pytest.mark.parametrize(
    ("form", "cause"),
    [({"name": "a"}, "Scopes"), ({"name": " ", "scopes": "run"}, "Name"), ({"name": "a", "scopes": "root"}, "Scopes")],
)
def test_a_bad_token_names_its_cause(admin_user, client_of, form, cause):
    response = client_of(admin_user).post("/settings/tokens/new", form)
    assert (response.status_code, cause in response.text) == (400, True)


def test_guessing_is_cut_off_even_for_the_right_password_until_time_has_passed(member):
    member("operator", "ann")
    assert [sign_in(name, "wrong").status_code for name in ("ann", " ann ", "ａｎｎ", "ann", "ann")] == [200] * 5
    refused = sign_in("ann", PASSWORD)
    assert (refused.status_code, "Try again in 15 minutes" in refused.text) == (429, True)
    assert AuditEntry.objects.get(actor="192.0.2.1").summary == "Failed 5 times to sign in as ann"
    assert sign_in("ann", PASSWORD, "192.0.2.2").status_code == 302
    assert urlsplit(Client().get(accounts.new_link("ann")).url).path == "/"
    SignInAttempt.objects.update(created_at=timezone.now() - accounts.ATTEMPT_WINDOW - timedelta(seconds=1))
    assert sign_in("ann", PASSWORD).status_code == 302


def test_signing_in_often_is_not_guessing(member):
    member("viewer", "ann")
    assert {sign_in("ann", PASSWORD).status_code for _ in range(8)} == {302}


@pytest.mark.parametrize(
    ("attempt", "allowed"),
    [
        (lambda n: ("ann", f"192.0.2.{n}"), 25),
        (lambda n: (f"name-{n}", "192.0.2.1"), 50),
        (lambda n: ("ann", f"2001:db8::{n}"), 5),
    ],
    ids=["one name from many addresses", "many names from one address", "one IPv6 network"],
)
def test_spreading_guesses_out_does_not_help(attempt, allowed):
    for number in range(allowed):
        accounts.begin_attempt(*attempt(number))
    with pytest.raises(Refused, match="Too many"):
        accounts.begin_attempt(*attempt(allowed))


def test_what_is_typed_as_a_name_is_not_kept():
    for name in ("my-password-by-mistake", "nul\0", "x" * 5000):
        assert sign_in(name, "wrong").status_code == 200
    assert "by-mistake" not in everything_stored()
