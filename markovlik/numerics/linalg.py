"""Linear algebra on stacks of matrices, where one bad matrix must not spoil the stack."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack

from markovlik.common import Array

SMALL = 8
"""Up to this size, elimination across a whole stack at once beats a LAPACK call per matrix."""


def chunks(count: int, size_each: int, budget: int = 1 << 17) -> Iterator[slice]:
    """Slices of `range(count)` that hold about `budget` numbers each."""
    step = max(1, budget // max(1, size_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def packed(stack: Array) -> Array:
    """A long stack of small matrices, laid out in memory with the stack's axis innermost.

    NumPy keeps that layout through arithmetic, so every loop then runs along the whole stack.
    """
    if stack.ndim < 3 or len(stack) < 100 or stack.shape[-1] > 5:
        return stack
    return rolled(np.ascontiguousarray(rolled(stack, 1)), -1)


def product(a: Array, b: Array) -> Array:
    """a @ b, keeping the layout of `packed` stacks."""
    if a.ndim > 2 and len(a) > 1 and a.strides[0] == a.itemsize:
        return np.einsum("...ij,...jk->...ik", a, b)
    return a @ b


def spread_nan(values: Array, source: Array) -> Array:
    """`values`, with NaN wherever `source` is not finite. The two are broadcast together.

    >>> spread_nan(np.array([1.0, 2.0]), np.array([np.nan, 5.0])).tolist()
    [nan, 2.0]
    """
    return values + np.where(np.isfinite(source), 0.0, np.nan)


def divide(a: Array | float, b: Array) -> Array:
    """a / b for b ≥ 0, with 0 where b is 0: cells of probability 0 drop out of every sum."""
    return a / np.where(b > 0, b, np.inf)


def row_shares(counts: Array) -> Array:
    """Each row over its sum; an empty row stays 0."""
    return divide(counts, counts.sum(axis=-1, keepdims=True))


def diagonal(a: Array) -> Array:
    return np.diagonal(a, axis1=-2, axis2=-1)


def outer(a: Array, b: Array) -> Array:
    return a[..., :, None] * b[..., None, :]


def apply(a: Array, x: Array) -> Array:
    """The matrices `a` times the vectors `x`."""
    return np.einsum("...ij,...j->...i", a, x)


def symmetric(a: Array) -> Array:
    """a + aᵀ."""
    return a + a.mT


def complex_step(function: Callable[[Array], Array], theta: Array) -> Array:
    """The derivative of `function`, with the axis of parameters where theta's was."""
    return function(theta[..., None, :] + 1e-30j * np.eye(theta.shape[-1])).imag / 1e-30


def inverse(a: Array) -> Array:
    """Invert matrices whose leading minors are positive, such as I − P + 1π."""
    if a.shape[-1] <= SMALL:
        return _eliminate(a)[0]
    return np.linalg.inv(a)


def positive_inverse(a: Array, floor: Array | float = 0.0) -> Array:
    """Invert symmetric matrices. The result is NaN where one is not positive definite.

    `floor`, of shape (..., d), is the size under which a parameter's pivot is rounding error.
    """
    if a.shape[-1] <= SMALL and a[..., 0, 0].size > SMALL:
        result, pivots = _eliminate(a)
    else:
        result, pivots = np.zeros(a.shape), np.zeros(a.shape[:-1])
        for index in np.ndindex(a.shape[:-2]):
            factor, failed = lapack.dpotrf(a[index])
            if not failed:
                pivots[index], result[index] = factor.diagonal() ** 2, lapack.dpotri(factor)[0]
        result = np.where(result == 0, result.mT, result)  # LAPACK fills one triangle
    result[~(pivots > floor).all(axis=-1)] = np.nan
    return result


def _eliminate(a: Array) -> tuple[Array, Array]:
    """Gauss–Jordan elimination without row exchanges: the inverses and the pivots."""
    work = rolled(a, -2).copy()
    pivots = np.empty(work.shape[1:], work.dtype)
    with np.errstate(all="ignore"):
        for i in range(len(work)):
            pivots[i] = work[i, i]
            column = work[:, i].copy()
            work[:, i], work[i, i], column[i] = 0, 1, 0
            work[i] /= pivots[i]
            work -= column[:, None] * work[i]
    result = np.empty_like(a)
    result[...] = rolled(work, 2)
    return result, rolled(pivots, 1)


def rolled(a: Array, first: int) -> Array:
    """The axes in their cyclic order from `first`, in a tenth of the time of `np.moveaxis`."""
    axes = list(range(a.ndim))
    return a.transpose(axes[first:] + axes[:first])
