"""The team engine: PostgreSQL with pgvector."""
