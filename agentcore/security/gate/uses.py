"""Says which control an action works, and how."""

import re
from urllib.parse import urlsplit

from agentcore.browser.reading.facts import Naming
from agentcore.security.gate.calls import path_pattern
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.permits import Control, Use
from agentcore.security.gate.risk import risky_label
from agentcore.security.network.sites import origin_of
from agentcore.text import clean, shorten

_COUNT = re.compile(r"\s*[(\[]\d+\+?[)\]]$")  # Inbox (3)
_NUMBER = re.compile(r"\d+")


def _page_pattern(path: str) -> str:
    return shorten(clean(path_pattern(path or "/")), 2000)


def _control(naming: Naming) -> Control:
    name = "*" if naming.name.isdigit() else _COUNT.sub("", naming.name)
    within = _NUMBER.sub("*", naming.within)
    if naming.number > 1:
        within = f"{within} #{naming.number}".strip()
    page, role = _page_pattern(naming.page), clean(naming.role)[:200]
    return Control(page=page, role=role, name=clean(name), within=clean(within))


def use_of(intent: Intent, page_url: str) -> Use:
    target, origin = intent.target, origin_of(page_url)
    if intent.verb == "navigate":
        page = _page_pattern(urlsplit(intent.text).path)
        return Use(origin=origin_of(intent.text), control=Control(page=page, role="address", name=page[:300]))
    if target is None:
        role = "script" if intent.verb == "script" else "page"
        control = Control(page=_page_pattern(urlsplit(page_url).path), role=role, name="")
        return Use(origin=origin, control=control, gesture=intent.gesture)
    origin = origin_of(target.origin) or origin
    if intent.verb == "submit" and target.form and target.form.submit_control:
        return Use(origin=origin, control=_control(target.form.submit_control))
    control, gesture = _control(target.control), intent.gesture
    # A list or a column has one name for all its entries, and its "Delete" must not pass for one of the others.
    if not (target.editable or risky_label(control.name or "")):
        label = next(filter(risky_label, (target.name, target.text)), "")
        gesture = f"{gesture} “{label}”".strip() if label else gesture
    return Use(origin=origin, control=control, gesture=clean(gesture), is_typing=target.editable and not gesture)
