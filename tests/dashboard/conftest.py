import pytest
from django.contrib.auth.models import User
from django.test import Client

from agentcore.security.gate.cards import ActionCard, Question, RequestCard, ShownField
from agentcore.security.gate.permits import Control, Permit
from agentcore.security.gate.rules import Rule
from dashboard.access import person
from dashboard.models import Approval
from dashboard.models.fields import new_id
from dashboard.services import approvals
from dashboard.services.queue import leases
from dashboard.services.sessions import lifecycle
from dashboard.services.team import people, tokens
from tests.support.team import PASSWORD


def answer(approval_id, who, decision="approve", **more):
    return approvals.decide(approval_id, who, approvals.Answer(decision=decision, **more))


@pytest.fixture
def who(admin_user):
    return person(admin_user)


@pytest.fixture
def session(who):
    return leases.claim(lifecycle.create(who, lifecycle.Options(), own_profile=False).pk)


@pytest.fixture
def ask(session):
    def ask(text="lamp", seconds=60):
        fields = [ShownField(name=text, value=text)]
        question = Question(
            reason=text,
            action=ActionCard(tool="click", summary=text, claim=text, page_url=text, text=text, fields=fields),
            request=RequestCard(site=text, method="POST", url=text, fields=fields),
            permits=[
                Permit(
                    origin="https://shop.example",
                    control=Control(page="/", role="button", name=text[:100]),
                    operation=f"POST /orders/* ({text[:100]})",
                )
            ],
            rule=Rule(origin="https://shop.example", method="POST", path="/orders/*", operation=text),
        )
        approvals.ask(session.pk, session.epoch, approval_id := new_id(), question, seconds)
        return Approval.objects.get(pk=approval_id)

    return ask


@pytest.fixture
def member(db):
    """Makes somebody with that role."""

    def member(role, name=None):
        user = User.objects.create_user(name or f"an-{role}", password=PASSWORD)
        people.assign(user, role)
        return user

    return member


@pytest.fixture
def client_of():
    def client_of(user):
        client = Client(headers={"HX-Request": "true"})
        client.force_login(user)
        return client

    return client_of


@pytest.fixture
def token(admin_user):
    """Makes a token, and gives whom it stands for."""

    def token(*scopes, name="robot", ceiling="open"):
        return tokens.stored(tokens.make(tokens.NewToken(name=name, scopes=scopes, ceiling=ceiling), admin_user))

    return token
