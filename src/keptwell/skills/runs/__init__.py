"""Real runs: their inputs, their pauses and what they leave in the store."""
