"""The default engine: one SQLite file in the home folder."""
