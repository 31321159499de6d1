"""What the stock applications share. A line in ledger.txt is a change."""

from pathlib import Path

ITEMS = [f"{kind} {size}" for kind in ("Bolt", "Hinge", "Washer", "Bracket") for size in range(1, 7)]


def matching(text: str | None) -> str:
    return f"{sum((text or '').lower() in item.lower() for item in ITEMS)} items"


def record(change: str) -> str:
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(change + "\n")
    return f"Recorded {change}"
