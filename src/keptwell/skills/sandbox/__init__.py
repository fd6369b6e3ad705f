"""Run a procedure's code in isolation, for a real run or for an example."""
