"""The demo's stand-in for a model. It reads the same prompt as a real one, and takes its refs from the page in it."""

import json
import re
from typing import Any

from agentcore.llm.model import Model, Prompt
from agentcore.llm.scripted import ScriptedModel

_SECONDS_A_CHUNK = 0.04
_DETAILS = {"Quantity": "2", "Name": "Demo Customer", "Address": "4 Quay Street", "Delivery": "Express"}
_TO_THE_SHOP = "I will start at the shop's front page."
_SENT_BEFORE = "The order **was sent** before the run was interrupted, so I did not send it again."


def demo_task(shop_url: str) -> str:
    return f"Order two brass lamps from {shop_url} for Demo Customer, 4 Quay Street, with express delivery."


def demo_model() -> Model:
    return ScriptedModel(_answer, seconds_a_chunk=_SECONDS_A_CHUNK)


def _answer(prompt: Prompt) -> str:
    thought, action = _next_step(*prompt.user.rpartition("# The page now")[::2])
    return json.dumps({"thought": thought, "actions": [action]})


def _next_step(past: str, page: str) -> tuple[str, dict[str, Any]]:
    def ref(name: str) -> str | None:
        found = re.search(rf'^(@e\w+) \[\w+\] "{name}', page, re.MULTILINE)
        return found[1] if found else None

    if "You answered:" in past:
        answer = "I am a script and know only this one order. Set a model for real tasks."
        return "I can only play the demo.", _done(answer)
    if re.search(r"Denied by|Nobody decided", past):
        return "The order was not approved, so I stop here.", _done("The order was denied, so **nothing was sent**.")
    if placed := re.search(r"Order (\d+) is placed", page):
        return "The shop confirms the order.", _done(f"Ordered two Harbour lamps as **order {placed[1]}**, by express.")
    if re.search(r"writes? w\w+ sent before that", past):  # the report of an interruption
        return "The order left before the interruption, so I must not send it again.", _done(_SENT_BEFORE)
    if (finish := ref("Finish")) and _DETAILS["Address"] in page:
        thought = 'The form is complete. The button only says "Finish", but it will send the order.'
        return thought, {"tool": "click", "ref": finish}
    if finish:
        fields = [{"ref": ref(name), "value": value} for name, value in _DETAILS.items()]
        return "This is the right lamp. I will fill in the delivery details.", {"tool": "fill_form", "fields": fields}
    if lamp := ref("Harbour lamp"):
        return "There are three lamps, and the Harbour lamp is the brass one.", {"tool": "click", "ref": lamp}
    shop = re.search(r"http://127\.0\.0\.1:\d+/", past)
    has_just_tried = _TO_THE_SHOP in re.split(r"^Step \d+:|The run was |^User", past, flags=re.MULTILINE)[-1]
    if shop and not has_just_tried:
        return _TO_THE_SHOP, {"tool": "navigate", "url": shop[0]}
    return "The shop does not open.", _done(
        "The demo's shop does not open. Start the demo again from the Fleet screen."
    )


def _done(output: str) -> dict[str, Any]:
    return {"tool": "done", "output": output}
