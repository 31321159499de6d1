import csv
import io
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentcore import events
from agentcore.errors import Superseded
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import SkillJob
from dashboard.services.queue import leases
from dashboard.services.records import log
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import jobs, runs, tables, versions

HTMX = {"HX-Request": "true"}
RULE = {"origin": "https://shop.example", "method": "POST", "path": "/buy", "operation": ""}
FIELD = {"ref": {"role": "textbox", "family": "field", "name": "<b>Item"}}
SKILL = Definition(
    parameters=[{"name": "item", "default": "lamp"}, {"name": "zip_code", "label": "Post code", "default": "1"}],
    steps=[
        {"id": "open", "action": {"tool": "navigate", "url": "https://shop.example/?zip={{zip_code}}"}},
        {"id": "fill", "action": {"tool": "type_text", "ref": "ref", "text": "{{item}}"}, "targets": FIELD},
        {"id": "send", "action": {"tool": "press_key", "key": "Enter"}, "writes": [RULE]},
    ],
)


@pytest.fixture
def released(who):
    versions.edit("buy", SKILL, who, None)
    return versions.release("buy", 1, who, SKILL.writes)


def test_rules_belong_to_one_release_and_take_an_approver(admin_client, released, who):
    assert versions.granted(released.pk) == set(SKILL.writes)
    with pytest.raises(Refused) as refusal:
        versions.release("buy", 1, replace(who, scopes=frozenset({"run"})))
    assert refusal.value.status == 403
    with pytest.raises(Refused, match="No step"):
        versions.release("buy", 1, who, [SKILL.writes[0].model_copy(update={"path": "/other"})])
    form = {"parameter.item.name": "Product", "parameter.item.kind": "required", "step.send.check.text": "Thanks"}
    form |= {"parameter.zip_code.kind": "fixed", "parameter.zip_code.default": "0150", "new.command": "get text h1"}
    admin_client.post("/skills/buy/1/edit", form)
    edited = versions.version_of(versions.get_skill("buy"), 2).definition
    assert list(map(str, edited.steps)) == [
        "Open https://shop.example/?zip=0150",
        'Type "{{product}}" into textbox "<b>Item"',
        "Press Enter",
        "Read h1",
    ]
    assert versions.get_skill("buy").active == released
    for path in ("/skills", "/skills/buy", "/skills/buy/2", "/skills/buy/2/edit"):
        assert "<b>Item" not in admin_client.get(path).text
    for release in (versions.release("buy", 2, who), versions.roll_back("buy", who), released):
        assert versions.granted(release.pk) == set()
    assert versions.get_skill("buy").active.version.number == 1
    refused = admin_client.post("/skills/buy/1/edit", {"step.fill.text": "{{typo}}"}, headers=HTMX)
    assert (refused.status_code, "step 2 uses {{typo}}" in refused.text) == (400, True)


def test_values_are_checked_and_stay_values(released, session, who):
    for params, cause in (({"colour": "red"}, "item, zip_code"), ({"item": "{{secret:bank}}"}, "cannot take a secret")):
        with pytest.raises(Refused, match=cause):
            jobs.start("buy", session.pk, who, params, Options())
    action, _ = SKILL.steps[0].bound({"zip_code": "1&admin={{item}}", "item": "x"})
    assert action.url == "https://shop.example/?zip=1%26admin%3D%7B%7Bitem%7D%7D"


def test_rows_are_not_added_or_skipped_in_a_session_that_the_caller_may_not_work_in(released, who, member):
    bob, closed = person(member("operator")), lifecycle.create(who, lifecycle.Options(), own_profile=True)
    table = tables.read(b"item\nlamp", SKILL)
    job = jobs.prepare("buy", closed.pk, who, table, "a.csv", {}, Options())
    with pytest.raises(Refused, match="not shared"):
        jobs.prepare("buy", closed.pk, bob, table, "a.csv", {}, Options())
    with pytest.raises(Refused, match="not shared"):
        jobs.decide(job.pk, job.runs.get().pk, bob, "skip")


def test_a_cursor_from_elsewhere_is_refused(admin_client):
    assert admin_client.get("/skills?cursor=1-abc").status_code == 400


def test_a_resume_after_a_crash_repeats_no_write(admin_client, released):
    upload = SimpleUploadedFile("rows.csv", b"item\n=a\nb\nc\n")
    admin_client.post("/skills/buy/run", {"table": upload, "rows": "1"}, headers=HTMX)
    job = SkillJob.objects.get()
    assert "Run 3 rows" in admin_client.get(f"/skill-jobs/{job.pk}").text
    admin_client.post(f"/skill-jobs/{job.pk}/resume")
    assert admin_client.post(f"/skill-jobs/{job.pk}/resume").status_code == 409
    job.refresh_from_db()
    epoch = leases.claim(job.session_id).epoch
    runs.save(runs.take_next(job.pk, epoch).model_copy(update={"state": "succeeded"}), epoch)
    writing = runs.take_next(job.pk, epoch)
    writing.progress.done = writing.progress.wrote_at = 2
    runs.save(writing, epoch)

    later_epoch = leases.claim(job.session_id).epoch
    log.append(job.session_id, events.StateChanged(state="interrupted", reason="Lost.").model_dump())
    with pytest.raises(Superseded):
        runs.save(writing, epoch)
    assert admin_client.post(f"/skill-jobs/{job.pk}/{writing.id}/resume").status_code == 409
    assert runs.requeue_latest(job.session_id) == job.pk
    assert (runs.take_next(job.pk, later_epoch).values["item"], runs.take_next(job.pk, later_epoch)) == (
        "c",
        None,
    )
    results = csv.DictReader(io.StringIO(admin_client.get(f"/skill-jobs/{job.pk}/results.csv").text))
    assert [(row["item"], row["Result"]) for row in results] == [
        ("'=a", "succeeded"),
        ("b", "unsure"),
        ("c", "running"),
    ]
