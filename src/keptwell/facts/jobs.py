"""The jobs that follow from a write."""

from keptwell.facts import settle, vectors

HANDLERS = {"embed": vectors.embed_missing, "settle": settle.settle_by_model}
