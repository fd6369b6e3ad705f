"""The clients' conversation logs, read as events."""
