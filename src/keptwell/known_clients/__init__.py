"""What is known of each client. Hooks and capture need it, so it stands apart from `clients`."""
