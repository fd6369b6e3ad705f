"""The background process that keeps models warm, runs jobs and hosts the MCP server."""
