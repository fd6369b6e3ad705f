"""The typed procedure (AG-IR) and its lowering to Python."""
