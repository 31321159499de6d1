import asyncio
import json
import re
from time import time
from urllib.parse import parse_qsl

import pyotp
import pytest

from tests.support.secret_pages import BOXES, RED, colour_at_foot, shows_red
from tests.support.waiting import until

KEY, PERIOD = "JBSWY3DPEHPK3PXP" * 2, 2
ADDRESS = f"otpauth://totp/Slack (Acme):ann@acme.example?secret={KEY.lower()}&issuer=Slack&period={PERIOD}"
SUBMITS = """<script>oninput = ({ target }) => {
  if (target.name == 'd5') document.body.style.background = '#00f', requestAnimationFrame(() => target.form.submit())
}</script>"""
PASSWORD = "plum-Orbit-7731"
SHOWABLE = "<input id=pw type=password aria-label=Word><button type=button id=show onclick=pw.type='text'>Show</button>"


@pytest.fixture(autouse=True)
async def _secrets(server):
    await server.call("POST", "/v1/secrets", 201, name="slack-code", kind="totp", value=ADDRESS, sites=["127.0.0.1"])
    await server.call("POST", "/v1/secrets", 201, name="slack-word", value=PASSWORD, sites=["127.0.0.1"])
    yield
    for name in ("slack-code", "slack-word"):
        await server.call("DELETE", f"/v1/secrets/{name}")


async def test_a_shown_password_and_a_code_in_six_boxes_are_seen_by_nobody_and_the_code_is_fresh(server, site):
    sandbox = await server.sandbox(policy="strict")
    await sandbox("open " + site.page(f"{RED}{SHOWABLE}<form method=post action=/effect>{BOXES}</form>{SUBMITS}"))
    await sandbox("fill #pw {{secret:slack-word}}", "click #show")
    assert await sandbox("get attr #pw type") == "text"
    async with server.socket(f"/ws/sessions/{sandbox.id}/view") as view:

        async def next_picture():
            while not isinstance(frame := await view.recv(), bytes):
                pass
            start = 4 + int.from_bytes(frame[:4], "big")
            await view.send(json.dumps({"type": "ack", "seq": json.loads(frame[4:start])["seq"]}))
            return frame[start:]

        pictures = [await next_picture()]
        typing = asyncio.create_task(sandbox.run("fill [name=d0] {{secret:slack-code}}", timeout=80))
        while colour_at_foot(pictures[-1])[0] > 15:  # the page turns blue at the last digit
            pictures.append(await next_picture())
    assert not any(map(shows_red, pictures))

    card, asked = await server.pending(sandbox.id), time() // PERIOD
    assert [each["value"] for each in card["request"]["fields"]] == ["{{secret:slack-code}}"] * 6
    await until(lambda: time() // PERIOD > asked)
    decided = int(time())
    await server.decide(card["id"], "approve")
    await typing
    sent = "".join(value for _, value in parse_qsl((await until(lambda: site.effects))[0].body.decode()))
    assert sent in map(pyotp.TOTP(KEY, interval=PERIOD).at, range(decided, int(time()) + 1))
    assert sent not in json.dumps(await server.trace(sandbox.id))


async def test_one_yes_covers_a_password_and_a_split_code_which_no_snapshot_shows(server, site):
    url = site.page("<form method=post action=/login><input name=pw type=password><button>Next</button></form>")
    site.page(f"<form method=post action=/effect>{BOXES}<button>Confirm</button></form>", "/login")
    sandbox = await server.sandbox()
    signing_in = asyncio.create_task(sandbox(f"open {url}", "fill input {{secret:slack-word}}", "click button"))
    await server.decide((await server.pending(sandbox.id))["id"], "approve")
    await signing_in
    snapshot = await sandbox("fill [name=d0] {{secret:slack-code}}", "snapshot")
    assert re.findall(r'"Digit [A-F]" value="(.*)"', snapshot) == ["•"] * 6
    await sandbox("click button")
    assert len(parse_qsl(site.effects[0].body.decode())) == 6
