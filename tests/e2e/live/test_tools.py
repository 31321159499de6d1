import re
import threading

from playwright.async_api import expect

from tests.support.site import Answer

NEEDLES = """<p>A nee<b>dle</b>, <span hidden>needle</span></p><p>nee</p><p>dle</p><div id=host></div>
<p style="margin-top: 2000px" id=far>NEEDLE</p><iframe src=$OTHER/inner></iframe><script>
  host.attachShadow({ mode: "closed" }).innerHTML = "<p>needle";
  new MutationObserver(() => seen.push("changed")).observe(host.parentNode, { subtree: true, attributes: true,
    characterData: true });
</script>"""


async def test_find_in_page(operator, remote, page):
    remote.site.page("one needle more", "/inner")
    await operator.go(remote.site.other_url)  # a private server has to be named, also for a frame
    await operator.open(NEEDLES)
    before = await remote("document.documentElement.outerHTML")
    await page.keyboard.press("Control+f")
    await page.get_by_label("Find in page").fill("needle")
    await expect(page.locator("#found")).to_have_text("1 / 4")
    await expect(page.locator("#matches .current")).to_have_count(2)  # "nee" and "dle"
    await page.keyboard.press("Shift+Enter")
    await expect(page.locator("#found")).to_have_text("4 / 4")
    await page.get_by_role("button", name="Previous match").click()
    await expect(page.locator("#found")).to_have_text("3 / 4")
    top = round(await remote("far.getBoundingClientRect().top"))
    await page.wait_for_function(
        f"() => Math.abs(document.querySelector('#matches .current')?.getBBox().y - {top}) < 4"
    )
    assert await remote("[document.documentElement.outerHTML, seen, scrollY > 1000]") == [before, [], True]
    await page.get_by_label("Find in page").fill("(thimble")
    await expect(page.locator("#found")).to_have_text("0 / 0")
    await expect(page.locator("#matches rect")).to_have_count(0)
    await operator.go(remote.site.url + "/inner")
    await expect(page.locator("#found")).to_have_text("")


async def test_the_window_takes_a_sessions_new_title(operator, page):
    await expect(page).to_have_title(re.compile("Sandbox"))
    await page.locator("#teach").click()
    await expect(page).to_have_title(re.compile("Teaching by admin"))


async def test_a_phone_shows_the_message_field_without_scrolling(operator, page):
    await page.set_viewport_size({"width": 390, "height": 844})
    await expect(page.get_by_role("button", name="Send", exact=True)).to_be_in_viewport(ratio=1)


async def test_the_inspector_visits_and_downloads(operator, remote, page, site):
    rest = threading.Event()
    attachment = {"Content-Disposition": "attachment; filename=report.bin", "Content-Length": 4096}
    site.pages["/report"] = Answer(
        (part() for part in (lambda: b"x" * 3072, lambda: rest.wait(60) and b"y" * 1024)), 200, attachment
    )
    site.pages["/missing"] = Answer("", 404)
    await operator.go(site.page("<script>document.title = 'First stop'</script>", "/first"))
    await expect(page.locator("#place")).to_contain_text("First stop")
    await operator.open("<a href=/report>Get it</a><script>console.warn('<i>careful</i>'); fetch('/missing')</script>")
    for handle, panel, shown in (
        ("Console", "The page's console", "warning<i>careful</i>"),
        ("Network", "The page's requests", f"404GET {site.url}/missing"),
        ("What the agent sees", "The page as text", '[link] "Get it"'),
        ("Visited", "Visited pages", "First stop"),
    ):
        await page.get_by_role("button", name=handle, exact=True).click()
        await expect(page.get_by_role("region", name=panel)).to_contain_text(shown)

    await operator.fitted()
    await operator.click("a")
    downloads = page.get_by_role("region", name="Downloaded files")
    await expect(downloads.get_by_role("progressbar", name="report.bin")).to_have_attribute("max", "4096")
    await expect(downloads).to_contain_text(f"from 127.0.0.1:{site.server_port}/report")
    rest.set()
    async with page.expect_download() as saving:
        await downloads.get_by_role("link", name="Save report.bin").click()
    assert (await (await saving.value).path()).read_bytes() == b"x" * 3072 + b"y" * 1024
    await expect(downloads).to_contain_text("4.0 KB")

    await page.get_by_role("button", name="Visited", exact=True).click()
    await page.get_by_role("region", name="Visited pages").get_by_role("button", name="First stop").click()
    await expect(page.get_by_label("Address")).to_have_value(f"{site.url}/first")
    await page.context.grant_permissions(["clipboard-read"])
    await operator.choose("Copy the address")
    assert await page.evaluate("navigator.clipboard.readText()") == f"{site.url}/first"
    async with page.context.expect_page() as opening:
        await operator.choose("Open in my own browser")
    await expect(await opening.value).to_have_title("First stop")


async def test_a_local_file_or_folder_opens(operator, page, tmp_path):
    (folder := tmp_path / "my site" / "js").mkdir(parents=True)
    (folder / "name.js").write_text("document.title = 'Named by its script'")
    (folder.parent / "index.html").write_text("<script src=js/name.js></script>")
    (single := tmp_path / "one.html").write_text("<title>On its own</title>")
    for label, path, title in (
        ("Open a local file", single, "On its own"),
        ("Open a local folder", folder.parent, "Named by its script"),
        ("Open a local folder", folder, "/js"),
    ):
        async with page.expect_file_chooser() as choosing:
            await operator.choose(label)
        await (await choosing.value).set_files(path)
        await expect(page.locator("#place")).to_contain_text(title)
