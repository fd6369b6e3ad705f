"""Find secrets: by their own shape, and by the words that label them."""
