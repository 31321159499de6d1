"""MCP at /mcp: the browser actions as tools for an outside agent, behind the same gate and in the same trace."""
