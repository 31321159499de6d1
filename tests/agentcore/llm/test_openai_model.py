import json
import os
import select
import socket
import threading
from dataclasses import replace

import pytest

from agentcore.errors import ModelError
from agentcore.llm.model import Prompt
from agentcore.llm.openai_model import OpenAIModel
from agentcore.llm.servers import ModelSpec
from tests.support.model_server import Chunks, Failure, ModelServer, Raw
from tests.support.server import free_port

KEY = "sk-0123456789"
PROMPT = Prompt("system", "user", "AgentOutput", {"type": "object"})


WITH_PICTURE = replace(PROMPT, images=["data:image/png;base64,AAAA"])


def sse(*chunks, content_type="text/event-stream"):
    return Raw(200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n", content_type)


def said(text, **usage):
    return {"choices": [{"delta": {"content": text}, "finish_reason": "stop"}], "usage": usage}


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
async def model(server):
    model = OpenAIModel(ModelSpec("small", server.url, KEY))
    yield model
    await model.close()


async def test_a_reply_streams_under_a_strict_schema(server, model):
    server.play(Chunks([{"role": "assistant"}, {"content": "ab"}, {"content": "c"}]))
    seen = []

    async def on_text(text):
        seen.append(text)

    reply = await model.complete(PROMPT, on_text)
    assert (seen, reply.text, reply.fault) == (["ab", "abc"], "abc", None)
    assert reply.usage.model_dump() == {
        "input_tokens": 100,
        "cached_tokens": 60,
        "cache_write_tokens": 0,
        "output_tokens": 7,
    }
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
        (Failure(404, "The model does not exist"), 'does not know the model "small"', False),
        (Failure(404, "Not Found"), "address may be wrong", False),
        (Raw(200, "<html><title>Open WebUI</title>", "text/html"), 'a web page, "Open WebUI".*address', False),
        (Raw(200, {"error": "Unexpected endpoint or method."}), "Unexpected endpoint.*address", False),
        (Raw(400, [{"error": {"code": 400, "message": "API key not valid"}}]), "rejected.*API key not valid", False),
        (Failure(403, "Flagged by moderation"), "answered 403: Flagged by moderation", False),
        (Failure(400, "prompt is too long: 250000 tokens"), "does not fit", False),
        (Raw(200, {"error": {"code": 402, "message": "Add funds"}}), "no quota.*Add funds", False),
        (sse({"error": {"code": 502, "message": "Upstream died"}}), "502: Upstream died", True),
        (sse({"choices": [{"finish_reason": "error", "error": {"message": "Lost the GPU"}}]}), "Lost the GPU", True),
        (Failure(500, "The image encoder crashed"), "image encoder crashed", True),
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
    model = OpenAIModel(ModelSpec("small", f"http://127.0.0.1:{free_port()}/v1"))
    with pytest.raises(ModelError, match=r"No reply came from http://127\.0\.0\.1.*Check the address"):
        await model.complete(PROMPT)
    await model.close()


@pytest.mark.parametrize(
    "answer",
    [
        Chunks([{"content": "", "reasoning_content": 'Perhaps {"a": 0}? No. '}, {"reasoning_content": '{"a": 1}'}]),
        Chunks([{"reasoning": '{"a": 1}'}]),
        Chunks([{"reasoning_content": '{"a": 0}'}, {"content": '{"a": 1}'}]),
        Chunks([{"content": [{"type": "thinking", "thinking": []}, {"type": "text", "text": '{"a": 1}'}]}]),
        Raw(200, {"choices": [{"message": {"content": '{"a": 1}'}, "finish_reason": "stop"}]}),
        sse(said('{"a": 1}'), content_type="text/plain"),
    ],
)
async def test_a_reply_is_found_wherever_a_server_puts_it(server, model, answer):
    server.play(answer)
    assert (await model.complete(PROMPT)).object_with("a") == {"a": 1}


@pytest.mark.parametrize(
    ("refusal", "feature"),
    [
        (Failure(400, "response_format is not supported"), "schema"),
        (Failure(400, "Provider returned error"), "schema"),
        (Failure(500, "image input is not supported - hint: you may need to provide the mmproj"), "images"),
        (Failure(404, "No endpoints found that support image input"), "images"),
        (Raw(422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs"}]}), "stream_options"),
    ],
)
async def test_what_a_server_refuses_is_left_out_from_then_on_and_told(server, model, refusal, feature):
    server.play(refusal, "a", "b")
    replies = [await model.complete(WITH_PICTURE) for _ in range(2)]
    assert model.refused == {feature}
    assert server.requests[0] != server.requests[1] == server.requests[2]
    assert [(each.text, len(each.notes), each.saw_images) for each in replies] == [
        (text, 1, feature != "images") for text in "ab"
    ]


async def test_nothing_is_learned_from_a_request_that_fails_all_the_same(server, model):
    cause = {"error": {"message": "Provider returned error", "metadata": {"raw": '{"message": "Region is closed"}'}}}
    server.play(Raw(400, cause), Raw(400, cause))
    with pytest.raises(ModelError, match="Provider returned error: Region is closed"):
        await model.complete(PROMPT)
    assert (["response_format" in each for each in server.requests], model.refused) == ([True, False], set())


async def test_one_broken_picture_does_not_turn_pictures_off(server, model):
    server.play(Failure(400, "Could not decode the image"), "a")
    assert not (await model.complete(WITH_PICTURE)).saw_images
    assert "Pictures were left out" in server.last_prompt
    assert model.takes_images


async def test_the_output_cap_goes_by_its_other_name_and_then_not_at_all(server, model):
    too_large = Failure(400, "This model's maximum context length is 8192. You requested 8192 output tokens")
    server.play(too_large, too_large, "a")
    await model.complete(PROMPT)
    caps = [[name for name in each if name.startswith("max_")] for each in server.requests]
    assert caps == [["max_tokens"], ["max_completion_tokens"], []]


async def test_a_server_that_bills_cache_writes_gets_breakpoints(server, model):
    server.play(sse(said("a", prompt_tokens=9, prompt_tokens_details={"cache_write_tokens": 8})), "b")
    assert (await model.complete(PROMPT)).usage.cache_write_tokens == 8
    await model.complete(PROMPT)
    assert ["prompt_cache_breakpoint" in json.dumps(each) for each in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("counted", "is_cut"),
    [(2048, True), (4096, True), (4500, True), (5400, False), (5300, False), (100, False), (0, False)],
)
async def test_a_prompt_that_was_cut_short_is_an_error_with_the_remedy(server, model, counted, is_cut):
    server.play(sse(said("a", prompt_tokens=counted)))
    prompt = replace(PROMPT, system="Follow these rules. " * 300, user="This item matters. " * 1200)
    if is_cut:
        with pytest.raises(ModelError, match=r"cut the prompt short.*OLLAMA_CONTEXT_LENGTH") as caught:
            await model.complete(prompt)
        assert not caught.value.transient
    else:
        assert (await model.complete(prompt)).text == "a"


@pytest.mark.parametrize(
    "ending", ["?api-version=preview", "/?api-version=preview", "/chat/completions?api-version=preview"]
)
async def test_an_address_keeps_its_query(server, ending):
    model = OpenAIModel(ModelSpec("small", server.url + ending))
    server.play("a")
    await model.complete(PROMPT)
    await model.close()
    assert server.last_path == "/v1/chat/completions?api-version=preview"


def relay_as_socks(listener, port, asked):
    """Serve one SOCKS5 client, whatever it asks for, from the loopback server on `port`."""
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as target:
        client.recv(10)
        client.sendall(b"\5\0")
        asked.append(client.recv(300))
        client.sendall(b"\5\0\0\1" + bytes(6))
        while data := (ready := select.select([client, target], [], [], 30)[0][0]).recv(65536):
            (target if ready is client else client).sendall(data)


async def test_a_socks_proxy_in_the_environment_is_used(server, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=relay_as_socks, args=[listener, server.server_port, asked := []], daemon=True).start()
        model = OpenAIModel(ModelSpec("small", "http://models.invalid/v1"))
        server.play("a")
        assert (await model.complete(PROMPT)).text == "a"
        await model.close()
    assert b"models.invalid" in asked[0]
