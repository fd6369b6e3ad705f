"""All SQL. Modules here are portable between the engines; `sqlite/` and `postgres/` hold what is not."""
