"""The jobs that follow from a write."""

from keptwell.facts import vectors

HANDLERS = {"embed": vectors.embed_missing}
