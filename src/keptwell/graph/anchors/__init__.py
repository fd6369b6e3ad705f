"""Ties between memories and the files and symbols that they name, judged against the caller's checkout."""
