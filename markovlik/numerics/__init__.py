"""The stationary law, the forward recursion, and linear algebra on stacks of matrices."""
