from pathlib import Path

from playwright.async_api import expect

EXPORTS = Path(__file__).parents[2] / "dashboard/services/bookmarks/exports"


async def test_bookmarks_from_the_star_to_a_task(operator, page, site, server):
    star, url = (
        page.get_by_role("button", name="Bookmark this page"),
        site.page("<script>document.title = 'Lamps'</script>"),
    )
    await operator.go(url)
    await expect(page.locator("#place")).to_contain_text("Lamps")
    await star.click()
    await expect(star).to_have_attribute("aria-pressed", "true")
    await operator.go(site.page("Unsaved", "/unsaved"))
    await expect(star).to_have_attribute("aria-pressed", "false")
    await page.get_by_role("button", name="Bookmarks", exact=True).click()
    await page.locator("#bookmark-list").get_by_role("button", name="Lamps").click()
    await expect(star).to_have_attribute("aria-pressed", "true")

    await page.goto(f"{server.url}/bookmarks")
    names = page.locator(".named > a")
    await page.get_by_label("Import").set_input_files(EXPORTS / "chrome.html")
    await expect(page.get_by_role("status")).to_contain_text("Skipped 1 with a script for an address: “Zap”")
    await page.get_by_label("Name of a new folder").fill("Shops")
    await page.keyboard.press("Enter")
    await expect(names).to_have_text(["Lamps", "Bookmarks bar", "Café & crème", "Shops"])
    await page.get_by_role("button", name="Move Shops up").click()
    await expect(names).to_have_text(["Lamps", "Bookmarks bar", "Shops", "Café & crème"])
    await expect(page.get_by_role("button", name="Move Shops up")).to_be_focused()
    rows = page.locator(".entries li")
    await rows.last.drag_to(rows.first, target_position={"x": 200, "y": 3})
    await expect(names).to_have_text(["Café & crème", "Lamps", "Bookmarks bar", "Shops"])
    await rows.first.drag_to(rows.last)
    await expect(names).to_have_text(["Lamps", "Bookmarks bar", "Shops"])
    await page.get_by_role("button", name="Edit Lamps").click()
    await page.get_by_label("Name", exact=True).fill("Lámps <b>")
    await page.get_by_label("Folder", exact=True).select_option("Shops")
    await page.get_by_role("button", name="Save").click()
    await expect(rows).to_have_count(2)
    await expect(names).to_have_text(["Bookmarks bar", "Shops"])

    await page.get_by_role("button", name="Delete Bookmarks bar").click()
    await expect(page.get_by_role("alert").filter(has_text="Delete")).to_contain_text("3 bookmarks and 2 folders")
    await page.get_by_role("button", name="Delete all").click()
    await expect(rows).to_have_count(1)
    await expect(names).to_have_text(["Shops"])
    async with page.expect_download() as saving:
        await page.get_by_role("link", name="Export").click()
    assert "Lámps &lt;b&gt;</A>" in (await (await saving.value).path()).read_text()

    await page.get_by_label("Search bookmarks").fill("LÁMPS")
    await expect(names).to_have_text(["Lámps <b>"])
    await page.get_by_role("link", name="Start a task").click()
    await expect(page.get_by_label("Task")).to_have_value(f"On {url} ")
