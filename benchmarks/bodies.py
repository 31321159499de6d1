"""Measures what a large body costs between a page's `fetch` and its card, or its refusal. Needs Linux."""

import argparse
import asyncio
import os
import random
import tempfile
from pathlib import Path
from time import monotonic

from benchmarks.resident_memory import peak_mb, reset_peak
from tests.support.pilot import find_ref
from tests.support.processes import family
from tests.support.server import Server
from tests.support.site import Site
from tests.support.waiting import until

_FILE = "document.querySelector('input').files[0]"
_CASES = {
    "30 MB of JSON": "JSON.stringify({to: 'ann', text: 'x'.repeat(30 * 2**20)})",
    "30 MB of zeros": "new Blob([new Uint8Array(30 * 2**20)])",
    "A random file of 50 MB, raw": _FILE,
    "That file in `FormData`": "new FormData(document.forms[0])",
    "52 MB of zeros": "new Blob([new Uint8Array(52 * 2**20)])",
    "60 MB of zeros, the worst case": "new Uint8Array(60 * 2**20)",
    "100 MB": "new Blob([new Uint8Array(100 * 2**20)])",
    "300 MB": "new Blob([new Uint8Array(300 * 2**20)])",
}


def _processor_seconds(process_id: int) -> float:
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


async def _measure(server: Server, site: Site, body: str) -> list[object]:
    box, send = await server.sandbox(policy="strict"), f"fetch('/effect', {{method: 'POST', body: {body}}})"
    await box("open " + site.page(f'<form><input type=file name=f></form><button onclick="{send}">Send</button>'))
    if "document" in body:
        file = ("a", random.Random(0).randbytes(50 * 2**20))
        (await server.http.post(f"{box.path}/filesystem/upload", files={"file": file})).raise_for_status()
        await box("upload input /workspace/a")
    button, processes = find_ref(await box("snapshot -i"), "Send"), family(server.process.pid)
    watched = [server.process.pid, *(pid for pid, command in processes.items() if "run-driver" in command)]
    memory, spent, started = list(map(reset_peak, watched)), sum(map(_processor_seconds, processes)), monotonic()

    async def cards() -> list[dict[str, str]]:
        await asyncio.wait([click], timeout=0.2)
        return list((await server.call("GET", "/v1/approvals?status=pending"))["items"])

    click = asyncio.create_task(box.run(f"click {button}", timeout=300))
    while not (asked := await cards()) and not click.done():
        pass
    times = [monotonic() - started, sum(map(_processor_seconds, processes)) - spent]
    if asked:
        await server.decide(asked[0]["id"], "approve")
        await until(lambda: site.effects, 60)
    result = await click
    assert (result["exit_code"], result["stderr"].count("over the limit")) == ((0, 0) if asked else (3, 1)), result
    times.append(sum(map(_processor_seconds, processes)) - spent)
    rises = [peak_mb(pid) - before for pid, before in zip(watched, memory, strict=True)]
    return ["Card" if asked else "Refusal", *(f"{each:.1f}" for each in times), *rises]


async def _run(folder: Path, only: str) -> None:
    print("| Body | Gets | After, s | Processor, s | With sending, s | Python, MB | Driver, MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for number, (name, body) in enumerate(_CASES.items()):
        if only in name:
            with Site() as site:
                async with Server(folder / str(number)) as server:  # a new one, with no freed memory to reuse
                    print(f"| {name}", *await _measure(server, site, body), sep=" | ", end=" |\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the cases to run")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(_run(Path(folder), parser.parse_args().only))


if __name__ == "__main__":
    main()
