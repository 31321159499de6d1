"""Notes what actions enter into a page, so that the gate knows it in a call and can hide it."""

import mimetypes
import re
from pathlib import Path

from agentcore.browser.reading.facts import Facts
from agentcore.browser.tab import Tab
from agentcore.security.gate.edits import note_value
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.state import GateState
from agentcore.security.ordinary import is_ordinary
from agentcore.security.secrets import PLACEHOLDER, Secret


class Entries:
    def __init__(self, state: GateState) -> None:
        self._state = state

    def reveal(self, tab: Tab, text: str, field: Facts, secrets: list[Secret]) -> str:
        """Return the text to type, with these secrets filled in."""
        state = self._state
        if secrets:
            state.activity.page(tab).holds_secret = True
        for code in (each for each in secrets if each.is_code):
            state.activity.note_entered(code.placeholder)
            state.sign_ins.note_code(code.placeholder)
        self.note_entered(field, revealed := state.vault.fill_in(text, secrets))
        return revealed

    def note_entered(self, field: Facts, value: str) -> None:
        """Note a value before the page gets it, since an input event can send it at once."""
        state = self._state
        # An emptied field has no value to be known by, but its name may travel.
        state.activity.note_entered(*filter(None, [value.strip() or field.field_name]))
        if field.editable:
            state.activity.private.add(value)
            state.sign_ins.note_typed(field, field.kind, value)
        if field.kind == "password":
            state.activity.passwords.add(value)
            if value.isalpha() and is_ordinary(value):
                state.vault.words.note_typed(value, (field.field_name, field.name))

    def note_outcome(self, field: Facts, before: str, after: str) -> None:
        """Note what a field will hold once a part of it has been edited. A request carries lines, not the insertion."""
        activity = self._state.activity
        lines = set(after.splitlines()) - set(before.splitlines())
        for value in {after} if field.tag == "input" else lines:
            self.note_entered(field, value)
        if (action := activity.running) and action.page:
            note_value(action, action.page, after)

    def note_upload(self, file: Path, path: str) -> None:
        """Note a file that is about to be given to the page. `path` is its place in the workspace."""
        kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
        upload = {"name": file.name, "size": file.stat().st_size, "type": kind, "path": path}
        self._state.activity.uploads[file.name] = upload | {"modified": file.stat().st_mtime_ns}
        with file.open("rb") as content:
            self._state.activity.note_entered(file.name, content.read(48).decode(errors="ignore"))

    def note_ticked(self, box: Facts) -> None:
        self._state.activity.note_entered(*filter(None, [box.field_name]))

    def note_sensitive(self, tab: Tab, intent: Intent) -> None:
        """Note the passwords and card numbers that an action types, or that its form holds."""
        activity, target = self._state.activity, intent.target
        hidden = intent.verb == "enter" and target and target.kind in ("password", "card")
        if hidden and intent.text and not PLACEHOLDER.fullmatch(intent.text):
            activity.passwords.add(intent.text)  # the action is recorded even if it is denied
        held = [each.value for each in target.fields if each.kind == "card" and each.value] if target else []
        if held:
            activity.page(tab).shows_card = True
        if hidden and target and target.kind == "card":
            held.append(intent.text)
        activity.card_numbers |= {re.sub(r"\D", "", each) for each in held}
