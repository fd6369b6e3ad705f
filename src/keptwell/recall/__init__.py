"""The search pipeline, and the hot context."""
