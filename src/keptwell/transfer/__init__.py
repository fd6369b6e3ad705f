"""Moving data in and out: export, import, backup, reindex, purge and sync."""
