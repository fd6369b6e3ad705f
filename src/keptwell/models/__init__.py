"""The embedder, the reranker and the language models. Start at `shelf.Models`."""
