"""Jobs over a file's rows: what is held back, corrected, recognised and reported."""

import csv
import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentcore import events
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options
from dashboard.models import Session, SkillJob, SkillRun
from dashboard.services.queue import leases
from dashboard.services.records import log, search, workspaces
from dashboard.services.skills import jobs, runs, tables, versions

SKILL = Definition(
    parameters=[
        {"name": "item", "default": "lamp"},
        {"name": "amount", "default": "1"},
        {"name": "pin", "sensitive": True, "default": "{{secret:pin}}"},
    ],
    steps=[{"action": {"tool": "navigate", "url": "https://shop.example/{{item}}/{{amount}}/{{pin}}"}}],
)
PAGE = 'Page: Shop\nURL: https://shop.example/\n# Thanks\n@eabc123 [link] "Home"\nOrder for {}\nZeppelin'

PLAN = b"a plan " * 400_000  # three rows while it waits


@pytest.fixture
def upload(admin_client, who):
    """Posts the form with a file, as Run and Enter do, and returns the job."""
    versions.edit("buy", SKILL, who, None)
    versions.release("buy", 1, who)

    def post(content, **more):
        response = admin_client.post("/skills/buy/run", {"table": SimpleUploadedFile("rows.csv", content), **more})
        return SkillJob.objects.get(pk=response.headers["HX-Redirect"].rpartition("/")[2])

    return post


@pytest.fixture
def play(admin_client):
    """Starts a job, and ends its runs in the given states."""

    def start(job, *states, wrote_at=None):
        admin_client.post(f"/skill-jobs/{job.pk}/resume")
        job.refresh_from_db()
        epoch = leases.claim(job.session_id).epoch
        for state in states:
            run = runs.take_next(job.pk, epoch)
            run.progress.outputs, run.progress.wrote_at = {"page": PAGE.format(run.values["item"])}, wrote_at
            runs.save(run.model_copy(update={"state": state}), epoch)
        log.append(job.session_id, events.StateChanged(state="completed").model_dump())

    return start


def states(job):
    return [run.held if run.state == "held" else run.state for run in job.runs.order_by("row")]


@pytest.mark.parametrize(
    ("lines", "held"),
    [
        ("a,1|b,2|Total,3", ["", "", "total"]),
        ("a,1|Subtotal:,1|b,2|Grand total,3|Source: the shop", ["", "total", "", "total", "footer"]),
        ('a,"1,5"|b,2|,"3,5"', ["", "", "total"]),
        (",kg|a,1|b,2", ["units", "", ""]),
        (",-|a,1||Prices are without tax", ["units", "", "footer"]),
        ("a,1|b,2|# Exported: 2026-01-01", ["", "", "footer"]),
        ("a,1|b,2|Total Energies,3", ["", "", ""]),
        ("a,1|b,2|c,4|Total 2026,EUR 7", ["", "", "", "total"]),
        ("a,1|b,2|---,---|END,", ["", "", "footer", "footer"]),
        ("m,1|Sum 41,2|Note pad,|Source Ltd,", ["", "", "", ""]),
        ("a,#N/A|b,1,2,3|{{secret:x}},1|c,1", ["faulty", "faulty", "", ""]),
    ],
)
def test_lines_that_are_no_records_are_pointed_out(lines, held):
    table = tables.read("\n".join(["item,amount", *lines.split("|")]).encode(), SKILL)
    assert [row.held for row in table.rows] == held
    assert any("will run only" in note for note in table.notes) == any(held)


def test_checking_makes_no_session_and_sends_nothing(admin_client, upload, play, client_of, member):
    job = upload(b"item,colour\nchair,red\n", attachments=SimpleUploadedFile("a.txt", PLAN))
    assert (Session.objects.count(), states(job)) == (0, ["ready"])
    assert "not used: colour" in admin_client.get(f"/skill-jobs/{job.pk}").text
    assert client_of(member("operator")).post(f"/skill-jobs/{job.pk}/resume").status_code == 403
    play(job, "succeeded")
    assert workspaces.workspace_of(Session.objects.get().pk).existing("attachments/a.txt").read_bytes() == PLAN
    assert admin_client.post(f"/skill-jobs/{job.pk}/discard").status_code == 409
    admin_client.post(f"/skill-jobs/{upload(b'item' + bytes([10]) + b'desk').pk}/discard")
    assert SkillJob.objects.get() == job


