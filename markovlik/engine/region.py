"""A model's valid region as constraints c(θ) ≥ 0: its distinct moving entries, and its bounds."""

from weakref import WeakKeyDictionary

import numpy as np

from markovlik.common import Array
from markovlik.linalg import apply
from markovlik.models import Model

_DISTINCT: WeakKeyDictionary[Model, tuple[Array, Array]] = WeakKeyDictionary()


class Region:
    def __init__(self, model: Model) -> None:
        self.model, (self.low, self.high) = model, model.bounds.T
        if model not in _DISTINCT:
            self.cells, self.sides = np.flatnonzero(model.moving), np.arange(2 * len(self.low))
            _, first = np.unique(self.slack(model.probes).round(13), axis=1, return_index=True)
            count = len(self.cells)
            _DISTINCT[model] = self.cells[first[first < count]], first[first >= count] - count
        self.cells, self.sides = _DISTINCT[model]

    def slack(self, theta: Array) -> Array:
        """c(θ), of shape (samples, constraints)."""
        entries = self.model.values(theta).reshape(len(theta), -1)[:, self.cells]
        return np.hstack([entries, np.hstack([theta - self.low, self.high - theta])[:, self.sides]])

    def normals(self, theta: Array) -> Array:
        """∂c/∂θ, of shape (samples, d, constraints); for a linear model, one for all samples."""
        theta = theta[:1] if self.model.linear else theta
        eye = np.eye(theta.shape[-1])
        entries = self.model.derivative(theta).reshape(*theta.shape, -1)[..., self.cells]
        sides = np.hstack([eye, -eye])[:, self.sides]
        return np.concatenate(
            [entries, np.broadcast_to(sides, (len(theta), *sides.shape))], axis=-1
        )

    def on_entries(self, multipliers: Array) -> Array:
        """The constraints' multipliers, laid out like P."""
        k = len(self.model.states)
        table = np.zeros((len(multipliers), k * k))
        table[:, self.cells] = multipliers[:, : len(self.cells)]
        return table.reshape(-1, k, k)

    def inward(self, theta: Array, share: Array | float) -> Array:
        """θ moved a share of the way to the example, or further where that is not inside."""
        for _ in range(12):
            moved = theta + share * (self.model.example - theta)
            inside = (self.slack(moved) > 0).all(axis=-1, keepdims=True)
            if inside.all():
                break
            share = np.where(inside, share, np.minimum(1, 10 * share))
        return moved

    def settle(self, theta: Array, active: Array) -> Array:
        """The nearest θ at which the active constraints hold exactly."""
        for _ in range(1 if self.model.linear else 3):
            normals = self.normals(theta) * active[:, None, :]
            gram = np.linalg.pinv(normals @ normals.mT, rtol=1e-10, hermitian=True)
            theta = theta - apply(gram, apply(normals, self.slack(theta)))
        close = 1e-14 * (self.high - self.low)
        return np.select(
            [theta < self.low + close, theta > self.high - close], [self.low, self.high], theta
        )

    def tangent(self, theta: Array, active: Array) -> Array:
        """The projection on the directions that keep the active constraints at 0."""
        free = np.tile(np.eye(theta.shape[-1]), (len(theta), 1, 1))
        edge = active.any(axis=-1)
        if edge.any():
            normals = self.normals(theta[edge]) * active[edge, None, :]
            values, vectors = np.linalg.eigh(normals @ normals.mT)
            along = (vectors * (values < 1e-10 * values[:, -1:])[:, None, :]) @ vectors.mT
            free[edge] = np.where(np.abs(along) > 1e-12, along, 0)
        return free
