"""Rank the files of a repository for a question."""
