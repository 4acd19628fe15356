"""Why one chain does not describe the data: a search over causes that add up."""
