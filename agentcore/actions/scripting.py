"""Actions that run a caller's JavaScript, or mock the page's requests."""

import json
import re
from typing import Any

from pydantic import Field, field_validator

from agentcore.actions.context import ActionContext
from agentcore.actions.reading import as_value
from agentcore.actions.registry import Action, Plan, Value
from agentcore.actions.waiting import poll
from agentcore.errors import ActionError
from agentcore.security.gate.http import Mock
from agentcore.security.gate.intent import Intent
from agentcore.text import map_strings, shorten

_SCRIPT_SECONDS = 600  # the command's own timeout is what ends a script
_STRING = re.compile(r"""'[^'\\\n]*'|"[^"\\\n]*\"""")
_LOOKUPS = r"(?<=\.)(?:querySelector|querySelectorAll|getElementById|getAttribute|includes|startsWith|trim)\("
_PLAIN = re.compile(rf"(?:{_LOOKUPS}|(?<![\w$)\s.])\s*\(|[\w$\s.)!<>=&|?:+*%-])*+;?\s*", re.ASCII)


def only_looks(source: str) -> bool:
    """Whether a script has only dotted names, comparisons and a few look-ups.

    With no brackets or other calls, it cannot build a forbidden name at run time.
    """
    code = _STRING.sub("0", source)
    return bool(_PLAIN.fullmatch(code)) and not re.search(r"cookie|storage|indexeddb|=>", code, re.IGNORECASE)


async def _evaluate(context: ActionContext, source: str, *, pure: bool = False) -> dict[str, Any]:
    """Run a script in the page's own world. With `pure`, V8 refuses any side effect."""
    tab = context.tab
    options = {"returnByValue": True, "awaitPromise": True, "throwOnSideEffect": pure, "userGesture": not pure}
    if frame := tab.worlds.chosen:
        document = await frame.run("function () { return document }")
        node = (await frame.send("DOM.describeNode", {"objectId": document["objectId"]}))["node"]
        in_page = (await frame.send("DOM.resolveNode", {"backendNodeId": node["backendNodeId"]}))["object"]
        call = {"objectId": in_page["objectId"], "functionDeclaration": "(source) => (0, eval)(source)"}
        arguments = [{"value": source}]
        reply = await frame.send("Runtime.callFunctionOn", {**call, **options, "arguments": arguments}, _SCRIPT_SECONDS)
    else:
        repl = bool(re.search(r"\bawait\b", source)) and not re.search(r"\basync\b", source)
        script = {"expression": source if repl or not re.search(r"\b(let|const)\b", source) else f"{{{source}\n}}"}
        reply = await tab.send("Runtime.evaluate", {**script, **options, "replMode": repl}, seconds=_SCRIPT_SECONDS)
    if failure := reply.get("exceptionDetails"):
        thrown = failure.get("exception", {})
        raise ActionError(shorten(str(thrown.get("description") or thrown.get("value") or failure["text"]), 1000))
    return dict(reply["result"])


async def _harmless_result(context: ActionContext, source: str) -> dict[str, Any] | None:
    """The result of a script that needs no approval, else None."""
    if not only_looks(source) or context.activity.page(context.tab).holds_secret:
        return None
    try:
        result = await _evaluate(context, source, pure=True)
    except ActionError:
        return None
    return result if result["type"] != "object" or result.get("subtype") == "null" else None


def _shown(result: dict[str, Any]) -> Value:
    if "value" in result:
        return as_value(result["value"])
    return Value(result.get("unserializableValue", result["type"]), None)


class Evaluate(Action, tool="eval", for_model=False, in_skills="reads"):
    source: str = Field(min_length=1)

    async def plan(self, context: ActionContext) -> Plan:
        harmless = await _harmless_result(context, self.source)

        async def run() -> Value:
            holds_secret = context.activity.page(context.tab).holds_secret
            result = harmless or await _evaluate(context, self.source)
            if holds_secret and "value" in result:
                result["value"] = map_strings(result["value"], context.vault.redact_words)
            return _shown(result)

        intent = Intent("look") if harmless else Intent("script", text=self.source)
        return Plan(f"Run the script {shorten(self.source, 100)}", intent, run, context.tab.worlds.chosen)


class WaitUntil(Action, tool="wait_until", for_model=False, in_skills="acts"):
    source: str = Field(min_length=1)

    async def plan(self, context: ActionContext) -> Plan:
        pure = only_looks(self.source) and not context.activity.page(context.tab).holds_secret
        pure = pure and not re.search(r"(?<![=!<>])=(?!=)|\+\+|--", _STRING.sub("0", self.source))
        expression = self.source.strip().rstrip(";")
        source = f"!!({expression})" if pure else f"(async (x) => !!(await (x?.call ? x() : x)))({expression}\n)"

        async def holds() -> bool:
            return bool((await _evaluate(context, source, pure=pure)).get("value"))

        async def run() -> str:
            await poll(holds)
            return "It holds."

        intent = Intent("look") if pure else Intent("script", text=self.source)
        return Plan(f"Wait until {shorten(self.source, 100)}", intent, run, dialog_completes=False)


class Route(Action, tool="route", effect="state", for_model=False):
    pattern: str
    abort: bool = False
    body: str | None = None

    @field_validator("body")
    @classmethod
    def _is_json(cls, body: str) -> str:
        json.loads(body)
        return body

    async def run(self, context: ActionContext) -> str:
        context.browser.http.mocks.append(Mock(self.pattern, self.body, self.abort))
        fate = "aborted" if self.abort else "sent as usual" if self.body is None else "answered here"
        return f"Requests that match {self.pattern} are {fate}."


class Unroute(Action, tool="unroute", effect="state", for_model=False):
    pattern: str | None = None

    async def run(self, context: ActionContext) -> str:
        mocks = context.browser.http.mocks
        removed = [mock for mock in mocks if self.pattern in (None, mock.pattern)]
        if self.pattern and not removed:
            raise ActionError(f"No route has the pattern {self.pattern}.")
        mocks[:] = [mock for mock in mocks if mock not in removed]
        return f"Removed {len(removed)} of the routes."
