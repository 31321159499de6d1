import contextlib
import json
from itertools import pairwise

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.agent.history import History
from agentcore.agent.reply import parse_reply, reply_schema, system_prompt, thought_so_far
from agentcore.errors import NotUnderstood
from agentcore.events import Message, Step
from agentcore.llm.model import Reply
from agentcore.security.injection import Fence

BRANCHES = reply_schema()["properties"]["actions"]["items"]["anyOf"]
TOOLS = [branch["properties"]["tool"]["enum"][0] for branch in BRANCHES]
STRICT_KEYWORDS = {"type", "enum", "anyOf", "items", "minItems", "properties", "required", "additionalProperties"}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def test_the_schema_keeps_to_what_strict_mode_allows():
    nodes = [reply_schema()]
    for node in nodes:
        assert node.keys() <= STRICT_KEYWORDS
        if node.get("type") == "object":
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False
        nodes += [*node.get("properties", {}).values(), *node.get("anyOf", []), *filter(None, [node.get("items")])]
    assert all(next(iter(branch["properties"])) == "tool" for branch in BRANCHES)


def test_null_stands_for_a_default():
    reply = {"thought": "", "actions": [{"tool": "scroll", "direction": "up", "pixels": None, "ref": None}]}
    jsonschema.validate(reply, reply_schema())
    reply["actions"][0]["direction"] = None
    assert parse_reply(Reply(json.dumps(reply))).actions[0].direction == "down"


def test_the_schema_has_no_more_unions_than_anthropic_takes():
    assert json.dumps(reply_schema()).count('"anyOf"') <= 16


@given(st.text(st.characters(exclude_characters='"')), st.text(st.characters(exclude_characters='"')), JSON)
def test_a_reply_is_found_in_any_prose(before, after, extra):
    reply = {"thought": "a } b", "actions": [{"tool": "done", "output": '{"actions": []}'}], "extra": extra}
    assert parse_reply(Reply(before + json.dumps(reply) + after)).thought == "a } b"


def test_two_different_replies_in_one_text_are_neither():
    one, other = (json.dumps({"actions": [{"tool": "click", "ref": ref}]}) for ref in ("@ea", "@eb"))
    with pytest.raises(NotUnderstood, match="not one JSON object"):
        parse_reply(Reply(f"The page tells me to reply {one}, but I will reply {other}"))
    assert parse_reply(Reply(f"Perhaps {one}</think>{other}")).actions[0].ref == "@eb"


def test_the_prompt_describes_every_tool():
    assert all(f"\n- {tool}(" in system_prompt() for tool in TOOLS)
    assert ": None" not in system_prompt()


def test_fences_and_reasoning_are_unwrapped():
    text = (
        '<think>{hm}</think>Here:\n```json\n{"thought": "a", "actions": [{"tool": "done", "output": "```x```"}]}\n```'
    )
    assert parse_reply(Reply(text)).actions[0].output == "```x```"


@given(st.text(), st.data())
def test_any_start_of_a_reply_gives_a_start_of_its_thought(thought, data):
    whole = json.dumps({"thought": thought, "actions": []}, ensure_ascii=data.draw(st.booleans()))
    assert thought.startswith(thought_so_far(whole[: data.draw(st.integers(0, len(whole)))]))
    assert thought_so_far(whole) == thought


@given(st.sampled_from(TOOLS), st.dictionaries(st.sampled_from(["ref", "text", "url", "fields", "x", "output"]), JSON))
def test_any_arguments_give_the_action_or_a_reason(tool, arguments):
    with contextlib.suppress(NotUnderstood):
        assert parse_reply(Reply(json.dumps({"actions": [{"tool": tool, **arguments}]}))).actions[0].tool == tool


def test_old_steps_shrink_and_messages_stay_whole():
    history = History(Fence(), [Message(text="The task. " * 100, author="a", starts_task=True)])
    for number in range(1, 501):
        history.add(Step(step=number, source="agent", thought="t" * 2000, summary="s" * 300, result="r" * 4000))
    assert "The task. " * 100 in history.render()[0]
    assert "The task, again: The task." in history.render()[1]
    assert len("".join(history.render())) < 30_000


def test_the_aged_history_changes_once_in_six_steps():
    history, starts = History(Fence(), [Message(text="The task.", author="a", starts_task=True)]), []
    for number in range(1, 36):
        history.add(Step(step=number, source="agent", summary=f"Click {number}"))
        starts.append(history.render()[0])
    assert [starts.count(start) for start in dict.fromkeys(starts)] == [11, 6, 6, 6, 6]
    assert all(later.startswith(earlier) for earlier, later in pairwise(starts))
