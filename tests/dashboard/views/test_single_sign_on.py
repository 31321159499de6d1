"""Single sign-on, against a real provider."""

import base64
import hashlib
import socket
import time
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from dashboard.access import person, role_of
from dashboard.config import DISCOVERY_PATH, ServerConfig, load_config
from dashboard.models import AuditEntry, Channel, Identity
from dashboard.services.sessions import lifecycle
from dashboard.services.team import accounts, people, tokens
from dashboard.services.team.sign_in import identities, oidc, rules
from tests.support.openid import IGNORED_WARNINGS, running_provider
from tests.support.team import PASSWORD

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings(IGNORED_WARNINGS)]
GROUPS = {"admin_groups": "it", "operator_groups": 'staff, "cn=ops,dc=example"'}
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}
HTMX = {"HX-Request": "true"}


@pytest.fixture(scope="session")
def shared_provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    shared_provider.edits.clear()
    return shared_provider


@pytest.fixture
def form(provider):
    return provider.register("http://testserver/sso/callback") | GROUPS


@pytest.fixture
def save(form, admin_client):
    def save(client=admin_client, **changes):
        return client.post("/settings/sign-in/provider", form | changes, headers=HTMX)

    assert save().status_code == 200
    return save


@pytest.fixture
def arrive(provider):
    """Goes to the provider and back in a browser, and gives the last response. Its `client` is that browser."""

    def arrive(subject, groups=("staff",), client=None, then="", **claims):
        provider.know(subject, groups=groups, **claims)
        client = client or Client()
        return client.get(provider.authorize(client.get("/sso/start", {"next": then}).url, sub=subject))

    return arrive


@pytest.fixture
def connect(provider):
    def connect(client, subject, groups):
        provider.know(subject, groups=groups)
        return client.get(provider.authorize(client.post("/settings/account/connect")["HX-Redirect"], sub=subject))

    return connect


@pytest.fixture
def environment(monkeypatch):
    def environment(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"BROWSER_AGENT_{name.upper()}", value)
        load_config.cache_clear()

    yield environment
    monkeypatch.undo()
    load_config.cache_clear()


@pytest.fixture
def deaf_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def holder(client):
    """The name and the role that a socket would get for the browser's cookie."""
    who = accounts.signed_in(client.session.session_key)
    return who and (who.name, who.role)


def by_password(name):
    return Client().post("/sign-in", {"username": name, "password": PASSWORD})


def by_link(name=None):
    return Client().get(accounts.new_link(name)).client


def test_nobody_meets_it_before_it_is_set_up(client):
    assert "single sign-on" not in client.get("/sign-in").text.lower()
    assert client.get("/sso/start").status_code == 404


def test_signing_in_uses_pkce_and_leads_to_the_page_that_was_wanted(save, provider, client):
    assert 'href="/sso/start?next=/history%3Fq%3Dlamp"' in client.get("/history?q=lamp", follow=True).text
    provider.know("1", groups=["staff"], preferred_username="Ann Lee")
    address = client.get("/sso/start?next=/history%3Fq%3Dlamp").url
    back = provider.authorize(address, sub="1")
    assert Client().get(back).status_code == 400  # in another browser
    assert client.get(back).url == "/history?q=lamp"
    assert holder(client) == ("Ann-Lee", "operator")
    assert client.get(back).status_code == 400
    digest = hashlib.sha256(provider.asked["/oauth2/token"]["code_verifier"].encode()).digest()
    assert f"code_challenge={base64.urlsafe_b64encode(digest).decode().rstrip('=')}&" in address + "&"


def test_next_leads_nowhere_else(save, arrive):
    assert {arrive("1", then=then).url for then in ("https://a.example/", "//a.example", "/\\a.example")} == {"/"}


def test_the_secret_is_encrypted_never_shown_and_kept_only_for_its_client(save, form, admin_client, arrive):
    with connection.cursor() as cursor:
        stored = str(cursor.execute("SELECT * FROM dashboard_signinsettings").fetchall())
    page = admin_client.get("/settings/sign-in").text
    assert "http://testserver/sso/callback" in page
    assert form["client_secret"] not in stored + page + str(AuditEntry.objects.values())
    assert save(client_secret="", issuer=form["issuer"] + DISCOVERY_PATH).status_code == 200
    assert arrive("1").status_code == 302
    assert save(client_secret="", issuer=form["issuer"].replace("127.0.0.1", "localhost")).status_code == 400


