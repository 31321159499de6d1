"""What Test and `doctor` send and say, against a loopback model server."""

import json

import pytest

from agentcore.browser.reading.snapshot import CHARACTERS_A_TOKEN
from agentcore.config import Config
from agentcore.llm.prices import FixedPrice
from dashboard.services.setup import sample_prompt
from dashboard.services.setup.model_check import check_models, served_context
from dashboard.services.setup.model_choice import ModelChoice
from tests.support.model_server import Failure, ModelServer, _Handler

DONE = json.dumps({"thought": "It is listed.", "actions": [{"tool": "done", "output": "$26.50"}]})
READ = '{"reason": "It pages.", "verdict": "read"}'
NO_PRICE = "Price: none is known, so the cost is unknown. Set one in Settings → Prices."


class _Counting(_Handler):
    """Lists the server's `entry`, and answers unstreamed with its `usage`."""

    def do_GET(self):
        self.answer(200, {"data": [self.server.entry]})

    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.paths.append(self.path)
        if isinstance(reply := self.server.script.pop(0), Failure):
            self.answer(reply.status, {"error": {"message": reply.message}})
        else:
            self.answer(200, {"choices": [{"message": {"content": reply}}], "usage": self.server.usage})

    def answer(self, status, body):
        self.begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def model():
    with ModelServer() as model:
        model.RequestHandlerClass, model.paths = _Counting, []
        model.entry, model.usage = {}, {"prompt_tokens": 7000, "completion_tokens": 20}
        yield model


async def check(model, *script, name="big", own_prices=None):
    model.play(*script)
    [main] = await check_models(ModelChoice(model.url, "", name, ""), own_prices or {})
    return main


@pytest.mark.parametrize("tokens", [200, 4000, 20_000])
def test_the_sample_page_fills_its_budget(tokens):
    page = sample_prompt.full_size(Config(observation_tokens=tokens)).user.partition("# The page now")[2]
    assert abs(len(page) - tokens * CHARACTERS_A_TOKEN) < 200


async def test_each_model_gets_its_own_kind_of_prompt_and_settings(model):
    model.play(DONE, READ)
    choice = ModelChoice(f"{model.url}?api-version=2026-10-01", "", "big", "small", 900, "high")
    main, security = await check_models(choice, {"small": FixedPrice(1, 0.1, 4, 1.25)})
    assert (main.problem, security.problem) == ("", "")
    assert main.facts == [
        "The server takes the reply's schema, takes pictures and counts tokens.",
        "Context: at least 7,000 tokens, which it just read.",
        NO_PRICE,
    ]
    assert security.facts == [
        "The server takes the reply's schema and counts tokens.",
        "Price for a million tokens: $1 in, $0.1 cached, $1.25 written to the cache, $4 out. Set in Settings.",
    ]
    first, second = model.requests
    history, picture, page = first["messages"][-1]["content"]
    assert "Step 1:" in history["text"]
    assert picture["image_url"]["url"].startswith("data:image/jpeg")
    assert len(page["text"]) > 12_000
    assert (first["max_tokens"], first["reasoning_effort"]) == (900, "high")
    assert (second["max_tokens"], second.get("reasoning_effort")) == (8192, None)
    assert set(model.paths) == {"/v1/chat/completions?api-version=2026-10-01"}


async def test_what_the_server_lacks_is_said(model):
    model.usage = None
    main = await check(model, Failure(400, "response_format is unknown"), Failure(400, "image is not supported"), DONE)
    said = " ".join(main.facts)
    assert not main.problem
    assert all(words in said for words in ("refuses pictures", "refuses the reply's schema", "counts no tokens"))
    assert "Context: unknown." in said
    assert "takes" not in said


@pytest.mark.parametrize(
    ("entry", "context"),
    [
        ({}, "Context: 1,050,000 tokens, says genai-prices. This full-size step took 7,000."),
        ({"max_model_len": 32768}, "Context: 32,768 tokens, says the server. This full-size step took 7,000."),
        ({"meta": {"n_ctx": 8192}}, "took 7,000. That leaves little room for a long task. Give the model a larger"),
    ],
)
async def test_the_servers_own_context_comes_before_the_listed_one(model, entry, context):
    model.entry = entry
    _, said, price = (await check(model, DONE, name="gpt-6.1-terra")).facts
    assert context in said
    assert price.endswith("List price at openai, from genai-prices.")


@pytest.mark.parametrize(
    ("entry", "tokens"),
    [
        ({"meta": {"n_ctx": 8192, "n_ctx_train": 40960}}, 8192),
        ({"meta": {"n_ctx_train": 40960}}, None),
        ({"max_context_length": 131072}, None),
        ({"max_context_length": 131072, "loaded_context_length": 4096}, 4096),
        ({"context_length": 200_000, "top_provider": {"context_length": 64_000}}, 64_000),
        ({"context_window": 131072}, 131072),
        ({"meta": "none", "context_length": "long", "max_model_len": True, "n_ctx": 0}, None),
    ],
)
def test_only_a_served_context_counts(entry, tokens):
    assert served_context(entry) == tokens


@pytest.mark.parametrize(
    ("reply", "cause"), [(DONE, "cut the prompt short"), (Failure(400, "exceeds the context size"), "does not fit")]
)
async def test_too_small_a_context_fails_with_the_remedy(model, reply, cause):
    model.usage = {"prompt_tokens": 4096}
    main = await check(model, reply, name="gpt-6.1-terra")
    assert cause in main.problem
    assert "OLLAMA_CONTEXT_LENGTH" in main.problem
    assert main.facts == []


async def test_an_unusable_reply_fails_and_still_tells_about_the_server(model):
    main = await check(model, "Hello!")
    assert main.problem.startswith("It answered, but not usably. The reply was not one JSON object")
    assert len(main.facts) == 3


async def test_a_proxy_that_cannot_be_used_is_reported(model, monkeypatch):
    monkeypatch.setenv("all_proxy", f"socks4://127.0.0.1:{model.server_port}")
    model.url = model.url.replace("127.0.0.1", "127.1")  # the same server, by a name that is not spared the proxy
    assert "The proxy in the environment cannot be used" in (await check(model)).problem
