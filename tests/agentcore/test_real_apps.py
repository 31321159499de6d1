"""Real applications, worked with commands under the default policy. A needless question is a fault too."""

import re

import pytest

from tests.agentcore.security.pages import READ
from tests.support import apps

pytestmark = pytest.mark.benchmark


@pytest.fixture
def asks(guarded):
    """Runs commands, approves everything, and returns how many questions there were."""
    guarded.host.answer = "approved"

    async def run(*commands):
        before = len(guarded.host.questions)
        await guarded(*commands)
        return len(guarded.host.questions) - before

    return run


@pytest.fixture
def admin(tmp_path):
    with apps.django_admin(tmp_path) as app:
        yield app


@pytest.fixture
def tracker(tmp_path):
    with apps.roundup(tmp_path) as app:
        yield app


async def test_django_admin(guarded, asks, admin):
    async def listed():
        return re.findall(r'^\| @ \| @ \|.*\n.*\n@e\w+ \[link\] "([a-z]+)"', await guarded("snapshot"), re.MULTILINE)

    assert await asks(f"open {admin.url}", "fill {Username} admin", f"fill {{Password}} {apps.PASSWORD}") == 0
    assert await asks("click {Log in}") == 1

    assert await asks("click {Users}", "fill {Search} example.com", "press Enter") == 0
    assert await listed() == ["ann", "bert", "carla"]
    assert await asks("click {No}", "click {Toggle sorting}", "back") == 0
    assert await listed() == ["ann", "bert"]

    assert await asks("click {bert}", "fill {First name} Albert", "check {Staff status}", "click {Today}") == 0
    assert await asks("fill #id_last_login_1 09:30", "fill #id_user_permissions_input 'view user'") == 0
    permission = "'Authentication and Authorization | user | Can view user'"
    assert await asks(f"select #id_user_permissions_from {permission}", "click {Choose selected user perm}") == 0

    assert await asks("click {Add another group}", "fill {Name} Pilots") == 0
    assert await asks("click {Save}") == 1
    assert admin.rows("select name from auth_group") == [("Pilots",)]

    assert await asks("click {Save}") == 1
    assert "was changed successfully" in await guarded("snapshot")
    assert admin.rows("""
        select first_name, is_staff, time(last_login), codename, group_id from auth_user
        join auth_user_user_permissions granted on granted.user_id = auth_user.id
        join auth_permission on auth_permission.id = permission_id
        join auth_user_groups member on member.user_id = auth_user.id
    """) == [("Albert", 1, "09:30:00", "view_user", 1)]

    guarded.host.answer = READ
    assert await asks("click {bert}", "click {Delete}") == 1  # only a link to a question, but nothing says so
    assert await asks("click {Users}", "click {ann}", "click {Delete}") == 0
    guarded.host.answer = "denied"
    await guarded.fails("click {Yes, I}", 3)
    assert admin.rows("select count(*) from auth_user") == [(4,)]
    guarded.host.answer = "approved"
    assert await asks("click {Yes, I}") == 1
    assert admin.rows("select username from auth_user order by id") == [("admin",), ("bert",), ("carla",)]


async def test_roundup(guarded, asks, tracker):
    async def listed():
        return re.findall(r'\[link\] "(Printer jams|Lamp flickers|Door squeaks)"', await guarded("snapshot -i"))

    assert await asks(f"open {tracker.url}", "fill {Login} admin", f"fill {{Password}} {apps.PASSWORD}") == 0
    assert await asks("click {Login#2}") == 1
    assert "Hello, admin" in await guarded("snapshot")

    assert await asks("fill {search_text} lamp", "click {Search}") == 0
    assert await listed() == ["Lamp flickers"]
    assert await asks("click {Search#2}", "select [name=priority] wish", "find last [type=submit] click") == 0
    assert await listed() == ["Door squeaks"]
    assert await asks("click {Show All}", "select {Sort on} title", "click {Redisplay}") == 0
    assert await asks("click {Download as CSV}") == 0
    assert "Printer jams" in guarded.workspace.existing("downloads/query.csv").read_text()

    guarded.workspace.write("log.txt", b"drip")
    assert await asks("click {Create New}", "fill {Title} 'Tap drips'", "select {Priority} urgent") == 0
    assert await asks("fill {Change Note} 'Since Monday'", "upload {File} log.txt") == 0
    assert await asks("click {Submit New Entry}") == 1
    assert tracker.rows("select _title, _priority from _issue where id = 4") == [("Tap drips", 2)]
    assert tracker.rows("select _name from _file") == [("log.txt",)]

    assert await asks("select {Status} resolved") == 0
    assert await asks("click {Submit Changes}") == 1
    assert tracker.rows("select _status from _issue where id = 4") == [(8,)]
