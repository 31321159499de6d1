import pytest
from django.core.management import call_command
from django.db import connection

from agentcore import events
from dashboard.models import Session
from dashboard.presenters import timeline
from dashboard.presenters.filters import markdown
from dashboard.services.records import log, workspaces
from dashboard.services.sessions import lifecycle
from dashboard.services.setup import model_choice

HOSTILE = '<img src=x onerror=alert(1)>"><script>alert(2)</script>'
HTMX = {"HX-Request": "true"}
MODEL = {"base_url": "http://127.0.0.1:9/v1", "api_key": "sk-private-key", "main_model": "big"}


def test_text_from_pages_models_and_people_stays_text(admin_client, session, ask):
    for event in (
        events.Message(text=HOSTILE, author=HOSTILE),
        events.Thought(step=1, text=HOSTILE),
        events.ActionStarted(step=1, source="agent", tool="click", summary=HOSTILE),
        events.Step(step=1, source="agent", thought=HOSTILE, summary=HOSTILE, result=HOSTILE, url=HOSTILE),
        events.WriteReleased(method="POST", url=HOSTILE, released_by=HOSTILE),
        *(events.Notice(kind=kind, text=HOSTILE) for kind in ("info", "blocked", "injection", "security_model")),
        *(events.StateChanged(state=state, reason=HOSTILE) for state in ("waiting", "failed", "paused")),
        events.Result(output=HOSTILE, files=[HOSTILE]),
    ):
        log.append(session.pk, event.model_dump())
    ask(HOSTILE)
    paths = ("/", "/history", "/approvals", f"/sessions/{session.pk}", f"/sessions/{session.pk}/trace")
    fragments = [event["html"] for event in timeline.events_after(session.pk, 0, 100, html=True)]
    for html in [*(admin_client.get(path).text for path in paths), *fragments]:
        assert "&lt;img src=x" in html
        assert "<img src=x" not in html
        assert "<script>" not in html


def test_markdown_loads_nothing_and_runs_nothing():
    html = markdown("**b** ![a](https://x.example/p.png) [j](javascript:alert(1)) [l](/sign-out) <img src=//x.example>")
    assert "<strong>b</strong>" in html
    assert "<img" not in html
    assert 'href="javascript' not in html
    assert 'href="/' not in html


def test_a_task_without_a_model_is_refused_and_leaves_nothing(admin_client):
    response = admin_client.post("/tasks", {"message": "Go"}, headers=HTMX)
    assert (response.status_code, response.text) == (503, model_choice.NO_MODEL)
    assert not Session.objects.exists()


def test_a_task_takes_its_options(admin_client):
    admin_client.post("/settings/model", MODEL)
    form = {"message": "Go", "policy": "strict", "allowed_sites": "Example.com, https://b.example/"}
    response = admin_client.post("/tasks", form, headers=HTMX)
    session = Session.objects.get()
    assert response["HX-Redirect"] == f"/sessions/{session.pk}"
    assert (session.policy, session.allowed_sites) == ("strict", ["example.com", "b.example"])
    assert session.profile.key.startswith("own:")


@pytest.mark.parametrize(
    ("form", "status", "cause"),
    [
        ({"message": " "}, 400, "empty"),
        ({"message": "x" * 20_001}, 413, "20000"),
        ({"message": "Go", "policy": "lax"}, 400, "Policy"),
        ({"message": "Go", "write_origin": "localhost"}, 400, "must be an origin"),
        ({"message": "Go", "blocked_sites": "a/b/c"}, 400, "not a host"),
    ],
)
def test_a_bad_task_names_its_cause(admin_client, form, status, cause):
    response = admin_client.post("/tasks", form, headers=HTMX)
    assert response.status_code == status
    assert cause in response.text


def test_the_key_is_stored_encrypted_and_kept_only_for_its_server(admin_client):
    admin_client.post("/settings/model", MODEL)
    with connection.cursor() as cursor:
        assert "sk-private" not in str(cursor.execute("select * from dashboard_modelsettings").fetchall())
    assert "sk-private" not in admin_client.get("/settings").text
    admin_client.post("/settings/model", MODEL | {"api_key": "", "main_model": "bigger"})
    assert (model_choice.current().api_key, model_choice.current().main_model) == ("sk-private-key", "bigger")
    admin_client.post("/settings/model", MODEL | {"api_key": "", "base_url": "http://127.0.0.1:10/v1"})
    assert model_choice.current().api_key == ""


def test_secrets_are_listed_without_their_values(admin_client):
    form = {"name": "shop", "value": "plum-Orbit-7731", "sites": "example.com", "kind": "text"}
    admin_client.post("/settings/secrets/new", form)
    page = admin_client.get("/settings/secrets").text
    assert "{{secret:shop}}" in page
    assert "plum-Orbit" not in page
    refused = admin_client.post("/settings/secrets/new", form | {"kind": "totp"}, headers=HTMX)
    assert "Base32" in refused.text
    assert "plum-Orbit" not in refused.text
    admin_client.post("/settings/secrets/remove", {"name": "shop"})
    assert "No secrets yet" in admin_client.get("/settings/secrets").text


def test_the_fleet_puts_first_what_needs_someone(admin_client, who, session, ask):
    newer = lifecycle.create(who, lifecycle.Options(), own_profile=False, state="running")
    ask()
    response = admin_client.get("/")
    assert response.context["sessions"] == [session, newer]
    assert admin_client.get("/tiles", {"version": response.context["version"]}).status_code == 204


def test_history_searches(admin_client, who):
    for title in ("Order 100% wool", "Book a train"):
        lifecycle.create(who, lifecycle.Options(), own_profile=False, title=title)
    assert [each.title for each in admin_client.get("/history", {"q": "%"}).context["sessions"]] == ["Order 100% wool"]


def test_a_workspace_file_is_an_attachment_and_nothing_else_is_reachable(admin_client, session):
    workspaces.workspace_of(session.pk).write("page.html", b"<script></script>")
    response = admin_client.get(f"/sessions/{session.pk}/file", {"path": "page.html"})
    assert response["Content-Disposition"].startswith("attachment")
    assert admin_client.get(f"/sessions/{session.pk}/file", {"path": "../../vault.key"}).status_code == 400


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True)  # exits if they do not
