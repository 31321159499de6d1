"""Passwords in the live view."""

import json

from playwright.async_api import expect

from tests.support.site import redirect
from tests.support.waiting import until

SIGN_IN = """<script>document.title = 'Shop admin'</script>
<form method=post action=/admin/effect><input name=user value=admin>
<input name=k type=password style='position:fixed;inset:0;width:100%;height:100%'><button>Go</button></form>"""


async def test_a_typed_password_that_is_a_word_stays_in_addresses_bookmarks_and_names(
    operator, page, site, server, sandbox
):
    home = site.page("<script>document.title = 'Orders | Shop admin'</script>", "/admin/orders") + "?tab=admin"
    site.pages["/admin/effect"] = redirect(home)
    await sandbox(f"open {site.page(SIGN_IN, '/admin/')}")
    await expect(page.locator("#place")).to_contain_text("Shop admin")
    await operator.take_over()
    await operator.screen.click()
    await page.keyboard.type("admin")
    await page.keyboard.press("Enter")
    assert (await until(lambda: site.effects))[0].body == b"user=admin&k=admin"
    await expect(page.locator("#place")).to_contain_text("Orders | Shop admin")
    await expect(page.get_by_label("Address")).to_have_value(home)

    star = page.get_by_role("button", name="Bookmark this page")
    await star.click()
    await expect(star).to_have_attribute("aria-pressed", "true")
    await page.get_by_role("button", name="Visited", exact=True).click()
    visit = page.get_by_role("region", name="Visited pages").get_by_role("button", name="Orders | Shop admin")
    await expect(visit).to_have_attribute("data-follow", home)
    assert f'HREF="{home}"' in await (await page.request.get(f"{server.url}/bookmarks/export")).text()
    await star.click()
    await page.get_by_role("dialog", name="Edit bookmark").get_by_role("button", name="Remove").click()
    await expect(star).to_have_attribute("aria-pressed", "false")

    await operator.hand_back()
    await expect(page.get_by_text("admin took the controls").first).to_be_visible()
    (write,) = (await server.call("GET", f"/v1/sessions/{sandbox.id}/changes"))["items"]
    assert (write["url"], write["released_by"]) == (f"{site.url}/admin/effect", "admin, holding the controls")
    assert "k=admin" not in json.dumps(await server.trace(sandbox.id))
    audited = await (await page.request.get(f"{server.url}/audit.csv?session={sandbox.id}")).text()
    assert (f"POST {site.url}/admin/effect" in audited, "{{secret" in audited) == (True, False)
