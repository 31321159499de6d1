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

    editor, undo = page.get_by_role("dialog", name="Edit bookmark"), page.get_by_role("button", name="Undo")
    await star.press("Control+d")
    await editor.get_by_role("button", name="Remove").click()
    await expect(star).to_have_attribute("aria-pressed", "false")
    await expect(undo).to_be_focused()
    await undo.click()
    await expect(star).to_have_attribute("aria-pressed", "true")
    await expect(undo).to_be_hidden()
    await page.set_viewport_size({"width": 1440, "height": 400})  # too low for the editor to go below the star
    await star.click()
    await editor.get_by_label("Name").fill("x" * 2001)
    await page.keyboard.press("Enter")
    await expect(editor.get_by_role("alert")).to_contain_text("2000 characters")
    await expect(editor.get_by_role("button", name="Save")).to_be_in_viewport(ratio=1)
    await page.set_viewport_size({"width": 1440, "height": 900})
    await editor.get_by_label("Name").fill("Lamps to buy")
    await page.keyboard.press("Tab")
    await expect(editor.get_by_label("Folder")).to_be_focused()
    await page.keyboard.press("Shift+Tab")
    await page.keyboard.press("Enter")
    await expect(page.locator("#bookmark-list")).to_contain_text("Lamps to buy")
    await expect(editor).to_be_hidden()

    await page.goto(f"{server.url}/bookmarks")
    names = page.locator(".named > a")
    await page.get_by_label("Import").set_input_files(EXPORTS / "chrome.html")
    await expect(page.get_by_role("status")).to_contain_text("Imported 6 bookmarks and 3 folders")
    await page.get_by_label("Name of a new folder").fill("Shops")
    await page.keyboard.press("Enter")
    await expect(names).to_have_text(["Lamps to buy", "Bookmarks bar", "Café & crème", "Shops"])
    await page.get_by_role("button", name="Move Shops up").click()
    await expect(names).to_have_text(["Lamps to buy", "Bookmarks bar", "Shops", "Café & crème"])
    await expect(page.get_by_role("button", name="Move Shops up")).to_be_focused()
    rows = page.locator(".entries li")
    await rows.last.drag_to(rows.first, target_position={"x": 200, "y": 3})
    await expect(names).to_have_text(["Café & crème", "Lamps to buy", "Bookmarks bar", "Shops"])
    await rows.first.drag_to(rows.last)
    await expect(names).to_have_text(["Lamps to buy", "Bookmarks bar", "Shops"])
    await page.get_by_role("button", name="Edit Lamps").click()
    await page.get_by_label("Name", exact=True).fill("Lámps <b>")
    await page.get_by_label("Folder", exact=True).select_option("Shops")
    await page.get_by_role("button", name="Save").click()
    await expect(rows).to_have_count(2)
    await expect(names).to_have_text(["Bookmarks bar", "Shops"])

    await page.get_by_role("button", name="Delete Bookmarks bar").click()
    await expect(page.get_by_role("alert").filter(has_text="Delete")).to_contain_text("5 bookmarks and 2 folders")
    await page.get_by_role("button", name="Delete all").click()
    await expect(rows).to_have_count(1)
    await expect(names).to_have_text(["Shops"])
    await undo.click()
    await expect(names).to_have_text(["Bookmarks bar", "Shops"])
    async with page.expect_download() as saving:
        await page.get_by_role("link", name="Export").click()
    assert "Lámps &lt;b&gt;</A>" in (await (await saving.value).path()).read_text()

    await page.get_by_label("Search bookmarks").fill("LÁMPS")
    await expect(names).to_have_text(["Lámps <b>"])
    await page.get_by_role("link", name="Start a task").click()
    await expect(page.get_by_label("Task")).to_have_value(f"On {url} ")
