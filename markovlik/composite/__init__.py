"""A composite likelihood: its pieces, its objective, and its J and K."""
