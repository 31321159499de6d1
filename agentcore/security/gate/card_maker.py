"""Fills in the parts of a card from the browser's facts, with secrets masked."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from agentcore.browser.reading.facts import Box, Edit, Facts, FormField
from agentcore.events import Change
from agentcore.security.gate.activity import Activity, GatedAction
from agentcore.security.gate.allowances.drafts import Draft, draft_of
from agentcore.security.gate.allowances.matching import Outside
from agentcore.security.gate.allowances.reading import Reading, SentField
from agentcore.security.gate.allowances.rows import RunningRow, line_for_rows
from agentcore.security.gate.allowances.ties import RowLine
from agentcore.security.gate.calls import Call
from agentcore.security.gate.cards import ActionCard, RequestCard, ShownField, Upload
from agentcore.security.gate.masking import MASK, Masker
from agentcore.security.gate.permits import Control, Permit
from agentcore.security.gate.quorum import is_login
from agentcore.security.gate.rules import Rule
from agentcore.security.network.sites import origin_of, site_of
from agentcore.security.secrets import Vault
from agentcore.text import clean, map_strings, shorten

_LONGEST_SENTENCE = 4000
_DEEPEST_SHOWN = 40
_CROP_MARGIN = 24
_SMALLEST_CROP = 440, 140
_TALLEST_CROP = 260


class CardMaker:
    def __init__(self, vault: Vault, activity: Activity) -> None:
        self._vault = vault
        self._activity = activity
        self._masker = Masker(vault, activity)

    def show(self, text: str) -> str:
        return shorten(self._masker.text(text), _LONGEST_SENTENCE)

    def address(self, url: str) -> str:
        return shorten(self._masker.address(url), _LONGEST_SENTENCE)

    def places(self, places: Iterable[str]) -> list[str]:
        origins = (each if is_login(each) else origin_of(each) for each in places)
        return sorted({self.show(each) for each in origins if each})

    def action(self, action: GatedAction | None, page_url: str, edits: list[Edit] | None = None) -> ActionCard:
        if action is None:
            return ActionCard(tool="page", summary="The page sent this by itself", page_url=self.address(page_url))
        target, intent = action.intent.target, action.intent
        control = action.use and map_strings(action.use.control.model_dump(), self.show)
        in_place = target if page_url == action.page_url else None
        size = action.tab.page.viewport_size if action.tab else None
        return ActionCard(
            tool=action.tool,
            summary=self.show(action.summary),
            title=self.show(_title(action)),
            control=Control.model_construct(**control) if control else None,
            text=clean(self._vault.redact(intent.text)) if intent.verb in ("script", "navigate") else "",
            page_url=self.address(page_url),
            box=in_place.box if in_place else None,
            crop=_crop(in_place, size["width"], size["height"]) if in_place and size else None,
            picture_size=(size["width"], size["height"]) if size else None,
            fields=[self._form_field(field, edits or []) for field in target.fields] if target else [],
            claim=self.show(action.claim),
        )

    def request(self, call: Call, edits: list[Edit] | None = None) -> RequestCard:
        edited = {edit.name for edit in edits or [] if edit.name}
        fields = [
            ShownField(name=self._masker.text(key), value=self._masker.value(key, value), changed=key in edited)
            for key, value in call.fields
        ]
        is_shallow = all(len(re.findall(r"[.\[]", key)) < _DEEPEST_SHOWN for key, _ in call.body)
        is_structure = isinstance(call.document, dict | list)
        document = self._masker.document(call.document) if is_structure and is_shallow else None
        return RequestCard(
            site=site_of(call.url),
            method=call.method,
            url=self._masker.address(call.url),
            fields=fields,
            document=document,
            unreadable=call.unreadable,
            too_large=call.too_large,
        )

    def draft(self, reading: Reading) -> Draft | None:
        return draft_of(reading, self._sent_value, self._masker.text)

    def line_for_rows(self, reading: Reading, row: RunningRow) -> RowLine | None:
        return line_for_rows(reading, row.values, self._sent_value, self._masker.text)

    def outside(self, outside: Outside) -> Outside:
        """Mask the limit that a call missed. For a job's row, it holds that row's values."""
        limit = outside.limit
        if limit:
            hide = partial(self._masker.field, outside.field, outside.label, kind="")
            equals, one_of = limit.equals and hide(limit.equals), limit.one_of and list(map(hide, limit.one_of))
            limit = limit.model_copy(update={"equals": equals, "one_of": one_of})
        shown = {"field": self.show(outside.field), "label": self.show(outside.label), "limit": limit}
        return outside.model_copy(update=shown)

    def _sent_value(self, sent: SentField) -> str:
        by_name = self._masker.value(sent.name, sent.value)
        is_masked = by_name != sent.value
        return by_name if is_masked else self._masker.field(sent.name, sent.label, sent.value, sent.kind)

    def change(self, edit: Edit) -> Change:
        before = self._masker.field(edit.name, edit.label, edit.before, edit.kind)
        after = self._masker.field(edit.name, edit.label, edit.after, edit.kind)
        return Change(label=self.show(edit.label), before=before, after=after)

    def uploads(self, calls: list[Call], edits: list[Edit], action: GatedAction | None) -> list[Upload]:
        """The workspace files that the calls carry, as far as their names tell."""
        texts = [value for call in calls for _, value in call.fields] + [edit.after for edit in edits]
        texts += [action.summary] if action and action.tool == "file_upload" else []
        given = self._activity.uploads.items()
        return [Upload(**map_strings(about, self.show)) for name, about in given if any(name in text for text in texts)]

    def fingerprints(self, call: Call, action: GatedAction | None, changes: list[Change]) -> list[str]:
        """Make digests of the masked call, of which a write and its repeat share at least one."""
        shown = self.request(replace(call, query=(), body=call.lasting_fields, document=None))
        place = [call.method, call.address(""), "" if call.is_message else self.show(call.path), sorted(call.names)]
        parts: list[object] = [] if call.unreadable else [[each.model_dump() for each in shown.fields]]
        # A counter or a random key in the call hides a repeat, which the same control and input give away.
        if changes and action and action.use:
            parts.append([self.show(_title(action)), [(each.label, each.after) for each in changes]])
        return [hashlib.sha256(json.dumps([place, part]).encode()).hexdigest()[:24] for part in parts]

    def rule(self, call: Call) -> Rule:
        """Make the rule for the call, masked. For a body with no keys it holds the words, which may be a password."""
        rule = Rule.covering(call)
        if any(self._masker.holds_password(value) for key, value in call.body if call.binary or key == "body"):
            rule = rule.model_copy(update={"operation": MASK})
        return Rule(**map_strings(rule.model_dump(), self.show))

    def would_reveal(self, permit: Permit) -> bool:
        """Whether storing the permit would store a secret."""
        words, names = permit.model_dump(), permit.operation.partition(" (")[2]
        return self._masker.holds_password(names) or map_strings(words, self._masker.text) != map_strings(words, str)

    def _form_field(self, field: FormField, edits: list[Edit]) -> ShownField:
        """Show a form's field. It was read before the action, so an edit overrides it. A radio goes by its label."""
        label, value = field.label or field.name, field.value
        edit = next((each for each in edits if each.label == label and each.name == field.name), None)
        is_option = value in ("checked", "unchecked") and any(label in (each.before, each.after) for each in edits)
        shown = self._masker.field(field.name, label, edit.after if edit else value, field.kind)
        return ShownField(name=self.show(label), value=shown, changed=bool(edit or is_option))


