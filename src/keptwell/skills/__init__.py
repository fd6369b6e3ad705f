"""Procedural memory: compile procedures, run them in a sandbox, learn from each run."""
