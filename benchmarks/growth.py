"""How a snapshot's time and memory grow with the page. Usage: python -m benchmarks.growth (Linux)"""

import contextlib
import re
from pathlib import Path
from statistics import median

from benchmarks.sites import python_docs
from benchmarks.speed import timed
from benchmarks.tools import Pilothouse

RUNS = 3
PAGES = ("genindex-A.html", "genindex-C.html", "genindex-P.html", "library/stdtypes.html", "genindex-all.html")


def megabytes(process_id: int) -> float:
    """The proportional set size of a process and all its descendants."""
    process = Path(f"/proc/{process_id}")
    try:
        children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
        own = re.findall(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)
    except OSError:
        return 0
    return sum(map(int, own)) / 1024 + sum(megabytes(int(child)) for child in children)


def main() -> None:
    docs = python_docs()
    print("| Page | Elements | Controls | Snapshot, ms | µs an element | Memory added, MB |\n|---|--:|--:|--:|--:|--:|")
    for page in PAGES:
        times, added = [], []
        with contextlib.closing(Pilothouse()) as tool:
            for run in range(RUNS):
                tool.run("close")
                tool.run(f"open {docs}/{page}?{run}")
                before = megabytes(tool.process.pid)
                milliseconds, text = timed(tool, "snapshot")
                times.append(milliseconds)
                added.append(megabytes(tool.process.pid) - before)
            elements, controls = int(tool.run("get count *")[1]), text.count("\n@e")
        each = median(times) * 1000 / elements
        print(f"| {page} | {elements:,} | {controls:,} | {median(times):,.0f} | {each:.0f} | {median(added):.0f} |")


if __name__ == "__main__":
    main()
