"""The jobs that follow from a write."""

from keptwell.facts import review, vectors

HANDLERS = {
    "compare": review.compare_arrivals,
    "embed": vectors.embed_missing,
    "fetch": vectors.fetch_pair_model,
    "settle": review.settle_by_model,
}