def test_a_row_is_corrected_and_run_again(admin_client, upload, play):
    job = upload(b"item,amount\nchair,#REF!\ndesk,x\n{{secret:pin}},1\nTotal,1\n")
    faulty, refused, *_ = (f"/skill-jobs/{job.pk}/{run.pk}" for run in job.runs.order_by("row"))
    assert admin_client.post(f"{faulty}/resume").status_code == 409
    assert admin_client.post(f"{faulty}/correct", {"param.item": "chair"}).status_code == 400
    admin_client.post(f"{faulty}/correct", {"param.amount": "2"})
    assert states(job) == ["ready", "ready", "faulty", "total"]
    play(job, "succeeded", "unsure", wrote_at=0)
    assert "will be sent again" in admin_client.get(f"{refused}/correct").text
    assert admin_client.post(f"{refused}/correct", {"param.amount": "3"}).status_code == 409
    admin_client.post(f"{refused}/correct", {"param.amount": "3", "again": "on"})
    run = runs.take_next(job.pk, leases.claim(job.session_id).epoch)
    assert (run.row, run.values["item"], run.values["amount"], run.progress.wrote_at) == (3, "desk", "3", None)


def test_rows_that_have_succeeded_are_left_out(admin_client, upload, play):
    content = b"item,amount,pin\na,1.50,4471\na,1.50,4471\n-b,1,4471\nc,1,4471\n"
    first, checked_early = upload(content), upload(content)
    play(first, "succeeded", "stopped", "stopped", "unsure")
    again = upload(content)
    assert states(again) == ["done", "ready", "ready", "doubtful"]
    assert "1 row has already succeeded" in admin_client.get(f"/skill-jobs/{again.pk}").text
    assert states(upload(b"item,amount,pin\na,1.5,9\na,1.5,4471\n")) == ["ready", "done"]
    assert "4471" not in str(list(SkillRun.objects.filter(state="succeeded").values()))

    results = admin_client.get(f"/skill-jobs/{first.pk}/results.csv").text.lstrip("\ufeff")
    by_excel = "\r\n".join(";".join(row) for row in csv.reader(io.StringIO(results))).replace("1.50", "1,5")
    workbook = admin_client.get(f"/skill-jobs/{first.pk}/results.xlsx").content
    for saved in (by_excel.encode("cp1252"), workbook):
        job = upload(saved)
        assert states(job) == ["done", "ready", "ready", "doubtful"]
        assert job.runs.get(row=4).given["item"] == "-b"

    play(checked_early, "succeeded", "succeeded")
    assert states(checked_early) == ["done", "succeeded", "succeeded", "doubtful"]
    admin_client.post(f"/skill-jobs/{again.pk}/include")
    play(again)
    assert states(again) == ["queued", "done", "done", "doubtful"]


def test_the_api_leaves_rows_out_only_if_asked(upload, play, session, who):
    play(upload(b"item\na\n"), "succeeded")
    table = tables.read(b"item\na\nb\n", SKILL)
    for skip_done, first in ((True, "skipped"), (False, "ready")):
        job = jobs.prepare("buy", session.pk, who, table, "a.csv", {}, Options(), skip_done=skip_done)
        assert states(job) == [first, "ready"]


def test_results_hold_values_and_history_finds_them(admin_client, upload, play, session):
    play(job := upload(b"item,pin\nottoman,quince\n"), "succeeded")
    sheet = openpyxl.load_workbook(io.BytesIO(admin_client.get(f"/skill-jobs/{job.pk}/results.xlsx").content)).active
    assert list(sheet.values) == [
        ("Row", "item", "amount", "Result", "page", "Error"),
        (2, "ottoman", 1, "succeeded", "Thanks · Order for ottoman · Zeppelin", None),
    ]
    log.append(session.pk, events.Result(output="Done", data={"text": "one\nwalrus"}).model_dump())
    for word, found in (("ottoman", [job.session]), ("zeppelin", [job.session]), ("walrus", [session]), ("quince", [])):
        assert list(search.matching(Session.objects.all(), search.Filters(q=word))) == found


def test_lines_that_were_held_back_stay_so_in_an_uploaded_file_of_results(upload, play, admin_client):
    job = upload(b"town,item,amount\nEly,desk,2\nRye,bed,5\nEly,nuts, bolts,3\nTotal,,7\n")
    play(job, "succeeded", "stopped")
    again = upload(admin_client.get(f"/skill-jobs/{job.pk}/results.csv").getvalue())
    assert states(again) == ["done", "ready", "faulty", "total"]
