"""A process's resident memory, and its peak. Linux only."""

import re
from pathlib import Path


def _megabytes(process_id: int, name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())[0]) / 1024


def resident_mb(process_id: int) -> float:
    return _megabytes(process_id, "VmRSS")


def peak_mb(process_id: int) -> int:
    return int(_megabytes(process_id, "VmHWM"))


def reset_peak(process_id: int) -> int:
    """Start a new peak. Returns the megabytes that it starts from."""
    Path(f"/proc/{process_id}/clear_refs").write_text("5")
    return int(resident_mb(process_id))
