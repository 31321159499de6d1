import pytest

from agentcore.live.address_text import is_meant_as_address


@pytest.mark.parametrize(
    "text",
    [
        *("example.com", "example.co.uk/a b?c=d", "пример.рф", "localhost:3000", "localhost", "app.localhost", "wiki/"),
        *("10.0.0.7", "[::1]:8000/x", "intranet:8080", "printer.local", "HTTP://x", "about:blank", "/workspace/a.pdf"),
    ],
)
def test_an_address(text):
    assert is_meant_as_address(text)


@pytest.mark.parametrize(
    "text", ["lamps", "what is example.com", "3.14", "node.js", "12:30", "site:example.com lamps", "and/or", "a@b.com"]
)
def test_words_to_search_for(text):
    assert not is_meant_as_address(text)
