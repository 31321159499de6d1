"""Gives files to a page."""

from pathlib import Path

from agentcore.browser.input.pointer import aim_at, click
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError

_CHOOSER_SECONDS = 2


async def upload(element: Element, facts: Facts, files: list[Path]) -> None:
    tab = element.tab
    if facts.type == "file":
        if facts.disabled:
            raise ActionError(f"The {facts} is disabled.")
        if len(files) > 1 and not await element.call("takesManyFiles"):
            raise ActionError("The field takes one file.")
        field = await element.world.object_of(element.handle)
        await element.world.send("DOM.setFileInputFiles", {"objectId": field, "files": list(map(str, files))})
        tab.chooser = None
        return
    tab.chooser = None
    await click(await aim_at(element))
    await tab.network.changes.until(lambda: tab.chooser, _CHOOSER_SECONDS)
    chooser, tab.chooser = tab.chooser, None
    if chooser is None:
        raise ActionError(f"The {facts} was clicked, but no file chooser opened. Choose the file field itself.")
    await tab.guard(chooser.set_files(files))
