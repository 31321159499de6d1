import base64
import io

import pytest
from PIL import Image

from agentcore.browser.chromium.finder import installed_browser
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.browser.pdf import viewer
from agentcore.config import Config
from tests.support.pdfs import locked_pdf, pdf
from tests.support.site import Answer, redirect
from tests.support.waiting import until

INLINE = {"Content-Type": "application/pdf", "Cache-Control": "no-store"}


def saved(pilot):
    return {file.name: file.read_bytes() for file in (pilot.workspace.folder / "downloads").iterdir()}


def made(text):
    content = f"atob('{base64.b64encode(pdf(text)).decode()}')"
    return f"window.URL.createObjectURL(new Blob([{content}], {{type: 'application/pdf'}}))"


async def test_a_pdf_is_fetched_once_saved_once_and_shown(guarded, site):
    guarded.host.answer = "approved"
    invoice, receipt = pdf("Total <b>12</b>", "Terms"), pdf("Paid")
    site.pages["/link"] = redirect("/invoice.php?once=1")
    site.pages["/invoice.php"] = Answer(invoice, 200, INLINE | {"Content-Security-Policy": "default-src 'none'"})
    site.pages["/pay"] = Answer(receipt, 200, INLINE | {"Content-Disposition": "inline; filename=receipt"})
    site.pages["/terms.pdf"] = Answer(pdf("Kept"))
    page = """<a href=/link>Invoice</a> <a href=/terms.pdf download>Terms</a>
        <form method=post action=/pay target=_blank><button>Pay</button></form>"""

    result = await guarded(f"open {site.page(page)}", "click {Invoice}")
    assert "A PDF of 2 pages, saved as /workspace/downloads/invoice.pdf. read_file" in result
    text = await guarded("reload", "back", "forward", "snapshot")
    assert f"URL: {site.url}/invoice.php?once=1" in text
    assert text.endswith("## Page 1 of 2\nTotal <b>12</b>\n## Page 2 of 2\nTerms")
    await guarded("screenshot shown.png")
    with Image.open(io.BytesIO(guarded.workspace.existing("shown.png").read_bytes())) as picture:
        assert picture.getpixel((640, 450))[:3] == pytest.approx((255, 0, 0), abs=10)

    await guarded("back", "click {Terms}", "click {Pay}")
    assert (await guarded("reload", "snapshot")).endswith("Paid")
    await until(lambda: saved(guarded) == {"invoice.pdf": invoice, "receipt.pdf": receipt, "terms.pdf": pdf("Kept")})
    assert [each.path for each in site.requests] == ["/page", "/link", "/invoice.php?once=1", "/terms.pdf", "/pay"]
    assert len(guarded.host.questions) == 1
    assert not guarded.host.of_type("notice")


async def test_odd_answers(pilot, site, monkeypatch):
    monkeypatch.setattr(viewer, "MAX_FILE_BYTES", 5000)
    cases = {
        "/untyped": (Answer(pdf("A"), 200, {"Content-Type": ""}), "1 page, saved as /workspace/downloads/untyped.pdf"),
        "/locked.pdf": (Answer(locked_pdf()), "It cannot be read: it needs a password."),
        "/damaged.pdf": (Answer(b"%PDF-1.4 and no more"), "It cannot be read: it is damaged."),
        "/cut.pdf": (Answer([pdf("B")], 200, {"Content-Length": 4000}), "the connection broke"),
        "/large.pdf": (Answer(pdf("C" * 5000)), "it is larger than the limit"),
        "/notes": (Answer("About %PDF- files", 200, {"Content-Type": "text/plain"}), "About %PDF- files"),
    }
    for path, (answer, said) in cases.items():
        site.pages[path] = answer
        assert said in await pilot(f"open {site.url}{path}", "snapshot")
    assert set(saved(pilot)) == {"untyped.pdf", "locked.pdf", "damaged.pdf"}
    assert (await pilot("open /workspace/downloads/untyped.pdf", "snapshot")).endswith("\nA")
    assert len(saved(pilot)) == 3


async def test_frames_and_made_pdfs_in_a_browser_with_a_viewer_of_its_own(make_pilot, site):
    site.pages["/framed.pdf"], site.pages["/embedded.pdf"] = Answer(pdf("Framed")), Answer(pdf("Embedded"))
    page = f"""<iframe src=$OTHER/framed.pdf></iframe> <embed src=/embedded.pdf type=application/pdf>
        <iframe src="data:application/pdf;base64,{base64.b64encode(pdf("Inline")).decode()}"></iframe>
        <button onclick="const url = {made("Made")}; window.open(url); window.URL.revokeObjectURL(url)">Make</button>"""
    browsers = BrowserPool(Config(browser_path=installed_browser()))
    pilot = make_pilot(browsers=browsers)
    try:
        await pilot(f"open {site.page(page)}")
        await until(lambda: len(pilot.session.browser.tabs.downloads.all) == 3)
        for text in ("Framed", "Inline"):
            await pilot(f"wait --text {text}")
        assert "A new tab opened" in await pilot("click {Make}")
        assert (await pilot("wait --text Made", "snapshot")).endswith("\nMade")
        assert set(saved(pilot).values()) == set(map(pdf, ["Framed", "Embedded", "Inline", "Made"]))
        assert pilot.host.questions == pilot.host.of_type("notice") == []
    finally:
        await pilot.session.close()
        await browsers.close()
