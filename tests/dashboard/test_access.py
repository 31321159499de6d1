import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from dashboard.lib.errors import Refused
from dashboard.models import LoginLink
from dashboard.services.team import accounts
from tests.dashboard import routes

pytestmark = pytest.mark.django_db


def test_every_post_needs_a_csrf_token(admin_user):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(admin_user)
    posts = re.findall(r"POST +(\S+)", routes.SCREENS)
    answers = {strict.post(re.sub(r"\{\w+\}", "1", path)) for path in posts}
    assert {(each.status_code, each.templates[0].name) for each in answers} == {(403, "403_csrf.html")}


def test_htmx_is_sent_to_sign_in_as_a_whole_page(client):
    response = client.get("/tiles", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/history"})
    assert response["HX-Redirect"] == "/sign-in?next=/history"


def test_the_policy_allows_nothing_inline_or_remote(client):
    policy = client.get("/sign-in")["Content-Security-Policy"]
    assert set(re.findall(r"(?<=[a-z] )[^;]+", policy)) == {"'self'", "'none'"}


def test_the_first_link_makes_an_admin_and_works_once(client):
    link, spare = accounts.new_link(), accounts.new_link()
    assert client.get(link, follow=True).context["user"].is_superuser
    assert [Client().get(path).status_code for path in (link, spare)] == [403, 403]
    assert User.objects.count() == 1


def test_a_link_expires(client):
    link = accounts.new_link()
    LoginLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link).status_code == 403


def test_a_link_lets_a_locked_out_admin_choose_a_new_password(client, admin_user):
    client.get(accounts.new_link())
    client.post("/settings/account", {"new_password1": "a long new phrase", "new_password2": "a long new phrase"})
    assert Client().post("/sign-in", {"username": "admin", "password": "a long new phrase"}).url == "/"
    assert "Old password" in client.get("/settings/account").text


def test_a_link_for_a_stranger_names_the_users(admin_user):
    with pytest.raises(Refused, match=r"no user nobody\. The users: admin"):
        accounts.new_link("nobody")
