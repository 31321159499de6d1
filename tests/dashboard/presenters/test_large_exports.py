import json

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.memory import fill
from dashboard.backends.storage import PART_BYTES, DatabaseStorage
from dashboard.formats.json_export import json_parts
from dashboard.models import Event
from dashboard.models.cluster import StoredPart
from dashboard.presenters import html_report


@pytest.mark.parametrize("indent", [None, 1])
def test_json_in_parts_is_what_dumps_gives(indent):
    document = {"a": {"b": [1, "x\ny"]}, "none": [], "items": [{"c": [1, {}]}, 2], "z": None}
    lazy = document | {name: iter(document[name]) for name in ("none", "items")}
    assert "".join(json_parts(lazy, indent)) == json.dumps(document, indent=indent)


@pytest.mark.parametrize("in_database", [False, True])
def test_an_exports_queries_do_not_grow_with_the_steps(admin_client, settings, in_database):
    if in_database:
        settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "dashboard.backends.storage.DatabaseStorage"}}
    short, long = fill(2), fill(20)
    for event in Event.objects.filter(type="write"):
        del event.data["step"]  # as the first release stored it
        event.save()
    texts = {}
    for name in ("trace.html", "trace.json", "changes.csv", "trace"):
        counts = []
        for key in (short, short, long):
            with CaptureQueriesContext(connection) as queries:
                texts[name] = admin_client.get(f"/sessions/{key}/{name}").getvalue().decode()
            counts.append(len(queries))
        assert counts[1] == counts[2], name
    steps = json.loads(texts["trace.json"])["steps"]
    assert [(len(step["model_calls"]), step["gate"][0]["status"]) for step in steps] == [(1, 200)] * 20
    assert texts["trace.html"].count("data:image/jpeg") == texts["trace.html"].count("Raw reply") == 20
    assert '"20","Click Save"' in texts["changes.csv"]


def test_the_report_says_at_its_top_that_pictures_are_left_out(admin_client, monkeypatch):
    monkeypatch.setattr(html_report, "_MOST_PICTURE_BYTES", 1)
    header, body = admin_client.get(f"/sessions/{fill(3)}/trace.html").text.split("</header>")
    assert ("pictures are left out" in header, body.count("data:image/jpeg"), body.count("<article")) == (True, 1, 3)


def test_the_database_keeps_a_large_file_in_parts(db):
    storage, content = DatabaseStorage(), bytes(range(251)) * (PART_BYTES // 100)
    for each in (content * 2, content):
        storage.save("a", ContentFile(each))
    with storage.open("a") as file:
        assert (file.read() == content, storage.size("a"), StoredPart.objects.count()) == (True, len(content), 2)
    storage.delete("a")
    assert not StoredPart.objects.exists()
