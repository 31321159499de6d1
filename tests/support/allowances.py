"""A line for restocking, and the pieces that tests of allowances put around it."""

import json

from agentcore.browser.reading.facts import Edit
from agentcore.security.gate.allowances.lines import Line
from agentcore.security.gate.allowances.matching import SessionLine
from agentcore.security.gate.protocols.decode import read_request

SHOP = "https://shop.example"
RESTOCK = {
    "method": "POST",
    "url": f"{SHOP}/orders/*",
    "max_count": 3,
    "fields": {"quantity": {"min": 1, "max": 10}, "note": {"equals": ""}},
}


def held(line=None, **changes):
    """`line` is by default the restocking line with those changes."""
    return SessionLine("a", "Restock", "Ann", 0, line or Line(**RESTOCK | changes), outranks_rules=True)


def request(body="quantity=2&note=", path="/orders/7", method="POST", headers=None, **options):
    data = body if isinstance(body, str) else json.dumps(body)
    return read_request(method, SHOP + path, headers or {}, data.encode(), **options)


def edit(name, after, label="", kind=""):
    return Edit(id=1, version=1, label=label or name.title(), name=name, before="", after=after, kind=kind, gone=False)
