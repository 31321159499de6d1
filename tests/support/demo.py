"""Clicks through the demo as a new operator does."""

import re

import httpx2
from playwright.async_api import expect


async def run_demo_until_it_asks(page):
    """Returns the card, and a function that lists the orders which the shop's server has received."""
    await page.get_by_role("button", name="Run the scripted demo").click()
    card = page.get_by_role("article", name="Approval needed")
    await expect(card).to_be_visible()
    shop = re.search(r"http://127\.0\.0\.1:\d+", await page.locator(".said").inner_text())[0]

    async def orders():
        async with httpx2.AsyncClient(trust_env=False) as client:
            return re.findall(r"<p>(.*?)</p>", (await client.get(f"{shop}/orders")).text)

    return card, orders
