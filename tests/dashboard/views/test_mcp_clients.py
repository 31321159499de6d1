"""The configurations on the Tokens page."""

import html
import json
import re
import tomllib

from tests.support.team import shown_once


def shown(response):
    texts = re.findall(r'aria-label="Configuration for ([^"]+)">([^<]+)<', response.text)
    return {client: (tomllib if client == "Codex" else json).loads(html.unescape(text)) for client, text in texts}


def test_each_client_gets_its_own_format_with_the_new_token(admin_client):
    made = admin_client.post("/settings/tokens/new", {"name": "agent", "scopes": "run"})
    for response, token in ((made, shown_once(made)), (admin_client.get("/settings/tokens"), "YOUR_TOKEN")):
        found, url, headers = shown(response), "http://testserver/mcp", {"Authorization": f"Bearer {token}"}
        desktop = found.pop("Claude Desktop")["mcpServers"]["pilothouse"]
        assert "pilothouse" in desktop.pop("command")
        assert desktop == {"args": ["mcp", "--url", "http://testserver"], "env": {"BROWSER_AGENT_API_TOKEN": token}}
        assert found == {
            "Claude Code": {"mcpServers": {"pilothouse": {"type": "http", "url": url, "headers": headers}}},
            "Cursor": {"mcpServers": {"pilothouse": {"url": url, "headers": headers}}},
            "VS Code": {"servers": {"pilothouse": {"type": "http", "url": url, "headers": headers}}},
            "Codex": {"mcp_servers": {"pilothouse": {"url": url, "http_headers": headers}}},
        }


def test_a_token_that_cannot_run_gets_none(admin_client):
    assert not shown(admin_client.post("/settings/tokens/new", {"name": "judge", "scopes": "approve"}))
