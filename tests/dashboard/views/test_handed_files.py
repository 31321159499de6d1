import io
import json

import openpyxl
import pytest
from asgiref.sync import async_to_sync
from django.core.files.storage import default_storage
from PIL import Image

from agentcore import events
from agentcore.security.secrets import Secret, Vault
from dashboard.formats import previews
from dashboard.models import Session
from dashboard.presenters import handed_files, timeline
from dashboard.services.queue import without_worker
from dashboard.services.records import handed_over, log, workspaces
from dashboard.services.sessions import retention

HOSTILE = "<img src=x onerror=alert(1)>"
LOGIN = json.dumps({"cookies": [{"name": "sid", "value": "{}", "domain": "a.example"}], "origins": []}, indent=1)


def saved(save, *arguments):
    save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


def hand_over(session, contents):
    (vault := Vault()).replace([Secret(name="key", value="opensesame", sites=["a.example"])])
    paths = workspaces.put(session.pk, contents)
    copies = async_to_sync(handed_over.keep)(session.pk, paths, vault)
    log.append(session.pk, events.Result(output="Here.", files=paths).model_dump() | {"copies": copies})
    result = session.events.latest("seq")
    return result, f"/sessions/{session.pk}/results/{result.seq}/files"


@pytest.mark.django_db(transaction=True)
def test_a_viewer_gets_the_file_as_it_was_handed_over_and_nothing_else(session, who, member, client_of):
    viewer = client_of(member("viewer"))
    contents = {"a.csv": f"Name,Zip\n{HOSTILE},02134".encode(), "a.svg": HOSTILE.encode()}
    result, files = hand_over(session, contents | {"b.txt": LOGIN.encode(), "c.txt": b"The key is opensesame."})
    workspaces.put(session.pk, {"a.csv": LOGIN.encode()})
    assert viewer.get(f"/sessions/{session.pk}/file", {"path": "a.csv"}).status_code == 403
    without_worker.erase(session.pk)
    for number, content in enumerate(contents.values()):
        download, preview = viewer.get(f"{files}/{number}"), viewer.get(f"{files}/{number}/preview").text
        assert (download.content, download["Content-Disposition"][:10]) == (content, "attachment")
        assert "&lt;img src=x" in preview
        assert "<img" not in preview
    for rest in ("1/picture", "2", "2/preview", "3", "4", "9" * 30):
        assert viewer.get(f"{files}/{rest}").status_code == 404
    stored = result.data["copies"]["/workspace/a.svg"]["stored_as"]
    assert viewer.get(f"/sessions/{session.pk}/pictures/{stored}").status_code == 404
    assert ["/results/" in each["url"] for each in handed_files.for_api(result)] == [True, True, False, False]
    html = timeline.fragment(result, session)
    assert all(words in html for words in ("holds login state", "holds a secret", f'href="{files}/0"', "bytes"))

    assert default_storage.exists(place := f"shared/{stored[:2]}/{stored}")
    Session.objects.update(state="completed")
    retention.delete_session(session.pk, who)
    assert not default_storage.exists(place)


def workbook():
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Orders"], [], ["Zip", "Cost", "Share"], *([2134, 9, 0.15] for _ in range(8))):
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet["A5"].number_format, sheet["C5"].number_format = "00000", "0%"
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["B"].hidden = True
    sheet["A30"].number_format = "0.00"
    return saved(book.save)


@pytest.mark.parametrize(
    ("name", "content", "facts"),
    [
        ("a.xlsx", workbook(), ["First 5 of 7 rows", "2 columns", "1 hidden row", "1 hidden column"]),
        ("a.CSV", "Orders\nZip;Share\n02134;15%\n\n".encode("utf-16"), ["1 row", "2 columns"]),
        ("a.json", b'[{"Zip": "02134", "Share": "15%"}, {"Zip": null}]', ["2 rows", "2 columns"]),
        ("a.json", b'[["Zip", "Share"], ["02134", "15%"]]', ["1 row", "2 columns"]),
    ],
    ids=["xlsx", "csv", "objects", "lists"],
)
def test_rows_are_previewed_as_a_table(name, content, facts):
    preview = previews.preview(name, content)
    assert (preview.header, preview.rows[0], preview.facts) == (["Zip", "Share"], ["02134", "15%"], facts)


def test_a_preview_is_bounded(monkeypatch):
    monkeypatch.setattr(previews, "MOST_TEXT_BYTES", 30_000)
    content = (",".join(["é" * 100] * 14) + "\n").encode() * 20
    table, text = previews.preview("a.csv", content), previews.preview("a.log", content)
    assert table.facts == ["First 5 of more than 9 rows", "first 12 of 14 columns"]
    assert table.rows == [["é" * 59 + "…"] * 12] * 5
    assert (text.facts, len(text.text)) == (["First 10 of more than 10 lines"], 2009)


@pytest.mark.parametrize(("kind", "fact"), [("PDF", "Page 1 of 1"), ("PNG", "1800 × 200 pixels")])
def test_a_picture_is_drawn_anew_and_small(kind, fact):
    content = saved(Image.new("RGB", (1800, 200), "red").save, kind)
    assert previews.preview("file", content) == previews.Preview([fact], has_picture=True)
    with Image.open(io.BytesIO(previews.picture(content))) as image:
        assert (image.format, image.width // 10) == ("JPEG", 90)
    assert previews.picture(content[:60]) is None


@pytest.mark.parametrize(
    "content", [b"PK\x03\x04 cut", b"%PDF-1.7\ncut", bytes(range(256))], ids=["zip", "pdf", "bytes"]
)
def test_what_cannot_be_read_has_no_preview(content):
    assert previews.preview("a.csv", content).facts == ["No preview"]
