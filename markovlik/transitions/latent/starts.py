"""Points from which to climb a likelihood with hidden states."""

import numpy as np

from markovlik.common import Array
from markovlik.transitions.latent.likelihood import Latent


def alike(model: Latent, tries: int) -> Array:
    """Points at which all the hidden states are those of the fit with one."""
    points = np.ones((tries, model.count, model.law.shape[1] + model.n_effects))
    points[..., model.seen] = model.pooled.cells
    points[..., model.ratios] = np.exp(model.pooled.effects)
    return model.normalised(points)


def random_starts(model: Latent, tries: int, rng: np.random.Generator) -> Array:
    """From far apart to much alike, and from regimes that take turns to those that last."""
    if not model.switching:
        return perturbed(model, alike(model, tries), np.geomspace(2, 50, tries), rng)
    longest = np.diff(model.emissions.frame.data.starts, append=len(model.emissions.timeline.moves))
    odds = np.geomspace(0.03, np.clip(min(model.size, longest.max()) / 10, 30, 1000), tries)
    points = perturbed(model, alike(model, tries), 2 + odds ** rng.random(tries), rng)
    return staying(model, points, odds, rng)


def perturbed(model: Latent, points: Array, weight: Array, rng: np.random.Generator) -> Array:
    """Each point's laws of what is seen, as if estimated from `weight` draws."""
    moved = model.normalised(points)
    moved[..., model.seen] = rng.gamma(0.5 + weight[:, None, None] * moved[..., model.seen])
    return model.normalised(moved)


def staying(model: Latent, points: Array, odds: Array, rng: np.random.Generator) -> Array:
    """The points with these odds of staying, and random switches, which often make a cycle."""
    K = model.count
    switches, stay = 0.01 + rng.dirichlet([0.3] * (K - 1), (len(points), K)), np.eye(K, dtype=bool)
    points[..., 1 : 1 + K][:, ~stay] = switches.reshape(len(points), -1)
    points[..., 1 : 1 + K][:, stay] = odds[:, None]
    return model.normalised(points)


def variants(model: Latent, counts: Array, rng: np.random.Generator) -> Array:
    """Points in which the hidden states have traded about two laws, or two symbols."""
    emissions = model.emissions
    unit = emissions.context if len(emissions.histories) > 1 else np.arange(len(emissions.context))
    shape = len(counts), model.count, unit[-1] + 1
    traded = rng.random((shape[0], 1, shape[2])) < min(0.4, 2 / shape[2])
    owners = np.where(traded, rng.random(shape).argsort(axis=1), np.indices(shape)[1])
    counts = counts.copy()
    counts[..., model.seen] = np.take_along_axis(counts[..., model.seen], owners[..., unit], 1)
    return perturbed(model, model.normalised(counts, 1), np.geomspace(20, 2000, len(counts)), rng)


def splits(model: Latent, point: Array, rng: np.random.Generator) -> Array:
    """Each way to part one hidden state of a point with one fewer into two that are much alike."""
    states = np.arange(len(point))
    twins = np.stack([model.relabelled(point, np.append(states, j)) for j in states])
    twins = model.normalised(twins, 1 / model.terms)
    twins[:, -1] = perturbed(model, twins, np.full(len(twins), 200), rng)[:, -1]
    return model.normalised(twins)
