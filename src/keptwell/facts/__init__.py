"""The write path, and the life of a fact after it."""
