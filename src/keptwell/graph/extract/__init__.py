"""Entities and relations from plain sentences, by rules. Pure: no store and no model."""
