"""What Keptwell does when a coding client fires a hook."""
