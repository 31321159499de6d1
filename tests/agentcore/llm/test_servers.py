import pytest

from agentcore.events import Usage
from agentcore.llm.model import Prompt
from agentcore.llm.prices import FixedPrice, list_price
from agentcore.llm.servers import ModelSpec, cache_mark, request_for

LOCAL = "http://127.0.0.1:8000/v1"
PROMPT = Prompt("rules", "aged|recent", "Reply", {}, ["data:image/png;base64,AAAA"], len("aged|"))


def request(*spec, **settings):
    spec = ModelSpec(*spec, **settings)
    return request_for(spec, PROMPT, (), cache_mark(spec, writes_cache=False))[0]


@pytest.mark.parametrize(
    ("name", "mark"),
    [("gpt-6.1-terra", "prompt_cache_breakpoint"), ("anthropic/claude-sonnet-4.5", "cache_control")],
)
def test_breakpoints_follow_the_system_text_and_the_aged_history(name, mark):
    sent = request(name)
    marked = [part["text"] for message in sent["messages"] for part in message["content"] if mark in part]
    assert marked == ["rules", "aged|"]
    assert ("prompt_cache_options" in sent) == (mark == "prompt_cache_breakpoint")


@pytest.mark.parametrize("name", ["gpt-4o", "gpt-35-turbo", "gpt-oss:20b", "qwen3"])
def test_other_servers_get_no_breakpoints_and_the_page_comes_last(name):
    system, user = request(name, LOCAL)["messages"]
    assert system["content"] == "rules"
    assert [part.get("text", "picture") for part in user["content"]] == ["aged|", "picture", "recent"]
    assert "cache" not in str(request(name, LOCAL))


def test_the_cap_and_the_effort():
    assert request("gpt-6.1-terra")["max_completion_tokens"] == 25_000
    assert "reasoning_effort" not in request("gpt-6.1-terra")
    chosen = request("qwen3", LOCAL, max_output_tokens=500, reasoning_effort="low")
    assert (chosen["max_tokens"], chosen["reasoning_effort"]) == (500, "low")


def test_a_fixed_price_counts_each_kind_of_token_once():
    usage = Usage(
        input_tokens=7_000_000, cached_tokens=2_000_000, cache_write_tokens=4_000_000, output_tokens=1_000_000
    )
    assert FixedPrice(1, 0.1, 10, 1.25).of(usage) == pytest.approx(1 + 0.2 + 5 + 10)
    assert FixedPrice(1, 0.1, 10).of(usage) == pytest.approx(5 + 0.2 + 10)


def test_a_list_price_is_for_a_known_server_or_a_closed_model():
    price = list_price(ModelSpec("claude-sonnet-4-5", "https://api.anthropic.com/v1"))
    fresh, written, read = (
        price.of(Usage(input_tokens=1000, **kind))
        for kind in ({}, {"cache_write_tokens": 1000}, {"cached_tokens": 1000})
    )
    assert 0 < read < fresh < written
    assert list_price(ModelSpec("claude-sonnet-4-5", LOCAL)) == price
    assert [list_price(ModelSpec(name, LOCAL)) for name in ("deepseek-r1", "gpt-oss-120b", "mine")] == [None] * 3
