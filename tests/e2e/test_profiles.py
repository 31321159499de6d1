"""A profile's open tabs, and the browser's environment, on a real server."""

import json
import secrets
import sys
from pathlib import Path

from tests.support.processes import family
from tests.support.server import TOKEN
from tests.support.site import Answer

APP = """<script>
const names = async () => (await indexedDB.databases()).map((each) => each.name);
const held = async () => [document.cookie, localStorage.id, sessionStorage.id, self.id, ...await names(),
  ...await caches.keys(), (await navigator.serviceWorker.getRegistrations()).length, (await fetch("/basic")).status];
async function signIn() {
  const keep = () => { document.cookie = "id=7"; localStorage.id = sessionStorage.id = self.id = "7" };
  keep();
  setInterval(keep, 20);
  await new Promise((resolve) => (indexedDB.open("database").onsuccess = resolve));
  await caches.open("cache");
  await navigator.serviceWorker.register("/worker.js");
}</script>"""


def environments(process_id):
    """Of the process's descendants, where the system shows them."""
    for child in family(process_id).keys() - {process_id}:
        try:
            yield Path(f"/proc/{child}/environ").read_bytes()
        except OSError:  # it has ended, or is sandboxed
            continue


async def test_clearing_reaches_open_tabs_and_a_profile_is_renamed_and_deleted(server, site):
    app, name = site.page(APP), f"bank-{secrets.token_hex(4)}"
    challenge = Answer("", 401, {"WWW-Authenticate": 'Basic realm="bank"'})
    site.pages |= {
        "/worker.js": "",
        "/basic": lambda request: "in" if "Authorization" in request.headers else challenge,
    }
    sandbox = await server.sandbox(policy="open", profile=name)
    await sandbox(f"open {site.url.replace('://', '://ann:plum-7731@')}/basic", f"open {app}", "eval signIn()")
    assert json.loads(await sandbox("eval held()")) == ["id=7", "7", "7", "7", "database", "cache", 1, 200]

    if sys.platform == "linux":
        found = b"".join(environments(server.process.pid))
        assert (b"PATH=" in found, TOKEN.encode() in found, b"OPENAI_" in found) == (True, False, False)

    [profile] = [each for each in (await server.call("GET", "/v1/profiles"))["items"] if each["name"] == name]
    path = f"/v1/profiles/{profile['id']}"
    assert (await server.call("POST", f"{path}/clear"))["open_sessions"] == 1
    assert json.loads(await sandbox(f"open {app}", "eval held()")) == ["", None, None, None, 0, 401]

    assert (await server.call("PATCH", path, name=f"{name} 2"))["name"] == f"{name} 2"
    assert await sandbox("get url") == app

    await server.call("DELETE", path)
    await server.reaches(sandbox.id, "closed")
    refused = await server.call("POST", f"{sandbox.path}/browser/exec", 409, cmd="get url")
    assert "profile was deleted" in refused["detail"]
