"""The parts of a cluster that work the same on any database."""

import contextlib

import pytest
from django.core.files.base import ContentFile
from django.db import OperationalError, connection, transaction

from dashboard.backends.attempt import Attempt
from dashboard.backends.storage import DatabaseStorage
from dashboard.models import Price


def test_the_database_holds_files_as_a_disk_would(db):
    storage = DatabaseStorage()
    for name, content in (("a/one", b"old"), ("a/one", b"\0new"), ("a/b/empty", b""), ("a_/other", b"x")):
        assert storage.save(name, ContentFile(content)) == name
    assert (storage.open("a/one").read(), storage.size("a/one"), storage.open("a/b/empty").read()) == (b"\0new", 4, b"")
    assert (storage.listdir("a"), storage.listdir("")) == ((["b"], ["one"]), (["a", "a_"], []))
    storage.delete("a/one")
    assert [storage.exists(name) for name in ("a", "a/one", "a/b", "a/b/e")] == [True, False, True, False]
    with pytest.raises(FileNotFoundError):
        storage.open("a/one")


def read():
    Price.objects.count()


def write():
    Price.objects.update(input=1)


def lose_connection():
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM nowhere")  # SQLite reports it with the same class


def lose_commit():
    raise OperationalError  # outside any query, as a commit's failure is


def together(*steps):
    return transaction.atomic(lambda: [step() for step in steps])


@pytest.mark.parametrize(
    ("steps", "may_repeat"),
    [
        ([read, lose_connection], True),
        ([together(write, write, lose_connection)], True),
        ([write, lose_connection], False),
        ([together(write), together(write, lose_connection)], False),
        ([together(write, lose_commit)], False),
    ],
)
def test_only_work_that_left_no_trace_is_repeated(transactional_db, steps, may_repeat):
    attempt = Attempt()
    with contextlib.suppress(OperationalError):
        attempt.run(lambda: [step() for step in steps])
    assert attempt.left_no_trace == may_repeat
