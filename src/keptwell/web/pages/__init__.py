"""One module for each part of the dashboard. A page takes a `Visit` and returns a response."""
