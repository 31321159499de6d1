"""Authenticator apps and recovery codes. e2e/test_signing_in.py has the passkey."""

import re
import time

import pyotp
import pytest
from django.db import connection
from django.test import Client

from dashboard.models import AuditEntry, Factor
from dashboard.services.team import accounts, people
from tests.dashboard import routes
from tests.support.team import PASSWORD

pytestmark = pytest.mark.django_db
ADD, CONFIRM = "/settings/account/factors/new", "/settings/account/confirm"


class App:
    """Enrols in that browser."""

    def __init__(self, browser, path=ADD):
        self.key = re.search(r'id="app-key">([\w ]+)', browser.get(path).text)[1].replace(" ", "")
        self.first = pyotp.TOTP(self.key).now()
        self.page = browser.post(path, {"code": self.first})
        self.recovery = re.findall(r"\b\w{4}(?:-\w{4}){3}\b", self.page.text)

    def next_code(self):
        return pyotp.TOTP(self.key).at(int(time.time()) + 30)


def by_password(name="ann", then="", **options):
    return Client(**options).post("/sign-in", {"username": name, "password": PASSWORD, "next": then})


def by_code(code, **options):
    return by_password(**options).client.post("/second-factor", {"code": code})


def is_in(browser):
    """For a page and for a socket alike."""
    has_page = browser.get("/settings/account").status_code == 200
    assert has_page == bool(accounts.signed_in(browser.session.session_key))
    return has_page


def recorded():
    return list(AuditEntry.objects.order_by("pk").values_list("summary", flat=True))


def require(admin_client, required=True):
    assert admin_client.post("/settings/sign-in/require-factor", {"required": required}).status_code == 200


@pytest.fixture
def ann(member):
    return member("viewer", "ann")


@pytest.fixture
def browser(ann):
    return by_password().client


@pytest.fixture
def app(browser):
    return App(browser)


def test_the_password_alone_no_longer_lets_in(ann, browser):
    other = by_password().client
    assert "does not match" in browser.post(ADD, {"code": "1"}).text
    app = App(browser)
    assert (is_in(browser), is_in(other), len(app.recovery)) == (True, False, 10)
    asked = by_password(then="/history?q=lamp")
    assert not is_in(asked.client)
    assert asked.client.get(ADD).url.startswith("/sign-in")
    code = app.next_code()
    assert asked.client.post(asked.url, {"code": f"{code[:3]} {code[3:]}"}).url == "/history?q=lamp"
    assert is_in(asked.client)
    assert [by_code(used).status_code for used in (code, app.first)] == [400, 400]
    assert recorded() == ["ann added a second factor: authenticator app"]


def test_no_key_or_code_is_stored_as_it_is(app):
    with connection.cursor() as cursor:
        stored = str([cursor.execute(f"SELECT * FROM dashboard_{t}").fetchall() for t in ("factor", "recoverycode")])
    assert not [each for each in (app.key, app.recovery[0], app.recovery[0].replace("-", "")) if each in stored]


def test_two_browsers_are_offered_different_keys(browser):
    keys = [
        re.search('id="app-key">(.+?)<', each.get(ADD).text)[1] for each in (browser, browser, by_password().client)
    ]
    assert keys[0] == keys[1] != keys[2]


def test_a_recovery_code_works_once_and_for_its_owner_only(app, browser, member):
    App(by_password(member("viewer", "bob").username).client)
    assert by_code(app.recovery[0], name="bob").status_code == 400
    assert [by_code(app.recovery[0].upper()).status_code for _ in range(2)] == [302, 400]
    assert "ann used a recovery code, and has 9 left" in recorded()
    new = re.search(r"\w{4}(-\w{4}){3}", browser.post("/settings/account/recovery-codes").text)[0]
    assert [by_code(code).status_code for code in (app.recovery[1], new)] == [400, 302]


def test_guessing_is_cut_off_whatever_the_address_and_however_often_the_password_is_given(app):
    guesses = ("abcdef", "", "nul\0", "１２３４５６７", "9" * 5000)
    answers = [by_code(guess, REMOTE_ADDR=f"192.0.2.{n}").status_code for n, guess in enumerate(guesses)]
    assert (answers, by_code(app.next_code()).status_code) == ([400] * 5, 429)
    assert "Failed 5 times to give the second factor of ann" in recorded()


