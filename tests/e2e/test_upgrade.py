"""A data folder that a released version filled opens whole. upgrade/README.md says how it was made."""

import contextlib
import csv
import html
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.support.server import Server
from tests.support.team import PASSWORD, Person, Team

pytestmark = pytest.mark.xdist_group("upgrade")

RELEASED = Path(__file__).parent / "upgrade" / "1c27549"
EXPECTED = json.loads((RELEASED / "expected.json").read_text(encoding="utf-8"))
SITE, SESSIONS = EXPECTED["site"], EXPECTED["sessions"]


def restore(folder):
    shutil.copytree(RELEASED / "data", folder)
    with contextlib.closing(sqlite3.connect(folder / "pilothouse.sqlite3")) as database, database:
        database.executescript((RELEASED / "database.sql").read_text(encoding="utf-8"))
        database.execute("UPDATE dashboard_rule SET expires_at = datetime('now', '+30 days')")  # as when it was made
    return folder


@pytest.fixture(scope="module")
async def upgraded(tmp_path_factory):
    async with Server(restore(tmp_path_factory.mktemp("upgrade") / "data")) as server:
        yield server


@pytest.fixture(scope="module")
async def ann(upgraded):
    """The stored operator, signed in with her stored password."""
    person = Person(upgraded)
    await person.open("/sign-in")
    assert (await person.post("/sign-in", username="ann", password=PASSWORD)).url.path == "/"
    yield person
    await person.http.aclose()


async def text_of(person, path):
    response = await person.open(path)
    assert response.status_code == 200, path
    return html.unescape(response.text)


def without_additions(new, old):
    """`new` with only the fields that `old` has, since a later version may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: without_additions(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


async def test_traces_approvals_skills_and_files_read_as_they_did(upgraded):
    for route, reply in EXPECTED["replies"].items():
        assert without_additions(await upgraded.call("GET", route), reply) == reply, route


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("", {"denied", "ordered", "sandbox"}),
        ("q=sofa", {"denied"}),
        ("q=greet", {"sandbox"}),
        ("had=approval", {"denied", "ordered"}),
        ("had=denial", {"denied"}),
        ("had=change", {"ordered"}),
    ],
)
async def test_history_finds_the_sessions(ann, query, names):
    page = await text_of(ann, f"/history?{query}")
    assert {name for name, session_id in SESSIONS.items() if session_id in page} == names


async def test_every_step_opens_with_its_picture(ann):
    for session_id in SESSIONS.values():
        for step in EXPECTED["replies"][f"/v1/sessions/{session_id}/trace"]["steps"]:
            assert step["summary"] in await text_of(ann, f"/sessions/{session_id}/trace/{step['step']}")
            if name := step["picture"]:
                picture = await ann.http.get(f"/sessions/{session_id}/pictures/{name}")
                assert picture.content == (RELEASED / "data/pictures/shared" / name[:2] / name).read_bytes()


async def test_the_report_has_the_task_the_write_and_the_result(ann):
    report = await text_of(ann, f"/sessions/{SESSIONS['ordered']}/trace.html")
    for words in (f"Order a lamp at {SITE}.", 'Click button "Next"', "/effect", "Ordered the lamp.", "data:image/"):
        assert words in report


async def test_the_audit_record_is_whole(upgraded):
    async with Team(upgraded) as team:
        rows = list(csv.reader((await text_of(team.admin, "/audit.csv?days=0")).splitlines()))
    for entry in (
        {"people", "ann", "ann joined as operator, by a link from admin"},
        {"denial", "API token", f"POST {SITE}/effect", "Too large."},
        {"write", "API token", f"POST {SITE}/effect", "200"},
        {"approval", "API token", f"POST {SITE}/effect"},
        {"skill", "API token", "Released version 1 of greet"},
    ):
        assert sum(entry <= set(row) for row in rows) == 1, entry
    assert "ok   Audit record: " in (await upgraded.cli("doctor")).stdout


async def test_the_rule_the_skill_and_the_bookmark_are_listed(ann):
    [rule] = (await ann.http.get("/settings/sites/export")).json()["unbound_rules"]
    assert (rule["origin"], rule["method"], rule["path"]) == (SITE, "POST", "/effect")
    assert "/effect" in await text_of(ann, "/settings/sites")
    assert 'Click button "Greet"' in await text_of(ann, "/skills/greet/1")
    bookmarks = await text_of(ann, "/bookmarks?folder=1")
    for words in ("Suppliers", "Lämpchen & Co", "https://lamps.example/catalogue"):
        assert words in bookmarks


async def test_the_token_signs_in_with_its_scope(upgraded):
    robot = {"Authorization": f"Bearer {EXPECTED['token']}"}
    assert (await upgraded.http.post("/v1/sandboxes", json={}, headers=robot)).status_code == 201
    release = await upgraded.http.post("/v1/skills/greet/releases", json={"version": 1}, headers=robot)
    assert release.status_code == 403


async def test_the_secret_and_the_profile_decrypt(upgraded, site):
    form = site.page("<form method=post action=/effect><input name=word><button>Send</button></form>")
    sandbox = await upgraded.sandbox(policy="open", profile="kept")
    await sandbox(f"open {form}", "fill input {{secret:pass}}", "click button")
    [sent] = site.effects
    assert (sent.body, sent.headers["Cookie"]) == (b"word=plum-Orbit-7731", "colour=ochre")
