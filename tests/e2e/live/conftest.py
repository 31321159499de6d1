import pytest

from tests.support.operator import Operator, Remote


@pytest.fixture
def remote(site):
    return Remote(site)


@pytest.fixture
async def sandbox(server):
    sandbox = await server.sandbox()
    yield sandbox
    await server.call("DELETE", sandbox.path)


@pytest.fixture
async def operator(page, server, sandbox, remote):
    await page.goto(f"{server.url}/sessions/{sandbox.id}")
    await page.get_by_role("button", name="Commands").click()  # closes that panel
    return Operator(page, remote)
