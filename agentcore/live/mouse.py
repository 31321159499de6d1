"""Sends a person's mouse and touch input to the page, without waiting for it to respond."""

import asyncio
import sys
from collections.abc import Iterable
from typing import Any

from agentcore.browser.tab import Tab
from agentcore.live.requests import Modifier, Mouse, Touch

_MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_BUTTONS = {"left": 1, "right": 2, "middle": 4, "back": 8, "forward": 16}
_EVENTS = {"down": "mousePressed", "up": "mouseReleased", "wheel": "mouseWheel"}
_MOST_UNANSWERED = 60
_ANSWER_SECONDS = 2


def modifier_bits(modifiers: Iterable[Modifier]) -> int:
    """The DevTools bit mask for modifier keys. Viewers always send the shortcut key as Control, even on macOS."""
    swapped = {"Control": "Meta", "Meta": "Control"} if sys.platform == "darwin" else {}
    return sum(_MODIFIERS[swapped.get(name, name)] for name in set(modifiers))


class Pointer:
    """One tab's pointer. It runs drag and drop itself, which the browser would leave to a window system."""

    def __init__(self, tab: Tab) -> None:
        self.x = self.y = -1.0
        self._tab = tab
        self._held: list[str] = []
        self._dragged: dict[str, Any] | None = None
        self._unanswered: set[asyncio.Task[Any]] = set()
        tab.cdp.on("Input.dragIntercepted", self._drag_began)
        self._send("Input.setInterceptDrags", {"enabled": True})

    def move(self, given: Mouse) -> None:
        self.x, self.y = (-1, -1) if given.event == "leave" else (given.x, given.y)
        presses = given.event in ("down", "up")
        if not presses and len(self._unanswered) > _MOST_UNANSWERED:
            return  # the page is busy, and would only have more to catch up with
        if presses:
            self._held = [each for each in self._held if each != given.button]
        if given.event == "down":
            self._held.append(given.button)
        if self._dragged and given.event != "wheel":
            self._drag("dragOver")
            if given.event == "up":
                self._drag("drop")
                self._dragged = None
            return
        event = {
            "type": _EVENTS.get(given.event, "mouseMoved"),
            "x": self.x,
            "y": self.y,
            "button": given.button if presses else next(iter(self._held), "none"),
            "buttons": sum(_BUTTONS[each] for each in self._held),
            "clickCount": given.clicks if presses else 0,
            "modifiers": modifier_bits(given.modifiers),
            "deltaX": given.dx,
            "deltaY": given.dy,
        }
        self._send("Input.dispatchMouseEvent", event)

    def touch(self, given: Touch) -> None:
        if given.fingers:
            self.x, self.y = given.fingers[0].x, given.fingers[0].y
        if given.event != "move" or len(self._unanswered) <= _MOST_UNANSWERED:
            fingers = [] if given.event == "cancel" else [finger.model_dump() for finger in given.fingers]
            self._send("Input.dispatchTouchEvent", {"type": f"touch{given.event.title()}", "touchPoints": fingers})

    async def until_handled(self) -> None:
        """Wait until the page has handled the input. A query could overtake it and see the focus before a click."""
        if self._unanswered and not self._tab.dialog:
            await asyncio.wait(self._unanswered, timeout=_ANSWER_SECONDS)

    async def let_go(self) -> None:
        """Cancel any drag, and release held buttons outside the page, so that they click nothing."""
        self._tab.cdp.remove_listener("Input.dragIntercepted", self._drag_began)
        if self._dragged:
            self._drag("dragCancel")
        for button in self._held:
            self._send("Input.dispatchMouseEvent", {"type": "mouseReleased", "x": -1, "y": -1, "button": button})
        self._send("Input.setInterceptDrags", {"enabled": False})
        await self.until_handled()

    def _drag_began(self, event: dict[str, Any]) -> None:
        self._dragged = event["data"]
        self._drag("dragEnter")
        if not self._held:  # the button went up before the browser had reported the drag
            self._drag("dragOver")
            self._drag("drop")
            self._dragged = None

    def _drag(self, phase: str) -> None:
        self._send("Input.dispatchDragEvent", {"type": phase, "x": self.x, "y": self.y, "data": self._dragged})

    def _send(self, method: str, params: dict[str, Any]) -> None:
        task = self._tab.in_background(self._tab.cdp.send(method, params))
        self._unanswered.add(task)
        task.add_done_callback(self._unanswered.discard)
