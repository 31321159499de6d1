import asyncio
import io
import json

import pytest
from PIL import Image
from websockets.exceptions import InvalidStatus

from tests.support.model_server import Slow
from tests.support.pilot import act
from tests.support.waiting import until


async def events_until(socket, **wanted):
    events = []
    while not (events and wanted.items() <= events[-1].items()):
        events.append(json.loads(await socket.recv()))
    return events


async def next_frame(socket):
    while isinstance(message := await socket.recv(), str):
        pass
    end = 4 + int.from_bytes(message[:4], "big")
    return json.loads(message[4:end]), Image.open(io.BytesIO(message[end:]))


async def send(socket, **message):
    await socket.send(json.dumps(message))


async def told(socket, **wanted):
    async with asyncio.timeout(40):
        while isinstance(message := await socket.recv(), bytes) or not wanted.items() <= json.loads(message).items():
            pass


async def test_a_message_for_a_socket_that_is_closing_is_dropped(server):
    """Daphne logs a failure up to a second later, so it shows when the shared server stops and its log is checked."""
    sandbox = await server.sandbox()
    for _ in range(10):  # a socket is closing for only a turn or two of the server's loop
        async with server.socket(f"/ws/agent?session_id={sandbox.id}&after=0", max_queue=None) as socket:
            for _ in range(2000):  # in one packet, so that the server is still answering them
                socket.protocol.send_text(b"not JSON")
            socket.transport.write(b"".join(socket.protocol.data_to_send()))
            await events_until(socket, type="error")
        assert socket.close_code == 1000


async def test_events_resume_after_any_number(server, model):
    model.play(act("save_memory", key="k", value="v"), slow := Slow(act("done", output="Yes.")))
    async with server.socket("/ws/agent") as socket:
        await socket.send(json.dumps({"type": "task", "text": "Go"}))
        before = await events_until(socket, type="step")
    slow.go_on.set()
    async with server.socket(f"/ws/agent?session_id={before[0]['session_id']}&after={before[-1]['seq']}") as socket:
        events = before + await events_until(socket, state="completed")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))


async def test_stop_and_bad_messages(server, model):
    model.play(slow := Slow(act("done", output="Never.")))
    async with server.socket("/ws/agent") as socket:
        for bad in (
            "nonsense",
            "[]",
            "1" * 5000,
            '{"type": "dance"}',
            '{"type": "task", "text": 3}',
            '{"type": "stop"}',
        ):
            await socket.send(bad)
            assert json.loads(await socket.recv())["type"] == "error"
        await socket.send(json.dumps({"type": "task", "text": "Go"}))
        await events_until(socket, state="running")
        await until(slow.reached.is_set)
        await socket.send(json.dumps({"type": "stop"}))
        assert "result" not in [event["type"] for event in await events_until(socket, state="stopped")]
    slow.go_on.set()


async def test_a_cookie_counts_only_from_the_exact_origin(server, page):
    cookie = {"Cookie": "; ".join(f"{each['name']}={each['value']}" for each in await page.context.cookies())}
    session_id = (await server.sandbox()).id
    others = [
        f"http://127.0.0.1:{server.port + 1}",
        f"https://127.0.0.1:{server.port}",
        f"http://localhost:{server.port}",
    ]
    refused = [(cookie, origin) for origin in (*others, "null", None)]
    refused += [({}, server.url), ({"Authorization": "Bearer wrong"}, None)]
    for path in (f"/ws/agent?session_id={session_id}", f"/ws/sessions/{session_id}/view"):
        async with server.socket(path, cookie, origin=server.url):
            pass
        for headers, origin in refused:
            with pytest.raises(InvalidStatus, match="403"):
                await server.socket(path, headers, origin=origin)


@pytest.mark.parametrize("path", ["/ws/agent?session_id=nope", "/ws/agent?after=x", "/ws/sessions/nope/view", "/ws/x"])
async def test_unknown_sockets_are_refused(server, path):
    with pytest.raises(InvalidStatus, match="403"):
        await server.socket(path)


async def test_a_viewer_gets_the_newest_frame_and_never_a_queue(server, site):
    sandbox = await server.sandbox(policy="open")
    await sandbox(f"open {site.page('<body>')}")
    path = f"/ws/sessions/{sandbox.id}/view"
    async with server.socket(path) as stalled, server.socket(path) as lively:
        header, picture = await next_frame(stalled)
        assert picture.size == (1280, 900)
        for grey in (200, 100, 0):
            await sandbox(f"eval document.body.style.background = 'rgb({grey} {grey} {grey})'")
            while True:
                seen, picture = await next_frame(lively)
                await lively.send(json.dumps({"type": "ack", "seq": seen["seq"]}))
                if abs(picture.getpixel((600, 600))[0] - grey) < 10:
                    break
        await stalled.send(json.dumps({"type": "ack", "seq": header["seq"]}))
        header, picture = await next_frame(stalled)
        assert (header["seq"], picture.getpixel((600, 600))[0] < 10) == (2, True)


async def test_only_the_holder_of_the_controls_is_obeyed(server, site):
    sandbox = await server.sandbox()
    await sandbox(f"open {site.page('<body style=height:99vh onclick=document.title=event.x+`,`+document.title>')}")
    path = f"/ws/sessions/{sandbox.id}/view"

    async with server.socket(path) as holder, server.socket(path) as watcher:
        await send(holder, type="control", take=True)
        await told(holder, mine=True)
        for socket, x in ((watcher, 50), (holder, 70)):
            for event in ("down", "up"):
                await send(socket, type="mouse", event=event, x=x, y=50, button="left")
        await send(watcher, type="control", take=True)
        await told(watcher, type="error")

    async def title():
        return (await sandbox("get title")).removesuffix("Page")

    assert await until(title) == "70,"


async def test_taking_the_controls_denies_what_is_pending(server, site):
    sandbox = await server.sandbox()
    await sandbox(f"open {site.page('<a href=/effect>Delete account</a>')}")
    clicking = asyncio.create_task(sandbox.run("click a"))
    await server.pending(sandbox.id)
    async with server.socket(f"/ws/sessions/{sandbox.id}/view") as socket:
        await socket.send(json.dumps({"type": "control", "take": True}))
        assert "took the controls" in (await clicking)["stderr"]
    assert not site.effects


async def test_a_hold_survives_a_dropped_socket(server, site):
    sandbox = await server.sandbox()
    path = f"/ws/sessions/{sandbox.id}/view"
    async with server.socket(path) as watcher:
        dropped = await server.socket(path)
        await send(dropped, type="control", take=True)
        await told(dropped, mine=True)
        dropped.transport.abort()
        await told(watcher, away=True)
        async with server.socket(path) as back:
            await told(back, mine=True)
        await told(watcher, operator=None)  # a clean close hands back


async def test_a_pages_link_opens_no_private_server(server, site):
    sandbox = await server.sandbox()
    async with server.socket(f"/ws/sessions/{sandbox.id}/view") as socket:
        await send(socket, type="control", take=True)
        await send(socket, type="follow", url=site.url)
        await told(socket, type="error")
        assert not site.requests
        await send(socket, type="go", url=site.url)
        await until(lambda: site.requests)
