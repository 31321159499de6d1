import pytest

from agentcore.browser.reading import matching
from agentcore.skills import checks


@pytest.fixture
def impatient(monkeypatch):
    """For pages that will never have what is looked for."""
    return lambda: [monkeypatch.setattr(module, "PATIENCE_SECONDS", 0) for module in (matching, checks)]
