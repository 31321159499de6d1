"""Settings → Model and Prices, and where tokens show."""

import re

import pytest
from django.urls import reverse
from prometheus_client.parser import text_string_to_metric_families

from agentcore.events import Step, Usage
from agentcore.llm.prices import list_price
from agentcore.llm.servers import ModelSpec
from dashboard.config import load_config
from dashboard.presenters.whole_trace import WholeTrace
from dashboard.services.notifications import metrics
from dashboard.services.records import log
from dashboard.services.setup import model_choice, prices
from dashboard.services.setup.model_choice import MAIN, SECURITY, ModelChoice
from dashboard.services.setup.model_presets import PRESETS

MODEL = {"base_url": "http://127.0.0.1:9/v1", "main_model": "big"}


def words_of(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


@pytest.fixture
def environment(monkeypatch):
    def environment(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, value)
        load_config.cache_clear()

    yield environment
    load_config.cache_clear()


def test_the_cap_and_the_effort_fall_back_on_the_environments(admin_client, environment):
    environment(BROWSER_AGENT_MAX_OUTPUT_TOKENS="500", BROWSER_AGENT_REASONING_EFFORT="medium")
    for typed, used in ((("900", "none"), (900, "none")), (("", ""), (500, "medium"))):
        admin_client.post("/settings/model", MODEL | {"max_output_tokens": typed[0], "reasoning_effort": typed[1]})
        spec = model_choice.current().specs()[MAIN]
        assert (spec.max_output_tokens, spec.reasoning_effort) == used
        page = admin_client.get("/settings").text
        assert ('value="900"' in page, "<option selected>none" in page) == (bool(typed[0]),) * 2


@pytest.mark.parametrize(
    ("name", "effort", "shared"), [("big", "high", None), ("big", "none", "none"), ("small", "low", None)]
)
def test_the_security_model_shares_only_an_effort_that_quickens_the_same_model(name, effort, shared):
    spec = ModelChoice("", "", "big", name, 100, effort).specs()[SECURITY]
    assert (spec.reasoning_effort, spec.max_output_tokens) == (shared, None)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("/v1/chat/completions/", "/v1"),
        ("/deployments/big?api-version=2026-10-01", "/deployments/big?api-version=2026-10-01"),
        ("/deployments/big/chat/completions?api-version=1&to=/", "/deployments/big?api-version=1&to=/"),
    ],
)
def test_an_address_keeps_its_query(admin_client, typed, kept):
    admin_client.post("/settings/model", MODEL | {"base_url": f"http://127.0.0.1:9{typed}"})
    assert model_choice.current().base_url == f"http://127.0.0.1:9{kept}"


@pytest.mark.parametrize("preset", [each for each in PRESETS.values() if each.base_url.startswith("https")])
def test_a_hosted_preset_names_models_with_a_list_price(preset):
    assert all(list_price(ModelSpec(name, preset.base_url)) for name in (preset.main_model, preset.security_model))


def test_the_prices_page_gives_each_models_price_and_its_source(admin_client):
    admin_client.post("/settings/model", MODEL | {"main_model": "claude-sonnet-4-5", "security_model": "small"})
    page = words_of(admin_client.get("/settings/prices"))
    assert "List price at anthropic, from genai-prices Input 3.0 Cached 0.3 Cache write 3.75 Output 15.0" in page
    assert "small Security model · No price is known" in page

    own = {"model": "claude-sonnet-4-5", "input": "1", "cache_write": "2", "output": "5"}
    admin_client.post("/settings/prices/new", own)
    page = words_of(admin_client.get("/settings/prices"))
    assert "in place of the list price Input 1.0 Cached 1.0 Cache write 2.0 Output 5.0" in page
    assert prices.table()[own["model"]].of(Usage(input_tokens=10**6, cache_write_tokens=10**6)) == 2


def counted():
    families = text_string_to_metric_families(metrics.of_this_process())
    return {(each.name, each.labels.get("kind")): each.value for family in families for each in family.samples}


def test_cache_writes_and_the_security_models_tokens_show_wherever_tokens_do(admin_client, session, monkeypatch):
    monkeypatch.setattr(log, "listeners", [])
    metrics.start_counting()
    usage, review = Usage(input_tokens=900, cache_write_tokens=250), Usage(input_tokens=100, output_tokens=20)
    before = counted()
    log.append(session.pk, Step(step=1, source="agent", model_ms=5, usage=usage, cost=0.25).model_dump())
    log.append(session.pk, Step(step=2, source="agent", chosen_in=1, security_usage=review, cost=0.5).model_dump())
    session.refresh_from_db()

    total = "1,020 tokens (120 for security), 0% cached, 25% cache writes · $0.75"
    trace = f"/sessions/{session.pk}/trace"
    for path in (f"/sessions/{session.pk}", "/history", f"{trace}/1", reverse("trace-report", args=[session.pk])):
        assert total in words_of(admin_client.get(path)), path
    assert "900 tokens in (0 cached, 250 written to the cache)" in words_of(admin_client.get(f"{trace}/1"))
    assert "security model: 100 tokens in (0 cached), 20 out · $0.50" in words_of(admin_client.get(f"{trace}/2"))
    assert (
        WholeTrace(session).document()["usage"].items() >= {"cache_write_tokens": 250, "security_tokens": 120}.items()
    )
    risen = {key: value - before.get(key, 0) for key, value in counted().items()}
    assert risen["pilothouse_model_tokens_total", "cache_write"] == 250
    assert risen["pilothouse_security_model_tokens_total", "input"] == 100
    assert risen["pilothouse_model_cost_dollars_total", None] == pytest.approx(0.75)


def test_a_step_chosen_in_an_earlier_reply_links_to_it(admin_client, session):
    log.append(session.pk, Step(step=1, source="agent", model_ms=5).model_dump())
    log.append(session.pk, Step(step=2, source="agent", chosen_in=1).model_dump())
    for page, link in (
        (reverse("trace", args=[session.pk, 2]), reverse("trace", args=[session.pk, 1])),
        (reverse("trace-report", args=[session.pk]), "#s1"),
    ):
        response = admin_client.get(page)
        assert f'Chosen in the reply of <a href="{link}">step 1</a>' in response.text
        assert "model 0 ms" not in words_of(response)
