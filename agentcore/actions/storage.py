"""Actions on cookies, web storage and saved login state. The gate treats reading any of them as an export."""

import json
from typing import Any, Literal

from agentcore.actions.context import ActionContext
from agentcore.actions.reading import as_value
from agentcore.actions.registry import Action, Plan, Value
from agentcore.browser.login_state import flatten, unflatten
from agentcore.browser.navigation import open_address
from agentcore.errors import ActionError
from agentcore.security.gate.intent import Intent

Area = Literal["local", "session"]


class _Export(Action):
    handles_login = True

    async def plan(self, context: ActionContext) -> Plan:
        return Plan(self.summary(), Intent("export"), lambda: self.run(context), dialog_completes=False)


def _web_address(context: ActionContext) -> str:
    if not context.tab.url.startswith("http"):
        raise ActionError("Open a page of the site first.")
    return context.tab.url


class GetCookies(_Export, tool="get_cookies", effect="read", for_model=False):
    async def run(self, context: ActionContext) -> Value:
        return as_value(await context.tab.guard(context.tabs.context.cookies()))


class SetCookie(Action, tool="set_cookie", effect="read", for_model=False):
    handles_login = True
    name: str
    value: str

    async def run(self, context: ActionContext) -> str:
        site = "/".join(_web_address(context).split("/")[:3]) + "/"
        adding = context.tabs.context.add_cookies([{"name": self.name, "value": self.value, "url": site}])
        await context.tab.guard(adding)
        return f"Set the cookie {self.name}."

    def summary(self) -> str:
        return f"Set the cookie {self.name}"


class ClearCookies(Action, tool="clear_cookies", effect="read", for_model=False):
    async def run(self, context: ActionContext) -> str:
        await context.tab.guard(context.tabs.context.clear_cookies())
        return "Cleared the cookies."


class GetStorage(_Export, tool="get_storage", effect="read", for_model=False):
    area: Area
    key: str | None = None

    async def run(self, context: ActionContext) -> Value:
        _web_address(context)
        items = (await context.tab.read(lambda page: page.call("storage", f"{self.area}Storage")))["items"]
        if self.key is not None and self.key not in items:
            raise ActionError(f'There is no key "{self.key}" in {self.area} storage.')
        return as_value(items if self.key is None else items[self.key])


class SetStorage(Action, tool="set_storage", effect="read", for_model=False):
    """Without a key, clears the area."""

    handles_login = True
    area: Area
    key: str | None = None
    value: str = ""

    async def run(self, context: ActionContext) -> str:
        _web_address(context)
        context.activity.entered.add(self.value)
        await context.tab.read(lambda page: page.call("store", f"{self.area}Storage", self.key, self.value))
        return f"Cleared {self.area} storage." if self.key is None else f'Set "{self.key}" in {self.area} storage.'

    def summary(self) -> str:
        return f"{'Clear' if self.key is None else 'Set'} {self.area} storage"


class SaveState(_Export, tool="save_state", effect="read", for_model=False):
    path: str

    async def run(self, context: ActionContext) -> str:
        context.workspace.writable(self.path)
        keeper = context.browser.keeper
        keeper.storage_changed()
        await keeper.save(context.tabs)
        text = json.dumps(unflatten(keeper.login, ("localStorage", "sessionStorage")), indent=1)
        return f"Saved the login state to {context.workspace.write(self.path, context.vault.sanitize(text).encode())}"


class LoadState(Action, tool="load_state", for_model=False):
    path: str

    async def plan(self, context: ActionContext) -> Plan:
        file = context.workspace.existing(self.path)
        try:
            state: Any = json.loads(file.read_bytes())
            if not {"cookies", "origins"} & state.keys():
                raise KeyError("cookies")
            login = flatten(state)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ActionError(f"{self.path} is not a saved login state: {cause}.") from None

        async def run() -> str:
            url = context.tab.url
            await context.browser.add_login(login)
            if url.startswith("http"):
                await open_address(context.tab, url, context.navigation_seconds)
            return f"Loaded the login state from {context.workspace.spell(file)}"

        return Plan(self.summary(), Intent("navigate"), run)
