"""A passkey and single sign-on in a real browser, under the content policy."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from tests.support.openid import IGNORED_WARNINGS, running_provider
from tests.support.team import PASSWORD, Team, close_code

AUTHENTICATOR = {"protocol": "ctap2", "transport": "internal", "hasUserVerification": True, "isUserVerified": True}


@pytest.fixture
async def team(server):
    async with Team(server) as team:
        yield team
        assert (await team.admin.post("/settings/sign-in/provider/remove")).is_success


@pytest.mark.filterwarnings(IGNORED_WARNINGS)
async def test_a_person_adds_a_passkey_and_later_moves_to_single_sign_on(server, team, sign_in):
    url = server.url.replace("127.0.0.1", "localhost")  # a passkey needs a host name
    elsewhere = await team.join("pat", "operator")
    page = await sign_in(server, f"{url}/settings/account")
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("WebAuthn.enable")
    await devtools.send("WebAuthn.addVirtualAuthenticator", {"options": AUTHENTICATOR})

    async def press(name, leads_to, role="button"):
        await page.get_by_role(role, name=name, exact=True).click()
        await expect(page.get_by_text(leads_to)).to_be_visible()
        await page.wait_for_load_state()

    async def give_password(leads_to):
        await page.get_by_label("User name").fill("pat")
        await page.get_by_label("Password").fill(PASSWORD)
        await press("Sign in", leads_to)

    async def sign_out():
        """Leaves the page first, since it would reload itself on losing its socket."""
        await page.goto("about:blank")
        await page.context.clear_cookies()
        await page.goto(f"{url}/settings/account")

    await give_password("You are signed in as pat")
    await press("Add a second factor", "Scan this", "link")
    await page.get_by_label("Name").fill("Laptop")
    async with elsewhere.socket("/ws/attention") as socket:
        await press("Add a passkey", "Your passkey Laptop is added")
        assert await close_code(socket) == 4401

    await sign_out()
    await give_password("One more step")
    async with page.expect_request(lambda request: request.method == "POST") as sent:
        await press("Use a passkey", "Passkey Laptop")
    answer = (await sent.value).post_data_json["passkey"]
    await sign_out()
    await give_password("One more step")
    await page.locator("[name=passkey]").evaluate("(field, old) => { field.value = old; field.form.submit() }", answer)
    await expect(page.get_by_text("The passkey was not accepted")).to_be_visible()
    await press("Use a passkey", "Passkey Laptop")

    with running_provider() as provider:
        form = provider.register(f"{url}/sso/callback") | {"viewer_groups": "staff"}
        assert (await team.admin.post("/settings/sign-in/provider", **form)).is_success
        provider.know("p-1", groups=["staff"])
        # The provider's page takes its styles from a CDN.
        await page.route(lambda to: urlsplit(to).hostname not in ("localhost", "127.0.0.1"), lambda way: way.abort())

        async def authorize(leads_to):
            await page.wait_for_url(re.compile("/oauth2/authorize"))
            await page.locator("input[name=sub]").fill("p-1")
            await press("Authorize", leads_to)

        await page.reload()
        await page.get_by_role("button", name="Connect your account").click()
        await authorize("Your account is connected")
        await sign_out()
        await page.get_by_role("link", name="Use single sign-on").click()
        await authorize("You are signed in as pat, a viewer")
