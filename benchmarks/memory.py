"""How much large files and long traces raise the server's peak memory, and how many queries an export takes.

Usage: python -m benchmarks.memory [--steps 2000]

It needs Linux, whose /proc tells a process's peak. Every download is read by a client that first stalls.
"""

import argparse
import asyncio
import base64
import io
import os
import random
import re
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from PIL import Image

from benchmarks.resident_memory import peak_mb, reset_peak
from tests.support.server import Server
from tests.support.site import Site

LIMIT_MB = 100
_FILE_BYTES = 50 * 2**20
_STALL_SECONDS = 2
_FORM = "<form method=post action=/effect enctype=multipart/form-data><input type=file name=f><button>Send</button>"


def fill(steps: int) -> str:
    """Store a session whose steps each have a picture of 50 KB, a prompt of 20 KB and a write. Return its id."""
    from django.db import transaction

    from agentcore import events
    from dashboard.models import Session
    from dashboard.services.records import log, pictures

    chance, key = random.Random(steps), Session.objects.create(title="Long", policy="open", state="completed").pk
    Image.frombytes("RGB", (280, 280), chance.randbytes(280 * 280 * 3)).save(jpeg := io.BytesIO(), "JPEG")
    with transaction.atomic():
        for step in range(1, steps + 1):
            call = {"messages": [{"role": "user", "content": chance.randbytes(10_000).hex()}], "reply": "{}"}
            transcript, packed = pictures.pack([call])
            pictures.claim(key, transcript)
            pictures.save(transcript, packed)
            picture, url = pictures.store(key, jpeg.getvalue() + b"%d" % step), "https://shop.example/orders"
            for event in (
                events.WriteReleased(method="POST", url=url, released_by="the policy", write_id=str(step), step=step),
                events.WriteAnswered(write_id=str(step), status=200),
                events.Step(step=step, source="agent", summary="Click Save", result="Done.", url=url, picture=picture),
            ):
                log.append(key, event.model_dump(mode="json"))
            log.amend(key, step, {"transcript": transcript})
    return key


def _exports(key: str) -> dict[str, str]:
    return {
        "The HTML report": f"/sessions/{key}/trace.html",
        "The JSON trace": f"/sessions/{key}/trace.json",
        "Changes as CSV": f"/sessions/{key}/changes.csv",
        "The audit record as CSV": "/audit.csv",
        "The trace's page": f"/sessions/{key}/trace",
    }


def _queries(path: str) -> int:
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    (client := Client()).force_login(User.objects.get())
    with CaptureQueriesContext(connection) as queries:
        client.get(path, headers={"Host": "localhost"})
        return len(queries)


async def growth(server: Server, work: Callable[[], Awaitable[object]]) -> tuple[int, int]:
    """The peak during the work, and how far that is above the memory before it."""
    before = reset_peak(server.process.pid)
    await work()
    return (peak := peak_mb(server.process.pid)), peak - before


async def _download(client: httpx2.AsyncClient, path: str) -> None:
    async with client.stream("GET", path) as response:
        response.raise_for_status()
        await asyncio.sleep(_STALL_SECONDS)
        async for _ in response.aiter_raw():
            pass


async def _files(server: Server, person: httpx2.AsyncClient, site: Site) -> dict[str, Callable[[], Awaitable[object]]]:
    box, content = await server.sandbox(policy="open"), b"a line.\n" * (_FILE_BYTES // 8)
    await box(f"open {site.page(_FORM)}")
    folder = f"{box.path}/filesystem"

    async def send(client: httpx2.AsyncClient, method: str, path: str, **body: Any) -> None:
        if (response := await client.request(method, path, **body)).status_code not in (200, 204, 504):
            raise SystemExit(f"{path} answered {response.status_code}: {response.text}")

    async def hand_to_page() -> None:
        field, button = re.findall(r"^@e\w+", await box("snapshot -i"), re.MULTILINE)
        await box(f"upload {field} big.txt", f"click {button}")

    api, page = partial(send, server.http), partial(send, person, "POST")
    file, attachment = ("big.txt", content), {"name": "a", "content": base64.b64encode(content[:45_000_000]).decode()}
    return {
        "Upload, API": partial(api, "POST", f"{folder}/upload", files={"file": file}),
        "Text file in JSON, API": partial(
            api, "PUT", f"{folder}/files", json={"path": "b", "content": content.decode()}
        ),
        "Upload, live view": partial(page, f"/sessions/{box.id}/uploads", files={"file": file}, data={"path": "c"}),
        "Download": partial(_download, server.http, f"{folder}/download?path=big.txt"),
        "`upload` to a page, which posts it": hand_to_page,
        "Attachment, dashboard": partial(page, f"/sessions/{box.id}/messages", files={"attachments": file}),
        "Attachment of 45 MB in JSON, API": partial(
            api, "POST", "/v1/chat", json={"attachments": [attachment], "timeout_seconds": 0.1}
        ),
    }


async def _measure(folder: Path, steps: int) -> list[tuple[str, int, int, object, object]]:
    import django

    rows: list[tuple[str, int, int, object, object]] = []
    with Site() as site:  # it also stands in for a model, which fails
        async with Server(folder, site) as server:
            os.environ.update(BROWSER_AGENT_DATA_DIR=str(folder), DJANGO_SETTINGS_MODULE="dashboard.settings")
            django.setup()
            cookies = await server.admin_cookies()
            async with httpx2.AsyncClient(base_url=server.url, cookies=cookies, timeout=600, trust_env=False) as person:
                person.headers["X-CSRFToken"] = re.findall(r'CSRFToken": "(\w+)', (await person.get("/")).text)[0]
                short, long = await asyncio.to_thread(fill, steps // 10), await asyncio.to_thread(fill, steps)
                for (name, path), shorter in zip(_exports(long).items(), _exports(short).values(), strict=True):
                    peak = await growth(server, partial(_download, person, path))
                    few, many = [await asyncio.to_thread(_queries, each) for each in (shorter, path)]
                    rows.append((name, *peak, few, many))
                for name, work in (await _files(server, person, site)).items():
                    rows.append((name, *await growth(server, work), "", ""))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as folder:
        rows = asyncio.run(_measure(Path(folder) / "data", steps))
    print(f"| {steps:,} steps, or 50 MB | Peak, MB | Raised by, MB | Queries at {steps // 10:,} steps | At {steps:,} |")
    print("|---|--:|--:|--:|--:|", *(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n")
    raise SystemExit(any(raised > LIMIT_MB or few != many for _, _, raised, few, many in rows))


if __name__ == "__main__":
    main()
