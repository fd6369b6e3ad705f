"""Source code: what a file defines, and which files answer a question."""
