"""Sends a person's keys, input-method text and pastes to the page. What is typed is never recorded."""

import contextlib
import re
import sys

from agentcore.browser.input import keyboard
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError
from agentcore.live.hover_probe import HoverProbe, Probed
from agentcore.live.mouse import modifier_bits
from agentcore.live.requests import Key, Text
from agentcore.security.gate import by_hand
from agentcore.security.gate.activity import PageRecord
from agentcore.security.gate.state import GateState
from agentcore.userinfo import MASK

# On macOS these shortcuts belong to the menu bar, so DevTools must be given the command.
_MAC_COMMANDS = {"a": "selectAll", "c": "copy", "x": "cut", "z": "undo", "Z": "redo", "y": "redo"}


class Keys:
    def __init__(self, state: GateState, probe: HoverProbe) -> None:
        self._state = state
        self._probe = probe

    async def press(self, tab: Tab, given: Key) -> str:
        """Send a key. Returns the name of the field that it typed into, if any."""
        shortcut = bool({"Control", "Meta"} & set(given.modifiers)) or (not given.event and "+" in given.key[:-1])
        if given.event != "up" and shortcut and given.key.endswith(("+v", "+V")):
            return await self.insert(tab, Text(type="text", text=self._probe.copied, pasted=True))
        text = given.key if len(given.key) == 1 and not shortcut and given.event != "up" else ""
        field = await self._before_typing(tab, text) if text or (shortcut and given.event != "up") else ""
        if given.event:
            await self._send_key_event(tab, given, "\r" if given.key == "Enter" and not shortcut else text)
        else:
            with contextlib.suppress(ActionError):  # a key that Playwright does not know does nothing
                await (tab.guard(tab.page.keyboard.type(text)) if text else keyboard.press(tab, given.key))
        if given.key in ("Backspace", "Delete") and given.event != "up":
            await self._before_typing(tab, "")
        return field if text else ""

    async def insert(self, tab: Tab, given: Text) -> str:
        field, end = await self._before_typing(tab, given.text), len(given.text.encode("utf-16-le", "replace")) // 2
        if given.composing:
            await tab.send("Input.imeSetComposition", {"text": given.text, "selectionStart": end, "selectionEnd": end})
        elif not given.pasted or await (await self._probe.at_focus(tab)).world.call("offerPaste", given.text):
            await tab.send("Input.insertText", {"text": given.text})
        return field

    async def _send_key_event(self, tab: Tab, given: Key, text: str) -> None:
        command = sys.platform == "darwin" and "Control" in given.modifiers and _MAC_COMMANDS.get(given.key)
        event = {
            "type": "keyUp" if given.event == "up" else "keyDown" if text else "rawKeyDown",
            "key": given.key,
            "code": given.code,
            "windowsVirtualKeyCode": given.key_code,
            "modifiers": modifier_bits(given.modifiers),
            "autoRepeat": given.repeat,
            "isKeypad": given.code.startswith("Numpad"),
            "text": text if given.event == "down" else "",
            "commands": [command] if command and given.event == "down" else [],
        }
        sending = tab.cdp.send("Input.dispatchKeyEvent", event)
        if given.event == "up":
            tab.in_background(sending)
        else:
            await tab.guard(sending)

    async def _before_typing(self, tab: Tab, addition: str) -> str:
        """Return the focused field's name. A password or a code is first registered and covered."""
        with contextlib.suppress(ActionError):
            probed = await self._probe.at_focus(tab)
            page = self._state.activity.page(tab)
            if probed.password is not None or probed.kind in ("card", "code"):
                page.holds_secret = True
            if probed.kind == "card":
                page.shows_card = True
            if probed.kind == "code":
                await self._note_code(tab, probed, page, addition)
            elif probed.password is not None:
                for value in (probed.password + addition, addition):  # it may replace what was there
                    self._state.vault.note_typed_by_hand(value, [probed.field_name])
            if page.holds_secret:
                await self._state.screenshots.covers.apply(tab)
            return probed.what if probed.editable else ""
        return ""

    async def _note_code(self, tab: Tab, probed: Probed, page: PageRecord, addition: str) -> None:
        held = await probed.world.call("concealField", None, MASK, None)
        for value in (held + addition, addition):
            digits = re.sub(r"[\s-]", "", value)
            is_code = digits.isascii() and digits.isdigit()  # a recovery code has letters, and is kept as a password
            noted = self._state.vault.note_typed_by_hand(digits if is_code else value, is_code=is_code)
            if noted and is_code:
                self._state.codes.note_typed(noted, None, page)
                if by_hand.is_governed(self._state, tab):
                    self._state.activity.note_entered(noted.placeholder)
                    self._state.sign_ins.note_code(noted.placeholder)
