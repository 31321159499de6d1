import asyncio

from playwright.async_api import expect


async def test_a_page_cannot_be_used_before_its_scripts_have_run(page):
    """Until then its forms are plain ones: Enter would save nothing, and put the fields into the address."""
    arrived = asyncio.Event()

    async def hold(route):
        await arrived.wait()
        await route.continue_()

    await page.route("**/js/app.js", hold)
    await page.reload(wait_until="commit")
    task = page.locator("textarea[name=message]")
    await page.wait_for_function("document.readyState === 'interactive'", polling=20)
    await expect(task).to_be_attached()
    assert not await task.is_visible()
    arrived.set()
    await expect(task).to_be_visible()
    await expect(task).to_be_focused()
