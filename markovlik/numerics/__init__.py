"""The stationary law, the forward recursion, and linear algebra on stacks of matrices."""

import numpy as np

# glibc gives freed memory back to the system until it has seen a large block freed: mallopt(3) has
# the rule. Work in chunks would then fetch each chunk's pages anew, which can double its time.
np.empty(16_000_000, np.uint8)
