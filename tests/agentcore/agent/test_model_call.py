import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agentcore.agent.model_call import Retries
from agentcore.config import Config
from agentcore.errors import ModelError
from agentcore.llm.openai_model import OpenAIModel
from agentcore.llm.prices import FixedPrice
from agentcore.llm.servers import ModelSpec
from tests.support.model_server import Failure, KeepAlive, ModelServer
from tests.support.pilot import MemoryHost, act

DONE = act("done", output="Seen.")


def waits_after(error):
    retries, waits = Retries(Config()), []
    with pytest.raises(ModelError) as caught:
        waits.extend(iter(lambda: retries.wait_after(error), None))
    return waits, str(caught.value)


def test_a_server_error_is_tried_three_more_times():
    assert waits_after(ModelError("Down", transient=True)) == ([0.5, 1.5, 4.5], "Down")
    assert waits_after(ModelError("Wrong key")) == ([], "Wrong key")


@pytest.mark.parametrize("asked", [0, 2, 59])
def test_a_rate_limit_is_waited_out_for_a_couple_of_minutes(asked):
    waits, ending = waits_after(ModelError("Busy", transient=True, wait_seconds=asked, is_rate_limit=True))
    assert min(waits) >= asked
    assert 150 <= sum(waits) <= 180
    assert ending.startswith("Busy. That has lasted")


def test_a_limit_that_lasts_hours_is_not_waited_for():
    error = ModelError("Daily limit", transient=True, wait_seconds=7200, is_rate_limit=True)
    assert waits_after(error) == ([], "Daily limit. It asks to wait 7,200 s. Resume after that.")


@pytest.fixture
async def served():
    """A host whose two models are a real client of one scripted server."""

    class Host(MemoryHost):
        async def main_model(self):
            return model

        async def security_model(self):
            return model if self.classifier else None

    with ModelServer() as server:
        model = OpenAIModel(ModelSpec("small", server.url), FixedPrice(1e6, 1e6, 0))
        yield Host(), server
        await model.close()


async def test_keep_alive_comments_do_not_hold_a_run(make_pilot, served):
    host, server = served
    server.play(KeepAlive(), DONE)
    assert (await make_pilot(host=host, model_silence_seconds=2).task("Look.")).state == "completed"
    waiting, again = (each.text for each in host.of_type("notice")[:2])
    assert waiting == "Waiting for the model: it has sent nothing for 0.25 s, and is given up to 2 s."
    assert again == "The model sent nothing for 2 s. Trying again in 0.5 s."


async def test_each_session_is_told_what_the_server_refuses(make_pilot, served):
    host, server = served
    server.play(Failure(400, "json_schema is not supported"), DONE, DONE)
    for _ in range(2):
        await make_pilot(host=host).task("Look.")
    assert ["refuses the reply's schema" in each.text for each in host.of_type("notice")] == [True, True]


async def test_the_security_models_tokens_and_cost_are_counted(make_pilot, served, site):
    host, server = served
    host.classifier = True
    page = site.page("<button onclick=\"fetch('/find', {method: 'POST', body: 'q=a'})\">Find</button>")
    server.play(act("navigate", url=page), act("click", ref="Find"), json.dumps({"verdict": "read"}), DONE)
    await make_pilot(host=host).task("Look.")
    counted = [(step.security_usage and step.security_usage.input_tokens, step.cost) for step in host.of_type("step")]
    assert counted == [(None, 100), (100, 200), (None, 100)]


async def test_the_prompt_gives_the_date_in_the_users_time_zone(make_pilot):
    pilot, zone = make_pilot(time_zone="Pacific/Kiritimati"), ZoneInfo("Pacific/Kiritimati")
    days = [datetime.now(zone)]
    await pilot.task("Look.", DONE)
    days.append(datetime.now(zone))
    told = "Today is {0:%A %Y-%m-%d}, in the user's time zone Pacific/Kiritimati (UTC+1400)."
    assert any(told.format(day) in pilot.host.prompts[0].user for day in days)
