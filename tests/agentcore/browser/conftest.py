import pytest

_LOG = '<p id="log"></p><script>const say = (text) => document.getElementById("log").append(`${text};`)</script>'


@pytest.fixture
def show(visit):
    """Like `visit`, for a page that reports what happens to it with `say(text)`."""
    return lambda html: visit(_LOG + html)


@pytest.fixture
def said(pilot):
    """Runs the commands, and returns all that the page has said."""

    async def run(*commands):
        return (await pilot(*commands, "get text #log")).split(";")[:-1]

    return run
