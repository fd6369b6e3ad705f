"""Memories from conversations and git history, with nobody asking for them."""
