"""What the forms do. Each action calls the Python API, and says how to undo what it did."""
