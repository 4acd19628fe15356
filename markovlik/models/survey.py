"""Surveying a model that nobody has studied: a valid θ, and whether P determines θ.

θ is locally determined where ∂P/∂θ has full rank, and an analytic map that has full rank
somewhere has it almost everywhere. A second, distant θ with the same P is looked for by
Gauss–Newton steps from many starts, which finds the usual symmetries but proves nothing.
"""

from collections.abc import Callable, Sequence

import numpy as np

from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.models.base import SLACK, BaseModel
from markovlik.numerics.linalg import complex_step
from markovlik.text import joined

Entries = Callable[[Array], Array]
"""θ of shape (..., d) to some chances, such as the entries of P that vary: (..., m)."""


def written(names: Sequence[str], theta: Array) -> str:
    """A θ for a message."""
    parts = [f"{name} = {value:.4g}" for name, value in zip(names, theta, strict=True)]
    return ", ".join(parts if len(parts) <= 8 else [*parts[:8], "…"])


def scatter(bounds: Array, k: int) -> Array:
    """Fixed points in the box. The first is round, low and free of symmetry.

    Half crowd toward 0, since small probabilities are what leaves a row something over.
    """
    low, high = bounds.T
    count = int(np.clip(2**20 // k**2, 64, 512))
    share = np.random.default_rng(0).uniform(0.01, 0.99, (count, len(low)))
    share[0] = 0.1 + 0.3 * ((0.65 + 0.618 * np.arange(len(low))) % 1)
    points = low + (high - low) * share
    origin, shrink = np.clip(0, low, high), np.geomspace(1, 1e-3, count // 2)[:, None]
    points[1::2] = origin + (points[1::2] - origin) * shrink
    points[0] = _rounded(points[0], bounds, 2)
    return points


def inner_point(entries: Entries, points: Array, bounds: Array) -> Array:
    """A round θ well inside the valid region, or else the least invalid one that was found.

    It lies on the way from the first of `points` to the one farthest from every constraint.
    That centre would not do, as it is often a point of symmetry where information vanishes.
    """
    low, high = bounds.T

    def margins(theta: Array) -> Array:
        share = (theta - low) / (high - low)
        return np.concatenate([entries(theta), share, 1 - share], axis=-1)

    def margin(theta: Array) -> Array:
        return np.nan_to_num(margins(theta).min(axis=-1), nan=-np.inf)

    centre = points[margin(points).argmax()]
    if not margin(centre) > 1e-3:
        centre = max(centre, _maximin(margins, centre, bounds), key=lambda t: float(margin(t)))
    way = np.linspace(points[0], centre, 21)
    options = np.vstack([*(_rounded(way, bounds, digits) for digits in (2, 3, 4)), way])
    good = margin(options) >= 0.25 * margin(centre)
    return options[good.argmax()] if margin(centre) > 0 else centre


def check_room(model: BaseModel, moving: Array) -> None:
    """Refuse a model unless its example and the points just around it are chains."""
    P = np.where(moving, model.values(model.example), 1)
    a, b = (int(i) for i in np.unravel_index(np.argmin(P), P.shape))
    where = written(model.parameters, model.example)
    if not P[a, b] > SLACK:
        raise ModelError(
            "No values were found within the ranges that make every varying cell positive. At "
            f"best ({where}), {model.cell(a, b)} is {P[a, b]:.3g}. Check its row and the ranges."
        )
    if not (model.values(model.probes)[:, moving] > 0).all() or (model.moving != moving).any():
        raise ModelError(
            "The ranges are far wider than the part in which the matrix is a chain that changes "
            f"with its parameters. Narrow them around {where}."
        )


def check_identified(model: BaseModel, seen: Entries, noun: str, *, linear: bool = False) -> None:
    """Refuse a model in which different θ give the same `seen` chances, which `noun` names."""
    names = np.array(model.parameters)[tangled(model, seen, linear=linear)]
    if len(names) == 1:
        raise ModelError(f"{names[0]} cancels out: the {noun} does not change with it.")
    if len(names):
        raise ModelError(
            f"{joined(names)} cannot be told apart: they can change together and leave the "
            f"{noun} as it is. Replace one by a number, or their combination by one name."
        )
    if not linear and (other := twin(model, seen)) is not None:
        raise ModelError(
            f"({written(model.parameters, model.candidates[-1])}) and "
            f"({written(model.parameters, other)}) give the same {noun}, so no data can tell them "
            "apart. Narrow a range until it holds only one of each such pair."
        )


def tangled(model: BaseModel, seen: Entries, *, linear: bool = False) -> Array:
    """Which parameters can change, alone or together, and leave the `seen` chances as they are."""
    width, found = np.ptp(model.bounds, axis=1), np.ones(len(model.parameters), bool)
    for theta in [model.probes[0], *model.candidates[1 : 1 if linear else 4]]:
        slopes = np.nan_to_num(complex_step(seen, theta)) * width[:, None]
        size = np.linalg.norm(slopes, axis=1)
        slopes = slopes / np.where(size > 1e-13, size, np.inf)[:, None]
        values, vectors = np.linalg.eigh(slopes @ slopes.T)
        found &= np.linalg.norm(vectors[:, values < 1e-12], axis=1) > 1e-6
    return found


def twin(model: BaseModel, seen: Entries) -> Array | None:
    """Another valid θ with the same `seen` chances as the last candidate, if one is found."""
    low, high = model.bounds.T
    point = model.candidates[-1]
    target = seen(point)
    theta = model.candidates[: min(24, 2**17 // (len(low) * max(model.moving.size, len(target))))]

    def misfit(theta: Array) -> Array:
        return seen(theta) / target - 1

    with np.errstate(all="ignore"):
        for _ in range(15):
            slopes = np.nan_to_num(complex_step(misfit, theta), posinf=0, neginf=0)
            step = (misfit(theta)[:, None] @ np.linalg.pinv(slopes))[:, 0]
            theta = np.clip(theta - step, (theta + low) / 2, (theta + high) / 2)
        same = (np.abs(misfit(theta)) < 1e-11).all(axis=-1) & model.valid(theta)
        # Halfway between twins P differs, which it does not where a formula has levelled off.
        same &= ~(np.abs(misfit((theta + point) / 2)) < 1e-6).all(axis=-1)
    return theta[same][0] if same.any() else None


def _maximin(margins: Entries, start: Array, bounds: Array) -> Array:
    """Raise the least of the margins, by maximising t under the constraints margins ≥ t."""
    from scipy.optimize import minimize

    width = np.ptp(bounds, axis=1)
    # Cells that share a formula are one constraint.
    first, distinct = np.unique(margins(start), return_index=True)

    def slack(x: Array) -> Array:
        return margins(start + width * x[..., :-1])[..., distinct] - x[..., -1:]

    constraint = {"type": "ineq", "fun": slack, "jac": lambda x: complex_step(slack, x).T.copy()}
    up = np.eye(len(start) + 1)[-1]
    with np.errstate(all="ignore"):
        best = minimize(
            lambda x: -x[-1],
            up * first[0],
            jac=lambda x: -up,
            bounds=[*((bounds - start[:, None]) / width[:, None]), (None, None)],
            constraints=constraint,
            method="SLSQP",
            options={"maxiter": 40, "ftol": 1e-9},
        )
    return start + width * best.x[:-1]


def _rounded(theta: Array, bounds: Array, digits: int) -> Array:
    scale = 10.0 ** (digits - np.floor(np.log10(2 * np.ptp(bounds, axis=1))))
    return np.round(theta * scale) / scale + 0.0
