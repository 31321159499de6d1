import pytest

from agentcore.agent.history import History
from agentcore.events import StateChanged, Step
from agentcore.security.injection import Fence
from agentcore.skills.recording import done_in
from agentcore.stored_events import with_facts

REMEMBER = {"tool": "save_memory", "key": "price", "value": "12"}
CLICK = {"tool": "click", "ref": "#buy"}


def stored_step(actions, result, exit_code=0, **facts):
    data = {"step": 1, "source": "agent", "actions": actions, "result": result, "exit_code": exit_code, **facts}
    return Step(**with_facts("step", data))


@pytest.mark.parametrize(
    ("step", "memory"),
    [
        (stored_step([REMEMBER], 'Remembered "price".'), {"price": "12"}),
        (stored_step([REMEMBER, CLICK], 'Remembered "price".\nNo such element.', 1), {"price": "12"}),
        (stored_step([REMEMBER], "Memory holds 12000 characters.", 1), {}),
        (stored_step([REMEMBER], "Any other words.", actions_done=1), {"price": "12"}),
        (stored_step([REMEMBER], 'The page says: Remembered "price".', 1, actions_done=0), {}),
    ],
)
def test_memory_goes_by_the_field_or_else_by_the_stored_sentence(step, memory):
    assert History(Fence(), [step]).memory == memory


@pytest.mark.parametrize(
    ("result", "facts", "checked"),
    [
        ('The checkbox "Gift" is unchecked.', {}, False),
        ('The checkbox "Gift" is checked.', {}, True),
        ('The checkbox "Leave unchecked." is checked.', {"actions_done": 1, "checked": True}, True),
    ],
)
def test_a_flip_is_compiled_to_the_state_that_it_set(result, facts, checked):
    (done,) = done_in([stored_step([{"tool": "toggle", "ref": "#gift"}], result, **facts)])
    assert done.action["checked"] is checked


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ({"reason": "The limit of 50 steps is reached."}, "limit"),
        ({"reason": "Paused by Ann."}, ""),
        ({"reason": "The limit of my patience.", "code": ""}, ""),
    ],
)
def test_a_pause_at_a_limit(data, code):
    assert StateChanged(state="paused", **with_facts("state", data)).code == code
