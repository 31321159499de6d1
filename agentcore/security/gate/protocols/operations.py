"""Finds the fields in which a call says what it does."""

import re
from collections.abc import Iterable

from agentcore.security.gate.calls import NAMED_IN_RULES, Names

_LONGEST_NAME = 80
_COMMON_KEY = re.compile(
    r"(\[\]\.)?(params\.|payload\.)?([@_]{0,2}(action|method|op|operation|cmd|command|do|intent|mode|type|eventtarget)"
    r"|operationName|doc_id|extensions\.persistedQuery\.sha256Hash)",
    re.IGNORECASE,
)
_CALLBACK_KEYS = {"call", "event", "fn_index", "api_name"}
# Keys that name a callback only in the company of another: Dash's, and SignalR's.
_PAIRED_KEYS = {"output": "changedPropIds", "changedPropIds": "output", "target": "arguments"}


def common_names(fields: Iterable[tuple[str, str]]) -> Names:
    """The operation's names, from keys such as `action`. Stored rules contain them, so the format must not change."""
    names = set()
    for key, value in fields:
        start = value[:_LONGEST_NAME]
        if _COMMON_KEY.fullmatch(key):
            names.add(f"{key}={start}")
        # Where no key names the operation, a search and a delete on one path must still differ.
        names.update(word for word in (key, start) if NAMED_IN_RULES.fullmatch(word))
    return frozenset(names)


def callback_names(fields: Iterable[tuple[str, str]]) -> Names:
    """The names of the server callback, for frameworks that send every callback to one address."""
    plain = [(key.removesuffix("[]"), value) for key, value in fields]
    present = {re.split(r"[.\[]", key)[0] for key, _ in plain}
    return frozenset(
        f"{key}={value[: 4 * _LONGEST_NAME]}"
        for key, value in plain
        if key in _CALLBACK_KEYS or _PAIRED_KEYS.get(key) in present
    )
