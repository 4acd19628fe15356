"""Random designs, and what they give when every word is listed."""

import itertools

import numpy as np

from markovlik.composite.pieces import conditional


def random_design(rng, width=4, negative=False):
    """Adjacent pairs in some form, so that it identifies a chain, and up to three more pieces."""
    method = (
        rng.uniform(0.2, 1)
        * [conditional(1, given=0), conditional(0, 1, given=())][rng.integers(2)]
    )
    for _ in range(rng.integers(1, 4)):
        sites = rng.permutation(width)[: rng.integers(1, min(width, 4) + 1)]
        cut = rng.integers(1, len(sites) + 1)
        weight = rng.uniform(-0.03 if negative else 0.1, 2)
        method += weight * conditional(sites[:cut], given=sites[cut:])
    return method


def all_words(k, width):
    return np.array(list(itertools.product(range(k), repeat=width)))


def word_law(P, width):
    """The chances of all words, as an array with an axis for each site."""
    law = np.linalg.solve((np.eye(len(P)) - P + 1).T, np.ones(len(P)))
    for _ in range(width - 1):
        law = law[..., None] * P
    return law


def piece_logs(P, piece):
    """The piece's log-probability in every word of its width, by summing out the other sites."""
    law, every = word_law(P, piece.width), set(range(piece.width))
    above = law.sum(axis=tuple(every - set(piece.sites)), keepdims=True)
    below = law.sum(axis=tuple(every - set(piece.given)), keepdims=True)
    ratio = np.where(above.real > 0, above, 1) / np.where(below.real > 0, below, 1)
    return np.broadcast_to(np.log(ratio), law.shape)


def total(model, theta, method, runs, everywhere=True):
    """The objective of each of some equally long runs, or of just their first windows."""
    P, value = model.values(theta), np.zeros(len(runs))
    for piece, weight in method.terms:
        logs = piece_logs(P, piece)
        for at in range(runs.shape[1] - piece.width + 1 if everywhere else 1):
            value = value + weight * logs[*runs[:, at : at + piece.width].T]
    return value


def scores(model, theta, method, runs, everywhere=True):
    steps = 1e-30j * np.eye(len(theta))
    return np.array([total(model, theta + h, method, runs, everywhere).imag for h in steps]) / 1e-30


def sensitivity(model, theta, method, runs, chances, everywhere=True):
    def mean(point):
        return scores(model, point, method, runs, everywhere) @ chances

    return np.array([mean(theta - h) - mean(theta + h) for h in 1e-6 * np.eye(len(theta))]) / 2e-6


def sandwich(model, theta, method, truth):
    """The mean score and J⁻¹KJ⁻¹ under a true chain of any order, lifted to words."""
    k, order = len(truth), truth.ndim - 1
    words = all_words(k, max(method.width, order + 1))
    number, Q = np.arange(len(words))[:, None], np.zeros((len(words), len(words)))
    Q[number, number * k % len(Q) + np.arange(k)] = truth[*words[:, -order:].T]
    law = np.linalg.solve((np.eye(len(Q)) - Q + 1).T, np.ones(len(Q)))
    f = scores(model, theta, method, words, everywhere=False)
    ahead = (f * law) @ np.linalg.solve(np.eye(len(Q)) - Q + law, f.T)
    bread = np.linalg.inv(sensitivity(model, theta, method, words, law, everywhere=False))
    return f @ law, bread @ (ahead + ahead.T - (f * law) @ f.T) @ bread
