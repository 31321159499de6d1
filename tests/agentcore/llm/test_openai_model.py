from dataclasses import replace

import pytest

from agentcore.errors import ModelError
from agentcore.llm.model import Prompt
from agentcore.llm.openai_model import OpenAIModel
from tests.support.model_server import Chunks, Failure, ModelServer
from tests.support.server import free_port

KEY = "sk-0123456789"
PROMPT = Prompt("system", "user", "AgentOutput", {"type": "object"})


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
async def model(server):
    model = OpenAIModel("small", server.url, KEY)
    yield model
    await model.close()


async def test_a_reply_streams_under_a_strict_schema(server, model):
    server.play(Chunks([{"role": "assistant"}, {"content": "ab"}, {"content": "c"}]))
    seen = []

    async def on_text(text):
        seen.append(text)

    reply = await model.complete(PROMPT, on_text)
    assert (seen, reply.text, reply.fault) == (["ab", "abc"], "abc", None)
    assert reply.usage.model_dump() == {"input_tokens": 100, "cached_tokens": 60, "output_tokens": 7}
    schema = server.requests[0]["response_format"]["json_schema"]
    assert (schema["name"], schema["strict"], server.keys) == ("AgentOutput", True, [f"Bearer {KEY}"])


@pytest.mark.parametrize(
    ("chunks", "fault"),
    [(Chunks([{"refusal": "I cannot."}]), "refused: I cannot."), (Chunks([{"content": "{"}], "length"), "cut off")],
)
async def test_refusals_and_cut_off_replies_are_faults(server, model, chunks, fault):
    server.play(chunks)
    assert fault in (await model.complete(PROMPT)).fault


@pytest.mark.parametrize(
    ("failure", "named", "transient"),
    [
        (Failure(401, f"Incorrect key {KEY}"), "rejected the API key", False),
        (Failure(404), 'does not know the model "small"', False),
        (Failure(429, code="insufficient_quota"), "no quota", False),
        (Failure(400, "exceeds the available context size"), "does not fit", False),
        (Failure(429), "429", True),
        (Failure(503), "503", True),
    ],
)
async def test_failures_name_their_cause(server, model, failure, named, transient):
    server.play(failure)
    with pytest.raises(ModelError, match=named) as caught:
        await model.complete(PROMPT)
    assert caught.value.transient is transient
    assert caught.value.wait_seconds == (7 if named == "429" else 0)
    assert KEY not in str(caught.value)
    assert len(server.requests) == 1


async def test_a_server_that_is_down_is_named():
    model = OpenAIModel("small", f"http://127.0.0.1:{free_port()}/v1", None)
    with pytest.raises(ModelError, match=r"No reply came from http://127\.0\.0\.1"):
        await model.complete(PROMPT)
    await model.close()


async def test_what_a_server_refuses_is_left_out_from_then_on(server, model):
    server.play(
        Failure(400, "response_format is not supported"), Failure(500, "image input is not supported"), "a", "b"
    )
    with_picture = replace(PROMPT, images=["data:image/png;base64,AAAA"])
    assert [(await model.complete(with_picture)).text for _ in range(2)] == ["a", "b"]
    assert "response_format" not in server.requests[-1]
    assert "Pictures were left out" in server.requests[-1]["messages"][1]["content"]
