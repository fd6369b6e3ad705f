"""The MCP server: one catalogue of tools, each a thin view of `Memory`."""
