"""Every form's errors name the label that its page shows."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentcore import events
from agentcore.skills.definition import Definition
from dashboard.services import principals
from dashboard.services.bookmarks import tree
from dashboard.services.records import log
from dashboard.services.skills import versions
from dashboard.services.vault import profiles

LONG = "x" * 20_001
SKILL = Definition(
    parameters=[{"name": "to", "label": "Where to go"}],
    steps=[{"id": "open", "action": {"tool": "navigate", "url": "{{to}}"}}],
)
FILES = [SimpleUploadedFile(f"{number}.txt", b"") for number in range(60)]
# The page, the address that its form goes to, good values, and for each bad value: its field, status and label.
FORMS = [
    ("/", "POST /tasks", {"message": "Go"}, [
        ("message", None, 400, "Task"),
        ("message", LONG, 413, "Task"),
        ("attachments", FILES, 413, "Attach"),
        ("policy", "lax", 400, "Policy"),
        ("allowed_sites", "example.com, a/b/c", 400, "Only these sites"),
        ("blocked_sites", "com", 400, "Never these sites"),
        ("write_origin", "localhost", 400, "Allow writes without asking on"),
    ]),
    ("/", "POST /sandboxes", {}, [("allowed_sites", "a.example " * 201, 413, "Only these sites")]),
    ("/sessions/{session}", "POST /sessions/{session}/messages", {}, [
        ("message", LONG, 413, "Message"),
        ("message", " ", 400, "Message"),
    ]),
    ("/approvals", "POST /approvals/{approval}", {"decision": "deny"}, [("note", LONG, 400, "Note for the agent")]),
    ("/settings", "POST /settings/model", {"base_url": "http://127.0.0.1:9/v1", "main_model": "big"}, [
        ("base_url", "localhost", 400, "Address"),
        ("api_key", "a key", 400, "API key"),
        ("main_model", " ", 400, "Main model"),
        ("main_model", None, 400, "Main model"),
        ("security_model", LONG, 413, "Security model"),
        ("base_url", "https://RESOURCE.openai.azure.com/openai/v1", 400, "Address"),
        ("max_output_tokens", "3", 400, "Output cap"),
        ("reasoning_effort", "huge", 400, "Reasoning effort"),
    ]),
    ("/settings/prices", "POST /settings/prices/new", {"model": "big", "input": "1", "output": "2"}, [
        ("model", "", 400, "Model"),
        ("input", "one", 400, "Input"),
        ("cached", "-1", 400, "Cached input"),
        ("cache_write", "-1", 400, "Cache write"),
        ("output", "nan", 400, "Output"),
        ("output", None, 400, "Output"),
    ]),
    ("/settings/browser", "POST /settings/browser/save", {"search": "https://example.com/?q=%s"}, [
        ("browser", "Mosaic", 400, "Sessions run in"),
        ("search", None, 400, "Search engine of the address bar"),
    ]),
    ("/settings/profiles", "POST /settings/profiles/new", {}, [("name", "a/b", 400, "Name of a new profile")]),
    ("/settings/profiles", "POST /settings/profiles/{profile}/limit", {}, [("ceiling", None, 400, "Loosest policy")]),
    ("/settings/secrets", "POST /settings/secrets/new", {"name": "a", "value": "long enough", "sites": "a.example"}, [
        ("name", "a b", 400, "Name"),
        ("sites", "a.example a/b/c", 400, "Sites"),
        ("sites", None, 400, "Sites"),
        ("kind", "key", 400, "Kind"),
        ("value", "x", 400, "Value"),
        ("shared", "perhaps", 400, "Share it with everyone"),
    ]),
    ("/settings/people", "POST /settings/people/invite", {}, [("role", "king", 400, "Role")]),
    ("/settings/people", "POST /settings/people/{user}/role", {}, [("role", None, 400, "Role")]),
    ("/settings/people", "POST /settings/people/limit", {"role": "admin"}, [("ceiling", "x", 400, "Loosest policy")]),
    ("/settings/tokens", "POST /settings/tokens/new", {"name": "a", "scopes": "run"}, [
        ("name", None, 400, "Name"),
        ("scopes", ["run", "root"], 400, "Scopes"),
        ("ceiling", "lax", 400, "Loosest policy"),
        ("days", "soon", 400, "Expires"),
    ]),
    ("/settings/tokens", "POST /settings/tokens/{token}/limit", {}, [("ceiling", "lax", 400, "Loosest policy")]),
    ("/settings/webhook", "POST /settings/webhook/save", {}, [
        ("url", None, 400, "Address"),
        ("url", "http://a.example/\x01", 400, "Address"),
    ]),
    ("/settings/retention", "POST /settings/retention", {}, [
        ("picture_days", "1.5", 400, "Keep pictures for, in days"),
        ("session_days", "0", 400, "Keep sessions for, in days"),
    ]),
    ("/history", "GET /history", {}, [("since", "May", 400, "From"), ("until", "1", 400, "To")]),
    ("/audit", "GET /audit", {}, [
        ("q", LONG, 413, "Search"),
        ("actor", LONG, 413, "Who"),
        ("days", "week", 400, "Period"),
        ("since", "May", 400, "Or from (UTC)"),
    ]),
    ("/sessions/{session}/skill", "POST /sessions/{session}/skill", {"key": "a"}, [
        ("key", "a/b", 400, "Name"),
        ("description", LONG, 413, "What it does"),
    ]),
    ("/skills/go", "POST /skills/go/run", {"param.to": "a.example"}, [
        ("param.to", None, 400, "Where to go"),
        ("param.to", LONG, 400, "Where to go"),
        ("policy", "lax", 400, "Policy"),
    ]),
    ("/skills/go/1/edit", "POST /skills/go/1/edit", {}, [
        ("description", LONG, 413, "What it does"),
        ("parameter.to.default", LONG, 413, "Value"),
        ("new.parameter", "unused", 400, "New parameter"),
        ("step.open.position", "first", 400, "Position"),
        ("step.open.check.url", LONG, 413, "Should lead to"),
        ("step.open.check.text", LONG, 413, "Should then show"),
        ("new.command", "fly", 400, "New step, as a command"),
    ]),
]  # fmt: skip


@pytest.fixture
def ids(who, admin_user, session, ask, token):
    versions.edit("go", SKILL, who, None)
    versions.release("go", 1, who)
    token("run")
    step = events.Step(step=1, source="agent", actions=[{"tool": "navigate", "url": "https://shop.example/"}])
    for event in (events.Message(text="Go", author="Ann", starts_task=True), step, events.Result(output="Done")):
        log.append(session.pk, event.model_dump())
    ids = {
        "session": session.pk,
        "approval": ask().pk,
        "user": admin_user.pk,
        "token": principals.live_tokens().get().pk,
    }
    return ids | {"profile": profiles.named("shop", who).pk}


def labels_on(page):
    """The text that each label and legend begins with, and the labels for screen readers."""
    found = re.findall(r'<(?:label|legend)[^>]*>(?:<(?:input|span)[^>]*>)?([^<]+)|aria-label="([^"]+)', page)
    return [html.unescape(shown or spoken).strip() for shown, spoken in found]


@pytest.mark.parametrize(("page", "target", "good", "cases"), FORMS, ids=[target for _, target, *_ in FORMS])
def test_an_error_names_the_label_on_the_screen(admin_client, ids, page, target, good, cases):
    shown = labels_on(admin_client.get(page.format(**ids)).text)
    method, path = target.format(**ids).split()
    for name, value, status, label in cases:
        form = {key: each for key, each in (good | {name: value}).items() if each is not None}
        response = getattr(admin_client, method.lower())(path, form, headers={"HX-Request": "true"})
        assert any(each.startswith(label) for each in shown), label
        assert (response.status_code, f"{label}: " in response.text) == (status, True), (name, response.text[:300])


@pytest.mark.parametrize(
    ("form", "status", "label"),
    [
        ({"url": ""}, 400, "Address"),
        ({"title": LONG, "url": "a.example"}, 413, "Name"),
        ({}, 400, "Name"),
        ({"title": "a", "folder": "first"}, 404, "Folder"),
    ],
)
def test_a_bookmarks_error_names_the_field_in_a_sentence(admin_user, client_of, form, status, label):
    client = client_of(admin_user)
    tree.add(admin_user.pk, "Shop", "https://shop.example", None)
    assert label in labels_on(client.get(f"/bookmarks/{tree.of(admin_user.pk).get().pk}").text)
    response = client.post("/bookmarks/new", form)
    assert (response.status_code, label.lower() in response.text) == (status, True)


@pytest.mark.parametrize("path", ["/bookmarks/import", "/settings/sites/import", "/skills/go/run"])
def test_a_missing_file_is_asked_for(admin_user, client_of, ids, path):
    response = client_of(admin_user).post(path, {"rows": "1"})
    assert response.status_code == 400
    assert re.match(r"Choose .*file", response.text)


def test_pydantics_wording_is_made_plain(admin_user, client_of):
    response = client_of(admin_user).post("/settings/prices/new", {"model": " ", "input": "one", "output": "-1"})
    assert response.text.split("; ") == [
        "Model: cannot be empty",
        "Input: should be a valid number",
        "Output: should be greater than or equal to 0",
    ]