def test_a_mistake_in_the_settings_names_its_cause(save, form, provider, deaf_port):
    for changes, cause in [
        ({"issuer": "login.example"}, "Issuer: must be an address"),
        ({"issuer": "http://login.example"}, "Issuer: must start with https://"),
        ({"issuer": f"http://127.0.0.1:{deaf_port}"}, "cannot be reached"),
        ({"issuer": f"{provider.url}/realm"}, "answered 404"),
        ({"client_id": ""}, "Client ID: cannot be empty"),
        ({"client_secret": "wrong"}, "Client secret: the provider does not accept"),
        ({"default_role": "admin"}, "Everybody else"),
        ({"hours": "0"}, "Hours a sign-in lasts"),
    ]:
        response = save(**changes)
        assert (response.status_code, cause in response.text) == (400, True), response.text
    for edit, cause in [
        (lambda answer: answer | {"issuer": "https://other.example"}, "is for the issuer 'https://other.example'"),
        (lambda answer: answer | {"authorization_endpoint": "javascript:1"}, "no authorization_endpoint"),
        (lambda answer: [], "did not answer in the form"),
    ]:
        provider.edits[DISCOVERY_PATH] = edit
        assert cause in save().text
    assert rules.provider().client_secret == form["client_secret"]


def test_an_answer_that_fails_a_check_lets_nobody_in(save, provider, arrive, client):
    def other_signature(answer):
        return answer | {"id_token": answer["id_token"].rpartition(".")[0] + "." + "A" * 342}

    def no_id_token(answer):
        return {"access_token": answer["access_token"], "token_type": "Bearer", "userinfo": {"sub": "1"}}

    for edit, cause in ((other_signature, "signature"), (no_id_token, "no ID token")):
        provider.edits["/oauth2/token"] = edit
        assert cause in arrive("1", client=client).text
    provider.edits.clear()
    other_nonce = client.get("/sso/start").url.replace("nonce=", "nonce=x")
    assert "nonce" in client.get(provider.authorize(other_nonce, sub="1")).text
    state = dict(parse_qsl(urlsplit(client.get("/sso/start").url).query))["state"]
    assert "cancelled" in client.get("/sso/callback", {"error": "access_denied", "state": state}).text
    assert "cancelled" in client.get(provider.authorize(client.get("/sso/start").url, action="deny")).text
    assert (holder(client), Identity.objects.count()) == (None, 0)


@pytest.mark.parametrize(
    ("claims", "name", "groups"),
    [
        ({"groups": ["a", 7, None, "nul\0"]}, "groups", ["a", "7"]),
        ({"groups": "cn=a,dc=b"}, "groups", ["cn=a,dc=b"]),
        ({"realm": {"roles": ["a"]}}, "realm.roles", ["a"]),
        ({"https://a.example/roles": {"a": {}}}, "https://a.example/roles", ["a"]),
        ({"realm": "a"}, "realm.roles", None),
    ],
)
def test_the_forms_that_groups_take(claims, name, groups):
    assert oidc.groups_in(claims, name) == groups


def test_groups_may_come_from_userinfo_but_only_for_the_same_subject(save, provider, arrive):
    provider.edits["/userinfo"] = lambda answer: answer | {"groups": "cn=ops,dc=example"}
    assert holder(arrive("1", None).client) == ("1", "operator")
    provider.edits["/userinfo"] = lambda answer: {"sub": "2", "groups": ["it"]}
    assert arrive("1", None).status_code == 502
    assert role_of(User.objects.get(username="1")) == "operator"


def test_groups_set_the_role_at_each_sign_in(save, arrive):
    first = arrive("ann", ["staff", "it"]).client
    ann = User.objects.get(username="ann")
    token = tokens.make(tokens.NewToken(name="kept", scopes=["admin"]), ann)
    running = lifecycle.create(person(ann), lifecycle.Options(), own_profile=False, state="running")
    arrive("ann", ["staff"])
    assert (holder(first), tokens.stored(token)) == (("ann", "operator"), None)
    assert AuditEntry.objects.get(summary="Changed ann from admin to operator").actor == "single sign-on"
    refused = arrive("ann", ["<b>sales</b>"])
    assert (refused.status_code, "You are in: &lt;b&gt;sales" in refused.text) == (403, True)
    assert (holder(first), holder(refused.client), running.instructions.get().kind) == (None, None, "stop")


