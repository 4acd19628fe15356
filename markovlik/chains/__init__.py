"""ML, PL and QL for a first-order chain, from counts; and the chain that was fitted."""
