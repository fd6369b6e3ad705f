"""The checks that a procedure passes before it becomes a skill."""
