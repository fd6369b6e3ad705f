"""Running a procedure: the sandbox, the host that serves it, and pauses."""
