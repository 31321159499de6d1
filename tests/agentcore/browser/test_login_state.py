import json

import pytest

from tests.support.pilot import MemoryHost
from tests.support.site import Answer
from tests.support.waiting import until

APP = """<script>
const database = new Promise((resolve) => Object.assign(indexedDB.open("app"), {
  onupgradeneeded: ({target}) => target.result.createObjectStore("keys"),
  onsuccess: ({target}) => resolve(target.result)}));
const keys = async (mode) => (await database).transaction("keys", mode).objectStore("keys");
const write = async (value) => void (await keys("readwrite")).put({value}, "token");
const stored = async () => { const got = (await keys()).get("token");
  return new Promise((resolve) => (got.onsuccess = () => resolve(got.result?.value))) };
const held = async () => [document.cookie, localStorage.token, sessionStorage.token, await stored()];
function signIn() {
  document.cookie = "token=in-cookie"; localStorage.token = "in-local"; sessionStorage.token = "in-session";
  write("in-database");
}</script><button onclick=signIn()>Sign in</button>"""
EVERYTHING = ["token=in-cookie", "in-local", "in-session", "in-database"]


@pytest.fixture
def app(site):
    return site.page(APP)


async def held(pilot, url):
    return json.loads(await pilot(f"open {url}", "eval held()"))


def saved(host, *texts):
    return until(lambda: all(text in json.dumps(host.login) for text in texts))


async def test_everything_survives_closing(pilot, app):
    await pilot(f"open {app}", "click button", "eval held()", "close")
    assert await held(pilot, app) == EVERYTHING


async def test_everything_is_saved_without_closing(pilot, make_pilot, app):
    await pilot(f"open {app}", "click button")
    await saved(pilot.host, "in-cookie", "in-local", "in-session", "in-database")
    restarted = MemoryHost()
    restarted.login = json.loads(json.dumps(pilot.host.login))
    assert await held(make_pilot("open", host=restarted), app) == EVERYTHING
    assert await held(make_pilot("open"), app) == ["", None, None, None]


@pytest.mark.parametrize(
    "change",
    ["document.cookie = 'a=later'", "localStorage.a = 'later'", "sessionStorage.a = 'later'", "write('later')"],
)
async def test_a_change_between_commands_is_saved(pilot, app, change):
    await pilot(f"open {app}", "click button")
    await saved(pilot.host, "in-database")
    await pilot.session.browser.tabs.current.page.evaluate(change)
    await saved(pilot.host, "later")


async def test_saving_goes_on_after_a_failure(make_pilot, site):
    class FullOnce(MemoryHost):
        full = True

        async def save_login(self, changes):
            was_full, self.full = self.full, False
            if was_full:
                raise OSError("The disk is full")
            await super().save_login(changes)

    pilot = make_pilot("open", host=FullOnce())
    await pilot(f"open {site.page('<script>localStorage.id = 7731</script>')}")
    await until(lambda: not pilot.host.full)
    await pilot("get title")
    await until(lambda: "7731" in str(pilot.host.login))


async def test_a_site_that_was_left_keeps_its_login(pilot, app, site):
    await pilot(f"open {app}", "click button", "eval held()")
    await saved(pilot.host, "in-session")
    await pilot(f"open {site.other_url}/page", "storage local set other 1", "close")
    assert await held(pilot, app) == EVERYTHING


async def test_a_tab_with_no_storage_does_not_stop_the_saving(pilot, app, site):
    site.pages["/empty"] = Answer("", 500)
    await pilot(f"open {site.url}/empty", f"tab new {app}", "click button")
    await saved(pilot.host, "in-cookie", "in-local", "in-session", "in-database")


async def test_saving_and_restoring_send_nothing_and_open_no_tab(pilot, app, site):
    await pilot(f"open {app}", "click button", "open about:blank", "state save s.json", "close")
    assert len((await pilot("tab")).splitlines()) == 1
    assert "new tab" not in "".join(step.result for step in pilot.host.of_type("step"))
    assert [request.path for request in site.requests] == ["/page"]


async def test_two_live_sessions_share_a_login(make_pilot, app, site):
    site.pages["/login"] = Answer(headers={"Set-Cookie": "sid=secret; HttpOnly"})
    site.pages["/logout"] = Answer(headers={"Set-Cookie": "sid=; Max-Age=0"})
    host = MemoryHost()
    first, second = make_pilot("open", host=host), make_pilot("open", host=host)
    await second(f"open {app}", "storage local set theme dark")
    await first(f"open {site.url}/login", "storage local set token shared")
    await saved(host, "secret", "shared", "dark")
    await second.session.browser.sync_login()
    assert await second("reload", "storage local token") == "shared"
    assert site.requests[-1].headers["Cookie"] == "sid=secret"

    await first(f"open {site.url}/logout")
    await until(lambda: "secret" not in json.dumps(host.login))
    await second.session.browser.sync_login()
    await second("reload", "close")
    assert "Cookie" not in site.requests[-1].headers
    assert "secret" not in json.dumps(host.login)


async def test_state_save_and_load(pilot, make_pilot, app):
    await pilot(f"open {app}", "click button", "eval held()", "state save auth.json")
    other = make_pilot("open")
    other.workspace.write("auth.json", pilot.workspace.existing("auth.json").read_bytes())
    assert json.loads(await other(f"open {app}", "state load auth.json", "eval held()")) == EVERYTHING


@pytest.mark.parametrize("content", [b"{", b"[]", b"{}", b'{"cookies": [{"name": "a"}]}'])
async def test_a_file_that_is_no_state_is_refused(pilot, content):
    pilot.workspace.write("bad.json", content)
    assert "not a saved login state" in await pilot.fails("state load bad.json")