def test_somebody_in_no_mapped_group_gets_what_the_admin_chose(save, arrive, who):
    assert "no claim named “groups”" in arrive("bob", None).text
    assert not User.objects.filter(username="bob").exists()
    save(default_role="viewer", admin_groups="", operator_groups="")
    assert holder(arrive("bob", None).client) == ("bob", "viewer")
    people.set_role(User.objects.get(username="bob").pk, "operator", who)
    assert holder(arrive("bob", None).client) == ("bob", "operator")  # with no groups mapped, People decides


def test_only_issuer_and_subject_say_who_it_is(save, arrive, provider, admin_user):
    first = arrive("1", preferred_username="ADMIN", email=admin_user.email).client
    assert holder(first) == ("ADMIN-2", "operator")
    assert holder(arrive("2", preferred_username="terminal").client)[0] == "terminal-2"
    assert holder(arrive("1", preferred_username="renamed").client)[0] == "ADMIN-2"
    assert save(issuer=provider.url.replace("127.0.0.1", "localhost")).status_code == 200
    assert holder(first) is None
    assert holder(arrive("1", preferred_username="admin").client)[0] == "admin-3"


def test_a_removed_person_stays_out_until_let_back_in(save, arrive, admin_client):
    old = arrive("ann").client
    path = f"/settings/people/{User.objects.get(username='ann').pk}"
    admin_client.post(f"{path}/remove")
    assert "removed you" in arrive("ann").text
    assert admin_client.post(f"{path}/link").status_code == 403
    assert f"{path}/restore" in admin_client.get("/settings/people").text
    admin_client.post(f"{path}/restore")
    assert (holder(old), holder(arrive("ann").client)) == (None, ("ann", "operator"))


def test_connecting_replaces_every_other_way_in(save, connect, arrive, member, admin_user, admin_client):
    ann = member("viewer", "ann")
    browser, other = by_password("ann").client, by_password("ann").client
    link = people.invite_back(ann.pk, admin_user)[1]
    arrive("taken")
    assert "belongs to taken" in connect(browser, "taken", ["staff"]).text
    assert connect(browser, "1", ["sales"]).status_code == 403
    assert by_password("ann").status_code == 302
    connect(browser, "1", ["staff"])
    assert (holder(browser), holder(other), holder(arrive("1").client)[0]) == (("ann", "operator"), None, "ann")
    assert by_password("ann").status_code == 200
    for each in (browser, by_link("ann")):
        assert 'type="password"' not in each.get("/settings/account").text
        assert each.post("/settings/account", NEW_PASSWORD).status_code == 403
        assert each.get("/settings/account/factors/new").status_code == 403
        assert each.get("/settings/account/confirm").url == "/settings/account"
    assert Client().post(link, NEW_PASSWORD).status_code == 403
    assert admin_client.post(f"/settings/people/{ann.pk}/link").status_code == 403
    assert not User.objects.get(pk=ann.pk).has_usable_password()


def test_somebody_who_signed_in_before_connecting_can_mend_that(save, connect, arrive, member, who):
    member("operator", "ann")
    assert holder(arrive("ann").client)[0] == "ann-2"
    people.remove(User.objects.get(username="ann-2").pk, who)
    connect(by_password("ann").client, "ann", ["staff"])
    assert holder(arrive("ann").client)[0] == "ann"


def test_an_old_cookie_cannot_connect_without_the_password(save, member, client_of):
    asked = client_of(member("viewer")).post("/settings/account/connect")
    assert asked["HX-Redirect"].startswith("/settings/account/confirm")


def test_the_last_admin_stays_one(save, connect, arrive):
    connect(by_link(), "1", ["it"])
    assert holder(arrive("1", ["staff"]).client) == ("admin", "admin")
    token = tokens.make(tokens.NewToken(name="kept", scopes=["admin"]), User.objects.get(username="admin"))
    assert arrive("1", []).status_code == 403
    assert (holder(by_link()), tokens.stored(token)) == (("admin", "admin"), None)


