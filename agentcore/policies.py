"""The policies that a session can run under."""

from typing import Literal, get_args

Policy = Literal["read-only", "strict", "guarded", "open"]
POLICIES: tuple[str, ...] = get_args(Policy)  # the tightest first


def is_looser(policy: str, than: str) -> bool:
    return POLICIES.index(policy) > POLICIES.index(than)
