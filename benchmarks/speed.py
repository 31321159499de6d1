"""The same browser work on Pilothouse and its peers. Usage: python -m benchmarks.speed [TOOL...]"""

import contextlib
import math
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.sites import python_docs, serve
from benchmarks.tools import AgentBrowser, Pilothouse, PlaywrightMcp, Tool

RUNS = 5
TOOLS: dict[str, Callable[[], Tool]] = {
    "pilothouse": Pilothouse,
    "agent-browser": AgentBrowser,
    "playwright-mcp": PlaywrightMcp,
}
# Each page, with words from its end that a whole snapshot must hold.
PAGES = {
    "small": ("index.html", "Glossary"),
    "medium": ("library/functions.html", "Negative values for"),
    "large": ("library/stdtypes.html", "Footnotes"),
}
FORM = {"Given name": "Ada", "Family name": "Quill", "Street": "'4 Mill Lane'", "Town": "Leeds"}


def timed(tool: Tool, *commands: str, expect: str = "") -> tuple[float, str]:
    """The time counts only if the result is right."""
    started = time.perf_counter()
    results = [tool.run(command) for command in commands]
    milliseconds, output = (time.perf_counter() - started) * 1000, results[-1][1]
    return math.inf if any(code for code, _ in results) or expect not in output else milliseconds, output


def _refs(snapshot: str) -> dict[str, str]:
    lines = (re.search(r'(?=.*(?:@|ref=)([a-z]\w+)).*?"([^"]+)"', line) for line in snapshot.splitlines())
    return {found[2]: f"@{found[1]}" for found in lines if found}


def work_form(tool: Tool, address: str) -> dict[str, float]:
    tool.run(f"open {address}")
    ref = _refs(tool.run("snapshot -i")[1])
    filling = [f"fill {ref[name]} {text}" for name, text in FORM.items()]
    filling += [f"select {ref['Speed']} Express", f"check {ref['Gift wrap']}", f"click {ref['Preview']}"]
    cases = (
        ("Form of 7 actions", filling, "Got Ada|Quill|4 Mill Lane|Leeds|Express|on"),
        ("Click", [f"click {ref['Step up']}"], "Counter at 1"),
        ("Click with a 300 ms fetch", [f"click {ref['Look up']}"], "Answer number 1"),
    )
    return {row: timed(tool, *commands, "snapshot", expect=expect)[0] for row, commands, expect in cases}


def measure(tool: Tool, docs: str, form: str) -> dict[str, float]:
    samples = defaultdict(list)
    for run in range(RUNS):
        for size, (page, last_words) in PAGES.items():
            opening, _ = timed(tool, f"open {docs}/{page}?{run}")
            reading, text = timed(tool, "snapshot", expect=last_words)
            samples[f"Snapshot, {size}, ms"].append(reading)
            samples[f"Snapshot, {size}, characters"].append(len(text))
            samples[f"Open and snapshot, {size}, ms"].append(opening + reading)
        for row, milliseconds in work_form(tool, f"{form}?{run}").items():
            samples[f"{row}, then snapshot, ms"].append(milliseconds)
        listening = work_form(tool, f"{form}?{run}&listening")["Form of 7 actions"]
        samples["That form on a page that listens to every click, ms"].append(listening)
    return {row: median(values) for row, values in samples.items()}


def main(names: list[str]) -> None:
    docs, form = python_docs(), serve(Path(__file__).with_name("pages")) + "/form.html"
    results = []
    for name in names:
        with contextlib.closing(TOOLS[name]()) as tool:
            results.append(measure(tool, docs, form))
    print(f"| Median of {RUNS} | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for row in results[0]:
        cells = (f"{result[row]:,.0f}" if math.isfinite(result[row]) else "wrong" for result in results)
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TOOLS))
