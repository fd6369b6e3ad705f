"""Connect Keptwell to the coding agents on this machine, check the connection, and undo it."""
