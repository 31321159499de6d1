"""Where the processor time of a server and its browser goes. Linux only."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tests.support.processes import family

_PARTS = {  # by a word of the process's command line, the first that fits
    "--type=renderer": "Chromium: pages",
    "--type=gpu": "Chromium: compositing",
    "--type=": "Chromium: main process and services",
    "--remote-debugging": "Chromium: main process and services",
    "run-driver": "Playwright's driver",
    "": "Python",
}


def milliseconds_by_part(process_ids: Iterable[int]) -> Counter[str]:
    """The processor time so far of these processes and their living descendants."""
    ticks: Counter[str] = Counter()
    for root in process_ids:
        for process_id, command in family(root).items():
            with contextlib.suppress(FileNotFoundError):
                fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
                ticks[next(part for word, part in _PARTS.items() if word in command)] += sum(map(int, fields[11:13]))
    return Counter({part: 1000 * count // os.sysconf("SC_CLK_TCK") for part, count in ticks.items()})
