"""Makes an action wait for a socket's answer, as it waits for a request's."""

import contextlib
from collections.abc import Hashable
from time import monotonic

from agentcore.browser.network import PATIENCE_SECONDS, Network
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError

_GAP_SECONDS = 0.15  # an answer often comes as several messages
_BRIEF_SECONDS = 0.7  # for messages that often get no answer
_WORKING_SECONDS = 10  # for a server that has said that it is working
_STREAM_SECONDS = 0.5  # a socket with an unprompted message this recent is a ticker, which never goes quiet


class SocketWait:
    def __init__(self, network: Network, tab: Tab) -> None:
        self._network = network
        self._name = f"socket {id(self)}"
        self._asked_by: Hashable = None
        self._silent: set[Hashable] = set()  # the controls whose last message got no answer
        self._give_up_at = monotonic() + PATIENCE_SECONDS
        self._unasked_at = 0.0
        self._is_working = False
        self._has_traffic = False
        network.expect_answer(self._name, PATIENCE_SECONDS)
        if network.awaits(self._name):
            tab.in_background(self._await_first_content(tab))

    async def _await_first_content(self, tab: Tab) -> None:
        """Go on waiting for the first message only on a blank page. Elsewhere a silent socket is for notifications."""
        is_blank = False
        with contextlib.suppress(ActionError):
            is_blank = await (await tab.main()).call("isBlank")
        if not (is_blank or self._has_traffic) and self._network.awaits(self._name):
            self._network.expect_answer(self._name, _GAP_SECONDS)

    def sent(self, control: Hashable, *, is_typing: bool) -> None:
        patience = _BRIEF_SECONDS if is_typing or (control and control in self._silent) else PATIENCE_SECONDS
        now = monotonic()
        self._asked_by, self._has_traffic = control, True
        self._give_up_at = now if now - self._unasked_at < _STREAM_SECONDS else now + PATIENCE_SECONDS
        self._silent.add(control)
        self._network.expect_answer(self._name, patience)

    def heard(self, *, working: bool | None) -> None:
        """Note a message from the server. `working` is its busy state, in protocols that report one."""
        now, self._has_traffic = monotonic(), True
        self._silent.discard(self._asked_by)
        if working is not None:
            self._is_working = working
            self._give_up_at = now + (_WORKING_SECONDS if working else _GAP_SECONDS)
        if not self._network.awaits(self._name):
            self._unasked_at = now
            return
        left = max(0.0, self._give_up_at - now)
        self._network.expect_answer(self._name, left if self._is_working else min(left, _GAP_SECONDS))

    def closed(self) -> None:
        self._network.arrived(self._name)
