"""Hidden states: classes of records, regimes along a sequence, and the forward recursion."""
