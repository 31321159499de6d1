import base64
import hashlib
import re

from agentcore.security.secrets import Secret
from agentcore.userinfo import MASK
from tests.support.pilot import act
from tests.support.site import Answer, redirect

PASSWORD = "p@ss/w:rd #1%41é"


def basic(answer, *accounts):
    right = ["Basic " + base64.b64encode(each.encode()).decode() for each in accounts]
    refusal = Answer("Refused", 401, {"WWW-Authenticate": 'Basic realm="Staff"'})
    return lambda request: answer if request.headers.get("Authorization") in right else refusal


def digest(request):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    given = re.search(r'response="(\w+)"', request.headers.get("Authorization", ""))
    if given and given[1] == md5(md5("ann", "Files", PASSWORD), "n", md5("GET", request.path)):
        return "Digested"
    return Answer("Refused", 401, {"WWW-Authenticate": 'Digest realm="Files", nonce="n"'})


def as_user(url, userinfo):
    return url.replace("://", f"://{userinfo}@")


def all_that_is_kept(pilot):
    return repr([pilot.host.events, pilot.host.prompts, pilot.host.questions, pilot.host.transcripts])


async def test_a_stored_secret_goes_to_its_origin_only(make_pilot, site, make_site):
    pilot, other, account = make_pilot("strict"), make_site(), f"ann@corp.test:{PASSWORD}"
    pilot.host.stored_secrets = [Secret("staff", PASSWORD, ["127.0.0.1"]), Secret("old", "not-any-more", ["127.0.0.1"])]
    site.pages["/start"], site.pages["/away"] = redirect("/in/page"), redirect(f"{other.url}/in")
    site.pages["/in/page"] = basic("<iframe src=/frames/a></iframe><script src=/code/a.js></script>", account)
    site.pages["/frames/a"] = basic("Framed", account)
    site.pages["/code/a.js"] = basic("document.title = 'Scripted'", account)
    other.pages["/in"], other.pages["/digest"] = basic("Other", account), digest
    signed = as_user(site.url, "ann@corp.test:{{secret:staff}}")

    assert as_user(site.url, "USER:{{secret:NAME}}") in await pilot(f"open {site.url}/start")
    assert "is for 127.0.0.1" in await pilot.fails(f"open {as_user(site.other_url, 'ann:{{secret:staff}}')}/start", 3)
    assert "refused the name or" in await pilot.fails(f"open {as_user(site.url, 'ann:{{secret:old}}')}/start")
    assert sum("Authorization" in each.headers for each in site.requests) == 1
    assert f"{other.url} asks for an HTTP sign-in" in await pilot(f"open {signed}/away")
    assert not any("Authorization" in each.headers for each in other.requests)

    skill = await pilot.learn(f"open {signed}/start")
    assert re.search(rf"Page: Scripted\nURL: {site.url}/in/page\n.*\nFramed", await pilot("snapshot"))
    assert "Digested" in await pilot(f"open {as_user(other.url, 'ann:{{secret:staff}}')}/digest", "snapshot")
    assert "still signed in" in await pilot.fails(f"open {as_user(site.url, 'bob:{{secret:staff}}')}/start")

    fresh = make_pilot("strict")
    fresh.host.stored_secrets = pilot.host.stored_secrets
    assert not (await fresh.replay(skill)).error
    assert await fresh("get title") == "Scripted"
    assert not pilot.host.questions
    assert "w:rd" not in all_that_is_kept(pilot) + all_that_is_kept(fresh)


async def test_a_password_in_an_address_works_and_is_never_shown(guarded, site):
    address = as_user(site.url, "ann:Sesame-77")
    site.pages["/in"] = basic(f"<a href={address}/next>Next</a><p>{address}</p>", "ann:Sesame-77")

    def open_it(prompt):
        return act("navigate", url=re.search(rf"http://ann:{MASK}@\S+", prompt)[0])(prompt)

    await guarded.task(f"Open {address}/in", open_it, act("done", result="Seen"))
    commands = ["snapshot", "click a", "get url", "tab", "network requests", "back", "get attr a href"]
    commands += [f"tab new {address}/in", f"open {address}:x", f"open {address.removeprefix('http://')}/in extra"]
    results = [await guarded.run(command) for command in commands]
    assert results[0].stdout.endswith(as_user(site.url, f"ann:{MASK}"))
    assert results[2].stdout == f"{site.url}/next"
    assert "Sesame" not in repr([results, guarded.session.browser.visits.take()]) + all_that_is_kept(guarded)
    assert "was not kept" in await guarded.fails(f"open {as_user(site.other_url, f'ann:{MASK}')}/in")
