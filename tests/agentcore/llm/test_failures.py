from email.utils import formatdate
from time import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.llm.failures import Failure
from agentcore.llm.servers import ModelSpec

KEYS = st.sampled_from(["error", "message", "detail", "metadata", "raw", "loc", "code", "retryDelay"])
BODIES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def saying(message):
    return {"error": {"message": message}}


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, {}, 7),
        ({"retry-after": "1.5"}, {}, 1.5),
        ({"retry-after-ms": "250", "retry-after": "1"}, {}, 0.25),
        ({"x-ratelimit-reset-tokens": "1m30s", "x-ratelimit-remaining-tokens": "0"}, {}, 90),
        (
            {
                "x-ratelimit-reset-tokens": "20ms",
                "x-ratelimit-reset-requests": "6h",
                "x-ratelimit-remaining-requests": "9",
            },
            {},
            0.02,
        ),
        ({}, [{"error": {"details": [{"retryDelay": "12s"}]}}], 12),
        ({}, saying("Please try again in 1m2.5s. Visit our site."), 62.5),
        ({}, saying("Please try again in 820ms."), 0.82),
        ({}, saying("Please retry after 6 seconds."), 6),
        ({}, saying("Please retry in 33.1s."), 33.1),
        ({}, saying("Please wait 2 minutes before retrying."), 120),
        ({}, {"error": {"metadata": {"retry_after_seconds": 4}}}, 4),
        ({"retry-after": "soon"}, saying("Slow down"), 0),
    ],
)
def test_every_spelling_of_a_delay(headers, body, seconds):
    assert Failure(429, body, headers).delay_seconds == pytest.approx(seconds)


def test_a_delay_may_be_given_as_a_moment():
    then = time() + 1000
    failures = [
        Failure(429, {}, {"retry-after": formatdate(then, usegmt=True)}),
        Failure(429, {}, {"x-ratelimit-reset": str(round(then))}),
        Failure(429, {"error": {"metadata": {"headers": {"X-RateLimit-Reset": str(round(then * 1000))}}}}),
    ]
    assert [each.delay_seconds for each in failures] == pytest.approx([1000] * 3, abs=100)


@given(st.sampled_from([400, 404, 429, 500]), BODIES, st.text())
def test_any_error_has_a_short_explanation(status, body, header):
    for failure in (Failure(status, body, {"retry-after": header}), Failure.within_success(body)):
        error = failure.explained(ModelSpec("small"))
        assert 0 < len(str(error)) < 800
        assert error.wait_seconds >= 0
