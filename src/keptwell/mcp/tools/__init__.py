"""The tools. `catalogue` lists these modules."""
