"""The configuration that connects each MCP client to this server, in the client's own format."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Configuration:
    client: str
    place: str
    text: str


def configurations(address: str, token: str, program: str) -> list[Configuration]:
    """`program` is how to start `pilothouse`, for a client that speaks only stdio."""
    url, bearer = f"{address}/mcp", f"Bearer {token}"
    http = {"url": url, "headers": {"Authorization": bearer}}
    stdio = {"command": program, "args": ["mcp", "--url", address], "env": {"BROWSER_AGENT_API_TOKEN": token}}

    def as_json(section: str, entry: dict[str, Any]) -> str:
        return json.dumps({section: {"pilothouse": entry}}, indent=2)

    toml = (
        f"[mcp_servers.pilothouse]\nurl = {json.dumps(url)}\nhttp_headers = {{ Authorization = {json.dumps(bearer)} }}"
    )
    return [
        Configuration("Claude Code", ".mcp.json", as_json("mcpServers", {"type": "http", **http})),
        Configuration("Claude Desktop", "claude_desktop_config.json", as_json("mcpServers", stdio)),
        Configuration("Cursor", "~/.cursor/mcp.json", as_json("mcpServers", http)),
        Configuration("VS Code", ".vscode/mcp.json", as_json("servers", {"type": "http", **http})),
        Configuration("Codex", "~/.codex/config.toml", toml),
    ]
