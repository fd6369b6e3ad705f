"""The tools. Every module here is loaded into the catalogue."""
