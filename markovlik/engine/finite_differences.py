"""An objective, and quantities of interest, that are known only as Python functions.

Differences are taken along a basis whose columns are at most about one standard error long, so the
scales and correlations of the parameters do not matter. A function is NaN outside its range.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from markovlik.common import Array
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Single
from markovlik.engine.region import Region
from markovlik.engine.search import best_of

Function = Callable[[Array], float]


def step_for(height: float) -> float:
    """The step, in standard errors, that balances rounding against the neglected terms."""
    return min(2e-4 * (100 + abs(height)) ** 0.25, 0.1)


def axes(f: Function, x: Array, basis: Array, h: float) -> tuple[float, Array, Array]:
    """The value, and the first and second derivatives along each column of `basis`."""
    centre = f(x)
    up, down = (np.array([f(x + step) for step in side * basis.T]) for side in (h, -h))
    return centre, (up - down) / (2 * h), (up + down - 2 * centre) / h**2


def derivatives(f: Function, x: Array, basis: Array, h: float) -> tuple[float, Array, Array]:
    """The value, gradient and Hessian at x."""
    centre, gradient, bends = axes(f, x, basis, h)
    hessian, back = np.diag(bends), np.linalg.inv(basis)
    for a, b in combinations(range(len(bends)), 2):
        step = h * (basis[:, a] + basis[:, b])
        both = (f(x + step) + f(x - step) - 2 * centre) / h**2
        hessian[a, b] = hessian[b, a] = (both - bends[a] - bends[b]) / 2
    return centre, gradient @ back, back.T @ hessian @ back


class Differenced(Single):
    """`f` in coordinates whose unit is about a standard error."""

    terms, precision = 1, 1e-5

    def __init__(self, f: Function, size: int) -> None:
        self.f, self.region = f, Region(-np.inf, np.inf, np.zeros(size))
        self.h, self._local = step_for(f(self.region.centre)), lru_cache(64)(self._suited)

    def height(self, theta: Array) -> float:
        return self.f(theta)

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        return self._local(theta.tobytes())[1]

    def reach(self, theta: Array, step: Array) -> Array:
        """As far as the parabola holds. A longer step could leap a pole, to meaningless values."""

        def share(x: Array, step: Array) -> float:
            height, gradient, hessian = self.evaluate(x)
            for t in 0.5 ** np.arange(40):
                rise, bend = t * step @ gradient, t**2 * step @ hessian @ step / 2
                if abs(self.f(x + t * step) - height - rise - bend) < 0.05 + 0.3 * abs(bend):
                    break
            return float(t)

        return np.array(list(map(share, theta, step)))

    def basis(self, theta: Array) -> Array:
        return self._local(theta.tobytes())[0]

    def interest(self, g: Function) -> Interest:
        def each(theta: Array, order: int) -> Array:
            return np.array([derivatives(g, x, self.basis(x), self.h)[order] for x in theta])

        def values(theta: Array) -> Array:
            return np.array([[g(x)] for x in theta])

        return _Given(
            values, lambda theta, _: each(theta, 2), slopes=lambda x: each(x, 1)[..., None]
        )

    def _suited(self, key: bytes) -> tuple[Array, tuple[float, Array, Array]]:
        """Shorten the steps until they stay in range and within the curvature's scale."""
        x = np.frombuffer(key)
        basis = np.eye(len(x))
        for _ in range(20):
            found = derivatives(self.f, x, basis, self.h)
            if not np.isfinite(found[2]).all():
                basis = basis / 10
                continue
            bends, turn = np.linalg.eigh(basis.T @ found[2] @ basis)
            if np.abs(bends).max() < 4:
                break
            basis = basis @ turn / np.sqrt(np.maximum(np.abs(bends), 1))
        return basis, found


@dataclass(frozen=True, eq=False, kw_only=True)
class _Given(Interest):
    slopes: Callable[[Array], Array]

    def gradients(self, theta: Array) -> Array:
        return self.slopes(theta)


def standardise(f: Function, x: Array) -> tuple[Array, Array | None]:
    """A local maximum, and a basis in which the Hessian there is minus the identity.

    Each climb finds the scales for the next. The basis is None unless the point is a regular
    maximum, inside the range and with a parabola around it in every direction.
    """
    basis = np.diag(np.where(x == 0, 1.0, np.abs(x)))
    for _ in range(12):
        objective = Differenced(lambda z, x=x, basis=basis: f(x + basis @ z), len(x))  # type: ignore[misc]
        z = best_of(objective, np.zeros_like(x)).theta[0]
        x, (_, gradient, hessian) = x + basis @ z, objective.evaluate(z)
        if not np.isfinite(hessian).all():
            break
        bends, turn = np.linalg.eigh(-hessian)
        basis = basis @ turn / np.sqrt(np.maximum(np.abs(bends), 1e-2))
        if np.abs(bends - 1).max() < 1e-2 and np.linalg.norm(gradient) < objective.h:
            wide = axes(f, x, basis, 50 * step_for(0))[2]
            return x, basis if (np.abs(wide + 1) < 0.5).all() else None
    return x, None
