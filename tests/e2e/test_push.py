"""Web Push in a real browser. A test browser has no push service, so the site stands in for it."""

import json

import pytest
from playwright.async_api import async_playwright, expect

from agentcore.browser.chromium.finder import installed_browser
from agentcore.browser.chromium.pool import FLAGS
from tests.support.receivers import Subscriber
from tests.support.waiting import until

SUBSCRIBING = """
    const given = %s;
    const subscription = {endpoint: given.endpoint, toJSON: () => ({endpoint: given.endpoint, keys: given})};
    PushManager.prototype.getSubscription = async () => localStorage.subscribed && subscription;
    PushManager.prototype.subscribe = async () => (localStorage.subscribed = true) && subscription;
"""
SHOWN = (
    "navigator.serviceWorker.ready.then(it => it.getNotifications()).then(all => all.map(it => [it.title, it.data]))"
)


@pytest.fixture
async def operators_browser():
    """The full browser, since the headless shell denies all notifications."""
    async with async_playwright() as playwright:
        lean = [flag for flag in FLAGS if flag.startswith("--disable-")]
        browser = await playwright.chromium.launch(executable_path=installed_browser(), args=lean)
        yield browser
        await browser.close()


async def test_a_device_is_turned_on_and_its_service_worker_shows_the_test(page, server, site):
    browser, registered, displayed = Subscriber(f"{site.url}/push"), [], []
    await page.context.grant_permissions(["notifications"])
    await page.add_init_script(SUBSCRIBING % json.dumps(browser.subscription))
    await page.goto(f"{server.url}/settings/notifications")
    await page.get_by_role("button", name="Turn on for this device").click()
    await expect(page.get_by_text("This device is on.")).to_be_visible()
    await page.get_by_role("button", name="Test").click()
    await expect(page.get_by_text("Delivered", exact=True)).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    await page.get_by_role("button", name="Remove").click()
    await expect(page.get_by_text("No channels yet.")).to_be_visible()

    devtools = await page.context.new_cdp_session(page)
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registered.extend(event["registrations"]))
    await devtools.send("ServiceWorker.enable")
    worker = {"origin": server.url, "registrationId": (await until(lambda: registered))[0]["registrationId"]}
    message = json.dumps(browser.read(site.writes[0].body))
    devtools.on("BackgroundService.backgroundServiceEventReceived", lambda event: displayed.append(event))
    await devtools.send("BackgroundService.startObserving", {"service": "notifications"})
    await devtools.send("BackgroundService.setRecording", {"service": "notifications", "shouldRecord": True})
    await devtools.send("ServiceWorker.deliverPushMessage", worker | {"data": message})
    await until(lambda: displayed)  # listing them any sooner can make Chromium forget one that it has yet to display
    assert await page.evaluate(SHOWN) == [["A test from Pilothouse", "/settings/notifications"]]
    assert (await devtools.send("Page.getAppManifest"))["errors"] == []
