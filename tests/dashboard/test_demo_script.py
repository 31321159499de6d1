import json
from types import SimpleNamespace

import pytest

from agentcore.agent.history import History
from agentcore.events import Message, StateChanged, Step
from agentcore.llm.model import Prompt
from agentcore.security.injection import Fence
from dashboard.demo import script
from dashboard.services.queue.interruptions import _report

SHOP = "http://127.0.0.1:10500/"
FORM = '@e1 [button] "Finish"'


def reply(page, *happened):
    history = History(Fence(), [Message(text=script.demo_task(SHOP), author="ann", starts_task=True), *happened])
    return json.loads(script._answer(Prompt("", f"{''.join(history.render())}\n# The page now\n{page}", "", {})))


OPENED = Step(step=1, source="agent", **reply(""))


@pytest.mark.parametrize(
    ("page", "then", "tool"),
    [
        (
            "No page is open yet.",
            StateChanged(state="interrupted", reason=_report("", [], was_asking=True)),
            "navigate",
        ),
        ("# Orders received: 0", Step(step=2, source="operator"), "navigate"),
        ("It did not load: connection refused.", StateChanged(state="running"), "done"),
    ],
)
def test_it_goes_back_to_the_shop_once(page, then, tool):
    assert reply(page, OPENED, then)["actions"][0]["tool"] == tool


def test_it_does_not_order_again_after_an_interruption():
    sent = SimpleNamespace(method="POST", url=f"{SHOP}orders", changes=[], outcome="answered", fate="")
    interrupted = StateChanged(state="interrupted", reason=_report("", [sent], was_asking=False))
    assert "was sent" in reply(FORM, OPENED, interrupted)["actions"][0]["output"]
