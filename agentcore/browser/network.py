"""The requests of one context: a short log, and which of them the current action is waiting for."""

import contextlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic

from playwright.async_api import BrowserContext, Error, Frame, Request, Response

from agentcore.aio import Changes
from agentcore.methods import SAFE_METHODS
from agentcore.userinfo import without_userinfo

PATIENCE_SECONDS = 3.0
PDF_PICTURES = "https://pdf-pages.invalid"  # answered by pdf/viewer.py, and no request of the site's
ABORTED = "net::ERR_ABORTED"  # the only failure that leaves the old page in place
_AWAITED = frozenset({"document", "fetch", "xhr", "script", "stylesheet"})
_LOG_LENGTH = 500
_MOST_REPEATS = 3


@dataclass(eq=False)
class Exchange:
    method: str
    url: str
    resource: str
    started: float = field(default_factory=monotonic)
    status: int | None = None
    failure: str | None = None
    frame: Frame | None = None  # set only for a document request

    @property
    def endpoint(self) -> tuple[str, str]:
        return self.method, self.url.partition("?")[0]

    def __str__(self) -> str:
        return f"{self.method} {self.url} ({self.resource}) {self.failure or self.status or 'pending'}"


class Network:
    def __init__(self, context: BrowserContext, why_unreachable: Callable[[str], str]) -> None:
        self.log: deque[Exchange] = deque(maxlen=_LOG_LENGTH)
        self.changes = Changes()
        self.progress = 0  # goes up whenever something that the action started has ended
        self.socket_waits = 0  # goes up whenever an action waits for a socket
        self.holding = 0
        self.holding_navigation = 0
        self.hold_ended = 0.0
        self.failed_pages: list[Exchange] = []  # of the current action
        self._why_unreachable = why_unreachable
        self._pending: dict[Request, Exchange] = {}
        self._awaited: set[Exchange] = set()
        self._expected: dict[str, float] = {}
        self._acting = False
        self._progress_before = 0
        self._last_ended = 0.0
        self._unprompted: Counter[tuple[str, str]] = Counter()
        self._polls: set[tuple[str, str]] = set()
        self._repeats: Counter[tuple[str, str]] = Counter()
        context.on("request", self._started)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    @property
    def is_waiting(self) -> bool:
        """Whether a request is held for a decision, or one that the action started is still open."""
        return bool(self.holding or self._awaited)

    @property
    def has_progressed(self) -> bool:
        """Whether anything that the current action started has ended."""
        return self.progress != self._progress_before

    def explain(self, url: str, code: str) -> str:
        """The cause of a failed request, in place of the browser's code if that only blames the session's proxy."""
        if code == ABORTED:
            return code
        return self._why_unreachable(url) or ("the connection failed" if "ERR_SOCKS" in code else code)

    def last_document(self, frame: Frame) -> Exchange | None:
        return next((each for each in reversed(self.log) if each.frame is frame), None)

    def begin(self) -> None:
        self._acting, self._progress_before = True, self.progress
        self.failed_pages.clear()
        self._awaited.clear()
        self._expected.clear()
        self._repeats.clear()
        self._polls.clear()

    def end(self) -> None:
        self._acting = False

    def new_document(self) -> None:
        """Forget the previous document's requests, whose end the browser never reports."""
        self._unprompted.clear()
        self._polls.clear()
        documents = [request for request, exchange in self._pending.items() if exchange.resource == "document"]
        self._pending = {request: self._pending[request] for request in documents[-1:]}
        self._awaited &= set(self._pending.values())

    def expect(self, what: str, seconds: float) -> None:
        """Make the action wait for something that the page asked for and the browser has not started yet."""
        self._expected[what] = monotonic() + seconds

    def expect_answer(self, socket: str, seconds: float) -> None:
        """Set how long, from now, the current action waits for the socket's next message."""
        if self._acting:
            self._expected[socket] = monotonic() + seconds
            self.progress += 1
            self.socket_waits += 1
            self.changes.notify()

    def awaits(self, what: str) -> bool:
        return self._acting and self.expects(what)

    def expects(self, what: str) -> bool:
        return self._expected.get(what, 0) > monotonic()

    def arrived(self, what: str) -> None:
        if self._expected.pop(what, None):
            self.progress += 1
        self.changes.notify()

    @contextlib.contextmanager
    def hold(self, *, navigation: bool = False) -> Iterator[None]:
        """Mark a request as held for a decision. Deadlines are suspended meanwhile."""
        self.holding += 1
        self.holding_navigation += navigation
        try:
            yield
        finally:
            self.holding -= 1
            self.holding_navigation -= navigation
            self.hold_ended = monotonic()
            self.changes.notify()

    def overdue(self) -> list[Exchange]:
        return sorted((each for each in self._awaited if self._deadline(each) <= monotonic()), key=lambda e: e.started)

    def idle_for(self) -> float:
        return 0 if self._pending else monotonic() - self._last_ended

    def loading_document(self, frame: Frame | None = None) -> Exchange | None:
        waiting = (each for each in self._pending.values() if each.resource == "document" and each.status is None)
        return next((each for each in waiting if frame in (None, each.frame)), None)

    async def drain(self) -> None:
        """Returns when everything that the action started has ended or is overdue."""
        while True:
            await self.changes.until(lambda: not self.holding)
            if (deadline := self._last_deadline()) <= monotonic():
                return
            await self._until_deadline_changes(deadline)

    async def _until_deadline_changes(self, deadline: float) -> None:
        await self.changes.until(lambda: self._last_deadline() != deadline, deadline - monotonic())

    def _last_deadline(self) -> float:
        return max([0.0, *map(self._deadline, self._awaited), *self._expected.values()])

    def _deadline(self, exchange: Exchange) -> float:
        return max(exchange.started, self.hold_ended) + PATIENCE_SECONDS

    def _started(self, request: Request) -> None:
        if (url := request.url).startswith((PDF_PICTURES, "chrome")):
            return
        exchange = self._pending[request] = Exchange(request.method, without_userinfo(url), request.resource_type)
        self.log.append(exchange)
        if exchange.resource == "document":
            with contextlib.suppress(Error):  # a popup's first request comes before its frame
                exchange.frame = request.frame
        if not self._acting:
            self._unprompted[exchange.endpoint] += 1
            return
        self._repeats[exchange.method, exchange.url] += 1
        is_poll = self._unprompted[exchange.endpoint] > 1 or exchange.endpoint in self._polls
        routine = is_poll or self._repeats[exchange.method, exchange.url] > _MOST_REPEATS
        if exchange.resource == "document":
            self._awaited.add(exchange)
            self.arrived("navigation")
        elif not routine and (exchange.resource in _AWAITED or exchange.method not in SAFE_METHODS):
            self._awaited.add(exchange)

    def _answered(self, response: Response) -> None:
        if exchange := self._pending.get(response.request):
            exchange.status = response.status
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                self._awaited.discard(exchange)
                self.changes.notify()

    def _ended(self, request: Request) -> None:
        if (exchange := self._pending.pop(request, None)) is None:
            return
        exchange.failure = request.failure and self.explain(exchange.url, request.failure)
        self._last_ended = monotonic()
        if exchange in self._awaited:
            self._awaited.remove(exchange)
            self.progress += 1
            if exchange.resource == "document" and exchange.failure:
                self.arrived("navigation")
                self.arrived("popup")
                if exchange.failure != ABORTED and not (exchange.frame and exchange.frame.parent_frame):
                    self.failed_pages.append(exchange)
                elif exchange.status == 200:
                    self.expect("download", 1)
        elif self._acting and monotonic() - exchange.started > 1:
            self._polls.add(exchange.endpoint)  # a long poll, which the page will now ask for again
        self.changes.notify()
