"""A person's own mouse and keyboard in the page. It is recorded, never gated, and what is typed is never kept."""

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agentcore.actions.navigation import Navigate, full_address
from agentcore.actions.registry import Action
from agentcore.actions.stage import Stage
from agentcore.browser import keyboard
from agentcore.browser.elements import focused_element
from agentcore.browser.navigation import open_address
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError
from agentcore.security.sites import endpoint_of
from agentcore.text import shorten

_Pixels = Annotated[float, Field(ge=-1e5, le=1e5)]


class Mouse(BaseModel):
    type: Literal["mouse"]
    event: Literal["down", "up", "move", "wheel"]
    x: _Pixels
    y: _Pixels
    button: Literal["left", "middle", "right"] = "left"
    clicks: int = Field(1, ge=1, le=3)
    dx: _Pixels = 0
    dy: _Pixels = 0


class Key(BaseModel):
    type: Literal["key"]
    key: str = Field(min_length=1, max_length=40)


class Text(BaseModel):
    type: Literal["text"]
    text: str = Field(max_length=100_000)


class Go(BaseModel):
    type: Literal["go"]
    url: str = Field(max_length=8000)


Input = Annotated[Mouse | Key | Text | Go, Field(discriminator="type")]
_MOUSE_EVENTS = {"down": "mousePressed", "up": "mouseReleased", "move": "mouseMoved", "wheel": "mouseWheel"}


class Takeover:
    def __init__(self, stage: Stage, on_navigate: list[Callable[[Action], None]]) -> None:
        self._stage = stage
        self._on_navigate = on_navigate
        self._counts: Counter[str] = Counter()
        self._opened: list[str] = []
        self._pressed = "none"

    async def send(self, given: Input) -> None:
        stage = self._stage
        tab = (await stage.browser.open()).current
        stage.watch.activity.note_action(tab)
        match given:
            case Mouse():
                self._counts["clicks"] += given.event == "down"
                self._pressed = {"down": given.button, "up": "none"}.get(given.event, self._pressed)
                button = given.button if given.event == "up" else self._pressed
                params = {"x": given.x, "y": given.y, "button": button, "deltaX": given.dx, "deltaY": given.dy}
                clicks = given.clicks if given.event in ("down", "up") else 0
                event = {"type": _MOUSE_EVENTS[given.event], "clickCount": clicks, **params}
                tab.in_background(tab.cdp.send("Input.dispatchMouseEvent", event))
            case Key():
                self._counts["keys"] += 1
                if len(given.key) == 1:
                    await self._hide_password(tab, given.key)
                with contextlib.suppress(ActionError):  # a key that Playwright does not know does nothing
                    typed = len(given.key) == 1
                    await (tab.guard(tab.page.keyboard.type(given.key)) if typed else keyboard.press(tab, given.key))
                if given.key in ("Backspace", "Delete"):
                    await self._hide_password(tab, "")
            case Text():
                self._counts["keys"] += 1
                await self._hide_password(tab, given.text)
                await tab.send("Input.insertText", {"text": given.text})
            case Go():
                url = full_address(given.url, stage)
                await stage.browser.name(set(filter(None, [endpoint_of(url)])))
                self._opened.append(shorten(url, 200))
                for listener in self._on_navigate:
                    listener(Navigate(url=url))
                await open_address(tab, url, stage.navigation_seconds)

    async def _hide_password(self, tab: Tab, addition: str) -> None:
        """A page can echo a password or put it in an address, so it is redacted from before the page has it."""
        watch = self._stage.watch
        with contextlib.suppress(ActionError):
            field = await focused_element(tab)
            if (await field.facts()).kind == "password":
                watch.activity.page(tab).holds_secret = True
                watch.vault.note_typed_by_hand(await field.call("inspect", "entered") + addition)
                watch.vault.note_typed_by_hand(addition)  # it may replace what was there

    def account(self) -> str:
        done = [
            *(f"opened {url}" for url in self._opened[-5:]),
            *(f"{n} {what}" for what, n in (+self._counts).items()),
        ]
        return f"By hand: {', '.join(done)}." if done else "Nothing was done by hand."
