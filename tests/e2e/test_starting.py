import asyncio
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.browsers import FULL_BROWSER
from tests.support.demo import run_demo_until_it_asks
from tests.support.server import Server

ROOT = Path(__file__).parents[2]


async def run(*command, **options):
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BROWSER_AGENT_MAX_STEPS", "many"),
        ("BROWSER_AGENT_BROWSER_MODE", "invisible"),
        ("BROWSER_AGENT_BROWSER_PATH", "/no/such/browser"),
        ("OPENAI_BASE_URL", "localhost:8080"),
        ("HTTPS_PROXY", "ftp://proxy"),
        ("DATABASE_URL", "postgres://localhost/x"),  # without REDIS_URL
    ],
)
async def test_a_bad_setting_stops_the_start_and_is_named(server, name, value):
    done = await server.cli("serve", "--port", str(server.port), **{name: value})
    assert done.returncode == 1
    assert f"cannot start. {name}: " in done.stderr


async def test_a_port_in_use_is_named(server):
    done = await server.cli("serve", "--port", str(server.port))
    assert (done.returncode, f"127.0.0.1:{server.port}: Address already in use" in done.stderr) == (1, True)


async def test_a_dot_env_saved_by_windows_is_read_and_its_mistyped_name_is_named(tmp_path):
    lines = ["BROWSER_AGENT_BROWSER_MODE=local_chrome", "# a comment", "BROWSER_AGENT_MAX_STEPS=", "OTHER_TOOL=1"]
    (tmp_path / ".env").write_bytes("\r\n".join([*lines, "BROWSER_AGENT_MAX_CSOT=5"]).encode("utf-16"))
    async with Server(tmp_path / "data") as server:
        assert await server.call("GET", "/browser/mode") == {"mode": "local_chrome"}
        assert server.folder.stat().st_mode & 0o077 == 0
        [warning] = [line for line in server.log.read_text().splitlines() if ".env" in line]
        assert "line 5: BROWSER_AGENT_MAX_CSOT is not a setting" in warning


@pytest.mark.xdist_group("long")
async def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path, sign_in):
    """Built from the sdist, and installed beside this environment's dependencies but not its Pilothouse."""
    await run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        assert not [name for name in sdist.getnames() if name.endswith((".sqlite3", ".key", ".env", ".pyc"))]
    python = tmp_path / "env/bin/python"
    await run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    await run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", next(tmp_path.glob("*.whl")))
    (next(tmp_path.glob("env/lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    await run(python, "-c", f"import dashboard; assert {str(tmp_path)!r} in dashboard.__file__", cwd=tmp_path)

    async with Server(
        tmp_path / "data", command=[shutil.which("pilothouse", path=python.parent)], **FULL_BROWSER
    ) as server:
        page = await sign_in(server, server.printed_link)
        card, orders = await run_demo_until_it_asks(page)
        await card.get_by_role("button", name="Approve").click()
        await expect(page.locator(".answer")).to_contain_text("order 1001")
        assert len(await orders()) == 1