def test_a_password_link_does_not_skip_it_and_the_servers_link_does(app, ann, admin_user, who):
    half_way = by_password().client
    people.remove(ann.pk, who)
    link = people.invite_back(ann.pk, admin_user)[1]
    asked = Client().post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert not is_in(asked.client)
    assert half_way.post("/second-factor", {"code": app.recovery[0]}).url.startswith("/sign-in")
    asked.client.post(asked.url, {"code": app.recovery[0]})
    assert is_in(asked.client)
    assert is_in(Client().get(accounts.new_link("ann")).client)


def test_a_change_needs_a_recent_proof(app, browser):
    (session := browser.session)["sign_in"]["confirmed_at"] -= 601
    session.save()
    remove = f"/settings/account/factors/{Factor.objects.get().pk}/remove"
    assert all(browser.post(path).url.startswith(CONFIRM) for path in (ADD, remove, "/settings/account/recovery-codes"))
    assert browser.post(CONFIRM, {"password": PASSWORD}).status_code == 400
    assert browser.post(CONFIRM, {"code": app.next_code()}).url == "/settings/account"
    assert browser.post(remove).status_code == 200
    assert is_in(by_password().client)
    assert "ann removed a second factor: authenticator app" in recorded()


def test_a_new_app_replaces_the_old_one_and_nobody_removes_anothers(app, browser, member):
    new = App(browser)
    assert [by_code(each.next_code()).status_code for each in (app, new)] == [400, 302]
    bob = by_password(member("admin", "bob").username).client
    assert bob.post(f"/settings/account/factors/{Factor.objects.get().pk}/remove").status_code == 404


def test_when_required_somebody_without_one_reaches_only_enrolment(member, admin_user):
    (old := Client()).force_login(member("admin", "ann"))  # as a cookie of an earlier release
    stuck = by_password().client
    assert is_in(old)
    require(by_password(member("admin", "bob").username).client)
    for method, path in re.findall(r"(?:see|run|approve|admin) +(GET|POST) +(\S+)", routes.SCREENS):
        if path not in (ADD, CONFIRM, "/sign-out", "/second-factor"):
            answer = old.generic(method, re.sub(r"\{\w+\}", "1", path))
            assert answer.get("Location", "").startswith(ADD), path
    assert old.get("/tiles", headers={"HX-Request": "true"})["HX-Redirect"].startswith(ADD)
    assert "pending-count" not in old.get("/no-such-page").text
    assert not is_in(old)
    asked = old.get("/history", follow=True).redirect_chain[-1][0]
    assert old.post(asked, {"password": "wrong"}).status_code == 400
    app = App(old, old.post(asked, {"password": PASSWORD}).url)
    assert 'href="/history"' in app.page.text
    assert (is_in(old), is_in(stuck)) == (True, False)
    assert old.post(f"/settings/account/factors/{Factor.objects.get().pk}/remove").status_code == 409
    form = {"username": "cy", "password1": PASSWORD, "password2": PASSWORD}
    joined = Client().post(people.invite("admin", "", admin_user), form, follow=True)
    assert joined.request["PATH_INFO"] == ADD
    assert joined.client.post("/sign-out").url == "/sign-in"


def test_an_admin_resets_anothers_factor(app, ann, browser, admin_client, admin_user):
    assert f"/{ann.pk}/reset-factor" in admin_client.get("/settings/people").text
    assert admin_client.post(f"/settings/people/{admin_user.pk}/reset-factor").status_code == 409
    admin_client.post(f"/settings/people/{ann.pk}/reset-factor")
    again = by_password().client
    assert (is_in(browser), is_in(again)) == (False, True)
    assert "Reset the second factor of ann" in recorded()
    App(again)
    assert by_code(app.recovery[0]).status_code == 400


@pytest.mark.parametrize(
    ("host", "words"),
    [("127.0.0.1:8100", "at http://localhost:8100"), ("testserver", "need HTTPS"), ("localhost", "Add a passkey")],
)
def test_the_screen_says_why_a_passkey_cannot_work(browser, host, words):
    assert words in browser.get(ADD, headers={"Host": host}).text


def test_what_is_no_passkey_is_refused(browser):
    for answer in ("", "[]", "{}", "null", "[" * 5000, '{"rawId": "AA", "response": {"clientDataJSON": "AA"}}'):
        assert "not accepted" in browser.post(ADD, {"passkey": answer}, headers={"Host": "localhost"}).text
