"""Files, URLs and code: ingest, refresh, notes and ask."""
