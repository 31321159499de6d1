import contextlib
import gc
import logging
import signal

import pytest
from django.db import connection
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from agentcore.browser.chromium.pool import FLAGS, BrowserPool
from agentcore.config import Config
from agentcore.security.gate.state import SessionPolicy
from agentcore.security.network.boundaries import Boundaries
from agentcore.workspace import Workspace
from tests.support.browsers import light_browser
from tests.support.database import copy_database
from tests.support.pilot import MemoryHost, Pilot
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")
# Hypothesis would parse every loaded module for constants. That is slow, and the order of tests would pick examples.
providers.is_local_module_file = lambda path: False
# Few contexts of a test live to use the renderer that Chromium starts ahead. Servers under test keep the real flags.
FLAGS[:] = [flag.replace("--disable-features=", "--disable-features=SpareRendererForSitePerProcess,") for flag in FLAGS]
# A shell starts background jobs with SIGINT ignored, and the servers that tests stop with it would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    text = "delay each request of the operator's browser by up to this long, to bring out races"
    parser.addoption("--latency", type=float, default=0, metavar="SECONDS", help=text)


def pytest_collection_finish():
    """As the server does, so that the collector does not walk every import again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def django_db_setup():
    copy_database(connection.settings_dict["NAME"])


@pytest.fixture
def make_site():
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(Site(**options))


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(scope="session")
async def pool():
    pool = BrowserPool(Config(browser_path=light_browser()))
    yield pool
    await pool.close()


@pytest.fixture
async def make_pilot(pool, tmp_path, caplog):
    """A test also fails if anything in the background logged an error."""
    pilots = []

    def make(policy="guarded", *, boundaries=None, write_origin="", host=None, browsers=pool, **config):
        terms = SessionPolicy(policy, boundaries or Boundaries(allow_private=True), write_origin)
        workspace = Workspace(tmp_path / f"workspace-{len(pilots)}")
        pilots.append(Pilot(Config(**config), terms, browsers, workspace, host or MemoryHost()))
        return pilots[-1]

    yield make
    for pilot in pilots:
        await pilot.session.close()
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


@pytest.fixture
def pilot(make_pilot):
    return make_pilot("open")


@pytest.fixture
def guarded(make_pilot):
    return make_pilot("guarded")


@pytest.fixture
def visit(pilot, site):
    """Opens that HTML, and returns its snapshot."""
    return lambda html: pilot(f"open {site.page(html)}", "snapshot")
