"""The parts of a cluster that work the same on any database."""

import contextlib

import pytest
from django.core.files.base import ContentFile
from django.db import OperationalError, connection, transaction

from dashboard.backends.attempt import Attempt
from dashboard.backends.errors import Busy
from dashboard.backends.storage import DatabaseStorage
from dashboard.lib import outages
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


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
@pytest.mark.parametrize(("error", "status", "retry"), [(Busy, 503, "5"), (OperationalError, 500, None)])
def test_a_page_that_gets_no_connection_says_to_try_again(admin_client, headers, error, status, retry):
    def fail(*_):
        raise error

    admin_client.raise_request_exception = False
    with connection.execute_wrapper(fail):  # the first query is the middleware's, for the sign-in
        response = admin_client.get("/", headers=headers)
    assert (response.status_code, response.get("Retry-After")) == (status, retry)
    assert (outages.BUSY in response.text) == bool(retry)
