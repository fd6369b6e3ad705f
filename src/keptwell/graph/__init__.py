"""Entities, the relations between them, and the code that memories name."""
