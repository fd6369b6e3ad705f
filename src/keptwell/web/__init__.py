"""The dashboard: pages to see, trust and correct the memory."""