def test_all_that_works_without_a_sign_in_lapses_for_somebody_who_stays_away(save, arrive, admin_user):
    def after(days):
        identities.lapse_absent(timezone.now() + timedelta(days=days))
        left = bool(tokens.stored(token)), people.invitations().exists(), Channel.objects.exists()
        return role_of(User.objects.get(username="ann")), *left

    arrive("ann", ["it"])
    ann = User.objects.get(username="ann")
    token, others = (tokens.make(tokens.NewToken(name=str(each), scopes=["run"]), each) for each in (ann, admin_user))
    people.invite("admin", "", ann)
    Channel.objects.create(user=ann, address="json://a.example")
    assert after(30) == ("admin", True, True, True)
    save(away_days="0")
    assert after(999) == ("admin", True, True, True)
    save()
    assert after(31) == after(32) == ("viewer", False, False, False)
    assert AuditEntry.objects.filter(summary__startswith="Shut out").count() == 1
    assert tokens.stored(others)  # of somebody who has a password
    assert holder(arrive("ann", ["it"]).client) == ("ann", "admin")
    User.objects.filter(pk=ann.pk).update(last_login=timezone.now() + timedelta(days=40))
    assert (after(70)[0], after(71)[0]) == ("admin", "viewer")


def test_requiring_it_closes_every_door_but_the_link(save, connect, member, admin_user, provider):
    def require(client, required=True):
        return client.post("/settings/sign-in/require-sso", {"required": required})

    ann, admin = member("operator", "ann"), by_link()
    old = by_password("ann").client
    links = people.invite("admin", "", admin_user), people.invite_back(ann.pk, admin_user)[1]
    assert require(admin).status_code == 409
    connect(admin, "1", ["it"])
    assert require(admin).status_code == 200
    assert (holder(old), old.get("/").status_code, by_password("ann").status_code) == (None, 302, 403)
    assert 'type="password"' not in Client().get("/sign-in").text
    assert [Client().post(link, NEW_PASSWORD).status_code for link in links] == [403, 403]
    assert admin.post("/settings/people/invite", {"role": "viewer"}).status_code == 403
    assert "lock you out" in save(admin, admin_groups="typo").text
    assert "stop requiring" in save(admin, issuer=provider.url.replace("127.0.0.1", "localhost")).text
    back = by_link("ann")
    assert holder(back) == ("ann", "operator")
    assert back.post("/settings/account", NEW_PASSWORD).status_code == 403
    require(by_link(), required=False)
    assert (holder(old), by_password("ann").status_code) == (None, 302)


def test_a_password_from_while_it_was_off_does_not_count_once_it_is_on(save, arrive):
    ann, bob = arrive("ann", ["it"]).client, arrive("bob").client
    ann.post("/settings/sign-in/provider/remove")
    assert (holder(ann), holder(bob)) == (("ann", "admin"), None)
    ann.post("/settings/account", NEW_PASSWORD)
    assert by_password("ann").status_code == 302
    save()
    assert (holder(ann), by_password("ann").status_code) == (None, 403)


def test_a_sign_in_lasts_its_hours(save, arrive):
    browsers = arrive("ann").client, by_link("ann")
    assert 11 * 3600 < browsers[0].session.get_expiry_age() <= 12 * 3600
    for browser in browsers:
        assert holder(browser)
        (session := browser.session)["sign_in"]["at"] = time.time() - 12 * 3600
        session.save()
        assert (holder(browser), browser.get("/").status_code) == (None, 302)


def test_the_environment_sets_it_up_behind_a_public_address(provider, arrive, environment):
    form = provider.register("https://pilot.example/sso/callback") | GROUPS | {"required": "true", "away_days": "0"}
    environment(public_url="https://pilot.example/", **{f"oidc_{name}": value for name, value in form.items()})
    assert (holder(arrive("admin").client), rules.provider().away_days) == (("admin", "operator"), 0)
    admin = by_link()
    assert holder(admin) == ("admin-2", "admin")  # though somebody came before any admin
    assert by_password("admin").status_code == 403
    assert admin.post("/settings/sign-in/provider").status_code == 200
    assert admin.post("/settings/sign-in/provider/remove").status_code == 409
    assert admin.post("/settings/sign-in/require-sso", {"required": False}).status_code == 409
    assert {f"oidc_{name}" for name in rules.Provider.model_fields} <= set(ServerConfig.model_fields)


def test_half_a_provider_in_the_environment_stops_the_start(environment):
    environment(oidc_required="true")
    with pytest.raises(SystemExit, match="BROWSER_AGENT_OIDC_ISSUER"):
        load_config()
