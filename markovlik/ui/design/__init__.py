"""The page /composite: a method built from pieces, and what it costs and buys."""
