import pytest

from agentcore.browser import downloads, tabs
from tests.support.site import Answer
from tests.support.waiting import until


@pytest.mark.parametrize(
    "opener",
    [
        "<a href=/popup target=_blank>Open</a>",
        "<button onclick=\"window.open('$OTHER/popup', 'w', 'width=400,height=400')\">Open</button>",
        "<button onclick=\"const w = window.open(); setTimeout(() => (w.location = '/popup'), 200)\">Open</button>",
        "<form action=/popup method=post target=_blank><button>Open</button></form>",
    ],
    ids=["link", "window", "blank-first", "form"],
)
async def test_a_popup_is_current_until_it_closes(pilot, visit, site, opener):
    site.page("<button onclick=window.close()>Finish</button>", "/popup")
    await visit(opener)
    assert "A new tab opened" in await pilot("click {Open}")
    assert "The tab closed" in await pilot("click {Finish}")
    assert await pilot("get url") == f"{site.url}/page"


async def test_a_popup_that_closes_by_itself(pilot, show, site):
    site.page("<script>opener.postMessage('signed in'); close()</script>", "/popup")
    await show("<button onclick=\"window.open('/popup')\">Open</button><script>onmessage = (e) => say(e.data)</script>")
    assert "signed in" in await pilot("click {Open}", "snapshot")


async def test_a_popup_that_its_opener_writes(pilot, visit):
    await visit("<button onclick=\"window.open().document.write('Receipt')\">Print</button>")
    assert "Receipt" in await pilot("click {Print}", "snapshot")


async def test_the_number_of_tabs_is_limited(pilot, monkeypatch):
    monkeypatch.setattr(tabs, "MAX_TABS", 2)
    await pilot("tab new")
    assert "limit" in await pilot.fails("tab new")


async def test_a_dialog_stays_pending(pilot, said, show):
    await show("<button onclick=\"say(confirm('Sure?')); say(prompt('Name?', 'Ann'))\">Go</button>")
    assert 'A dialog is open (confirm): "Sure?"' in await pilot("click button")
    assert "Sure?" in await pilot("snapshot")
    assert "Accept or dismiss" in await pilot.fails("click button")
    assert "Name?" in await pilot("dialog dismiss")
    assert await said("dialog accept") == ["false", "Ann"]
    assert "No dialog" in await pilot.fails("dialog accept")
    assert (await said("click button", "dialog accept", "dialog accept Bo"))[2:] == ["true", "Bo"]


@pytest.mark.parametrize("html", ["<script>alert('Hello')</script>", "<iframe src=$OTHER/inner></iframe>"])
async def test_an_alert_on_load(pilot, visit, site, html):
    site.page("<script>alert('Hello')</script>", "/inner")
    assert "Hello" in await visit(f"{html}Loaded")
    assert "Loaded" in await pilot("dialog accept", "snapshot")


async def test_an_alert_in_a_popup(pilot, visit, site):
    site.page("<script>alert('Hello')</script>Loaded", "/popup")
    await visit("<a href=/popup target=_blank>Open</a>")
    assert "Hello" in await pilot("click {Open}", "snapshot")
    assert "Loaded" in await pilot("dialog accept", "snapshot")


async def test_beforeunload_asks_on_a_click_and_not_on_open(pilot, visit, site):
    html = "<a href=/next>Leave</a><script>onbeforeunload = (event) => event.preventDefault()</script>"
    await visit(html)
    assert "beforeunload" in await pilot("click {Leave}")
    assert await pilot("dialog dismiss", "get url") == f"{site.url}/page"
    assert await pilot("click {Leave}", "dialog accept", "get url") == f"{site.url}/next"
    await visit(html)
    assert await pilot("click html", f"open {site.url}/other", "get url") == f"{site.url}/other"


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/plain download=report.csv>Get</a>",
        "<a href=/file>Get</a>",
        "<a href=/file target=_blank>Get</a>",
        "<form action=/file method=post><button>Get</button></form>",
        """<button onclick="Object.assign(document.createElement('a'),
           {href: window.URL.createObjectURL(new Blob(['a,b'])), download: 'report.csv'}).click()">Get</button>""",
    ],
    ids=["link", "attachment", "new-tab", "form", "blob"],
)
async def test_a_download_lands_in_the_workspace(pilot, visit, site, html):
    site.pages["/plain"] = "a,b"
    site.pages["/file"] = Answer("a,b", headers={"Content-Disposition": "attachment; filename=report.csv"})
    await visit(html)
    assert "Downloaded /workspace/downloads/report.csv (3 bytes)" in await pilot("click {Get}")
    assert pilot.workspace.existing("downloads/report.csv").read_text() == "a,b"
    await until(lambda: len(pilot.session.browser.tabs.context.pages) == 1)
    assert '"Get"' in await pilot("snapshot")


async def test_downloads_keep_their_names_apart_and_have_a_limit(pilot, site, monkeypatch):
    site.pages["/file"] = Answer("a,b", headers={"Content-Disposition": "attachment; filename=report.csv"})
    assert "report (2).csv" in await pilot(f"open {site.url}/file", f"open {site.url}/file")
    monkeypatch.setattr(downloads, "MAX_FILE_BYTES", 2)
    assert "larger than the limit" in await pilot(f"open {site.url}/file")
    await until(lambda: len(list(pilot.workspace.path("downloads").iterdir())) == 2)