def _title(action: GatedAction) -> str:
    """The control and its record, as in "Save, on Customer 8841"."""
    target = action.intent.target
    if not (target and target.record):
        return action.summary
    is_submit = action.intent.verb == "submit" and target.form and target.form.submit_label
    name = target.form.submit_label if target.form and is_submit else target.name
    is_press = is_submit or (action.tool in ("click", "click_coordinates") and name and not target.field)
    return f"{name if is_press else action.summary}, on {target.record}"


def _crop(target: Facts, width: int, height: int) -> Box:
    """The part of the picture with the control and its form. Of a tall form, that is what lies just above."""
    box, (left, top, right, bottom) = target.box, target.room_around

    def span(start: float, end: float, least: float, most: float) -> tuple[float, float]:
        size = min(most, max(least, end - start + 2 * _CROP_MARGIN))
        return max(0, min(start - _CROP_MARGIN, most - size)), size

    lowest = box.y + min(box.height, _TALLEST_CROP) + min(bottom, _TALLEST_CROP / 3)
    highest = min(box.y, max(box.y - top, lowest - _TALLEST_CROP))
    x, across = span(box.x - left, box.x + box.width + right, _SMALLEST_CROP[0], width)
    y, down = span(highest, lowest, _SMALLEST_CROP[1], height)
    return Box(x=round(x), y=round(y), width=round(across), height=round(down))
