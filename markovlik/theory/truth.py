"""The chain that really makes the data, of any order r, checked against a model.

It is kept as a first-order chain Q on the words of r symbols that recur. The long-run variance of
a score f, summed over all windows, is E D Dᵀ with the martingale difference

    D = f − E f + h(next context) − h(context),    h − Qh = E[f − E f | context],

where a window is its context and one more symbol. h comes from Q's fundamental matrix.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.composite.by_lag import Pattern, patterns, word_scores
from markovlik.composite.long_run import innovations, long_run_variance
from markovlik.composite.pieces import Method
from markovlik.composite.scores import Scores
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_TRUTH_HISTORIES, MAX_TRUTH_STATES, MAX_WINDOW_SCORES
from markovlik.models import Model
from markovlik.numerics import chain
from markovlik.numerics.linalg import row_shares
from markovlik.text import listed

ROUNDING = 1e-6
"""How far from 1 a row may sum."""
_FEW_WORDS = 64
"""Up to so many, powers of the matrix show that it is irreducible sooner than a search does."""


class Truth:
    """A true chain that has one equilibrium, visits every state and makes no forbidden move.

    Parameters
    ----------
    model : Model
    P : array of shape (k,) * (r + 1), or a DataFrame labelled with the model's states
        `P[a, b, c]` is the probability of c after a and b. Rows for words that the model
        forbids are not read.

    Attributes
    ----------
    words : the recurring words, as numbers in base k.
    Q, law : the chain on those words, and its stationary law.

    >>> from markovlik.models import two_state
    >>> Truth(two_state(), [[0.9, 0.1], [0.3, 0.7]]).shares(1).round(2).tolist()
    [0.75, 0.25]
    """

    def __init__(self, model: Model, P: ArrayLike) -> None:
        self.model, self.k = model, len(model.states)
        P = as_array(model, P)
        self.order, self.rows = P.ndim - 1, P.reshape(-1, self.k)
        allowed = np.ones(self.k, bool)
        for _ in range(self.order - 1):
            allowed = allowed[..., None] & model.possible
        words = np.flatnonzero(allowed)
        if len(words) > MAX_TRUTH_HISTORIES:
            raise LimitError(
                f"A true chain may depend on {MAX_TRUTH_HISTORIES:,} different pasts, but this one "
                f"of order {self.order} has {len(words):,}. Lower its order or the number of "
                "states."
            )
        self._check_rows(words)
        self.rows[words] = np.maximum(self.rows[words], 0)
        self.rows[words] /= self.rows[words].sum(axis=1, keepdims=True)
        source, symbol = np.nonzero(self.rows[words])
        target = words.searchsorted((words[source] * self.k + symbol) % len(self.rows))
        Q = np.zeros((len(words), len(words)))
        Q[source, target] = self.rows[words[source], symbol]
        keep = self._recurring(words, Q)
        self.words, self.Q = words[keep], Q[np.ix_(keep, keep)]
        self.law = chain.stationary(self.Q)

    def words_at(self, sites: Sequence[int]) -> Array:
        """The stationary law of the symbols at some rising sites, flattened."""
        shows = np.eye(self.k)[self.words % self.k]
        joint = self.law[None]  # of the symbols so far, and the word at the latest site
        for site, following in pairwise(sites):
            joint = (joint[:, None] * shows.T).reshape(-1, len(self.Q))
            for _ in range(following - site):
                joint = joint @ self.Q
        return (joint @ shows).ravel()

    def score_variance(self, s: Scores, method: Method) -> Array:
        """K under this truth, for the scores of one chain, with the largest weight taken as 1.

        It works on the list of whole windows, or on pairs of words, whichever are fewer.
        """
        width, windows = method.in_chain.width, self.count_windows(method.in_chain.width)
        by_lag = len(self.Q) ** 2 * width
        if (d := s.dP.shape[1]) * min(windows, by_lag) > MAX_WINDOW_SCORES:
            raise LimitError(
                f"{d:,} parameters times {min(windows, by_lag):,.0f} windows or pairs of pasts is "
                f"over the limit of {MAX_WINDOW_SCORES:,} for a least-false value. Merge states, "
                "or lower the method's lags or the truth's order."
            )
        if by_lag < windows:
            return self._variance_by_lag(s, method)
        symbols = Pattern.whole(width).symbols(self.scored(width), self.k)
        parts = [word_scores(s, symbols, x) for x in patterns(method, self.k).values() if x]
        return self.long_run_variance(np.add.reduce(parts)[0].T, width)

    def _variance_by_lag(self, s: Scores, method: Method) -> Array:
        last, powers = self.words % self.k, [np.eye(len(self.Q)), self.Q]
        while len(powers) <= max(method.lags, default=1):
            powers.append(powers[-1] @ self.Q)
        expected, terms = np.zeros((s.dP.shape[1], len(last))), {}
        for lag, c in method.lags.items():
            if lag == 0:
                expected += c / method.scale * s.v[0][:, last]
                continue
            score = c / method.scale * s.w(lag)[0][:, last[:, None], last]
            mean = (score * powers[lag]).sum(axis=-1)
            expected, terms[lag] = expected + mean, score - mean[..., None]
        centred = expected - (expected @ self.law)[:, None]
        terms[1] = terms.get(1, 0.0) + innovations(self.Q, self._fundamental, centred)
        return long_run_variance(powers.__getitem__, self.law, terms)

    def count_windows(self, width: int) -> float:
        """The number of windows that `scored` lists; infinite if they cannot be numbered."""
        paths = np.ones(len(self.Q))
        for _ in range(max(width - self.order, 1)):
            paths = (self.Q > 0) @ paths
        return paths.sum() if self.k**width <= np.iinfo(int).max else np.inf

    def windows(self, width: int) -> tuple[Array, Array]:
        """The possible windows of at least r symbols, numbered in order, and their chances."""
        numbers, chances = self.words, self.law
        for _ in range(width - self.order):
            rows = self.rows[numbers % len(self.rows)]
            at, symbol = np.nonzero(rows)
            numbers, chances = numbers[at] * self.k + symbol, chances[at] * rows[at, symbol]
        return numbers, chances

    def shares(self, width: int) -> Array:
        """The stationary law of `width` neighbours, of shape (k,) * width."""
        numbers, chances = self.windows(width)
        cells = self.k**width
        return np.bincount(numbers % cells, chances, cells).reshape((self.k,) * width)

    @property
    def one_step(self) -> Array:
        """P(b | a) in equilibrium. A row is 0 where the state is too rare for a float."""
        pairs = self.shares(2)
        return self.rows if self.order == 1 else row_shares(pairs)

    def scored(self, width: int) -> Array:
        """The windows of `width` symbols whose scores `long_run_variance` takes, with repeats."""
        return self.windows(max(width, self.order + 1))[0] % self.k**width

    def long_run_variance(self, scores: Array, width: int) -> Array:
        """lim Var(Σ f)/n, from scores f of shape (`scored(width)`, d)."""
        span = max(width, self.order + 1)
        (numbers, chances), contexts = self.windows(span), self.windows(span - 1)[0]
        before = contexts.searchsorted(numbers // self.k)
        after = contexts.searchsorted(numbers % self.k ** (span - 1))
        word = self.words.searchsorted(contexts % len(self.rows))
        step = self.rows[self.words[word[before]], numbers % self.k]
        starts = before.searchsorted(np.arange(len(contexts)))

        def expect(values: Array) -> Array:
            """Their mean over each context's windows, which lie together."""
            return np.add.reduceat(step[:, None] * values, starts)

        centred = scores - chances @ scores
        h, g = np.zeros((len(contexts), scores.shape[1])), expect(centred)
        for _ in range(span - 1 - self.order):  # until a context matters only by its last word
            h, g = h + g, expect(g[after])
        ahead = np.empty((len(self.words), scores.shape[1]))
        ahead[word] = g
        h += (self._fundamental @ ahead)[word]
        D = centred + h[after] - h[before]
        return (D * chances[:, None]).T @ D

    @cached_property
    def _fundamental(self) -> Array:
        return chain.fundamental(self.Q, self.law)

    def _spell(self, word: int) -> str:
        return ", ".join(
            self.model.states[a] for a in np.unravel_index(word, (self.k,) * self.order)
        )

    def _check_rows(self, words: Array) -> None:
        rows, model = self.rows[words], self.model
        if len(invalid := np.argwhere(~((rows > -1e-12) & (rows < 1 + ROUNDING)))):
            at, c = invalid[0]
            raise ModelError(
                f"In the true chain, P({self._spell(words[at])} → {model.states[c]}) is "
                f"{'missing' if np.isnan(rows[at, c]) else format(rows[at, c], '.4g')}, but "
                "must be a number from 0 to 1."
            )
        if len(wrong_sums := np.flatnonzero(np.abs(rows.sum(axis=1) - 1) > ROUNDING)):
            at = wrong_sums[0]
            raise ModelError(
                f"In the true chain, the probabilities after {self._spell(words[at])} add up to "
                f"{rows[at].sum():.7g}. Make each row add up to 1."
            )
        if len(forbidden := np.argwhere((rows > 0) & ~model.possible[words % self.k])):
            at, c = forbidden[0]
            raise ModelError(
                f"The true chain moves from {model.states[words[at] % self.k]} to "
                f"{model.states[c]}, which the {model.name} model forbids, so no θ could explain "
                "its data. Give that move probability 0, or choose a model that allows it."
            )

    def _recurring(self, words: Array, Q: Array) -> Array:
        if len(Q) <= _FEW_WORDS and chain.reachable(Q).all() and len({*words % self.k}) == self.k:
            return np.arange(len(Q))
        closed = [members for members, shut in zip(*chain.classes(Q), strict=True) if shut]
        if len(closed) > 1:
            one, other = (self._spell(words[members[0]]) for members in closed[:2])
            reason = f"it can get neither from {one} to {other} nor back"
        elif len(lost := np.setdiff1d(np.arange(self.k), words[closed[0]] % self.k)):
            reason = f"it leaves {listed([self.model.states[a] for a in lost])} for good"
        else:
            return closed[0]
        raise ModelError(
            f"The true chain is reducible: {reason}, so a long run does not show all of it. "
            "Choose probabilities by which every state can be reached from every other."
        )


def as_array(model: Model, P: Any) -> Array:
    """A copy of P as floats, of a shape that suits the model. A DataFrame goes by its labels."""
    k, states = len(model.states), model.states
    if k > MAX_TRUTH_STATES:
        raise LimitError(f"A true chain can have {MAX_TRUTH_STATES} states, not {k:,}. Merge some.")
    if isinstance(P, pd.DataFrame):
        P = P.rename(index=str, columns=str)
        if sorted(P.index) == sorted(P.columns) == sorted(states):
            P = P.loc[states, states]
        elif model.labels == "fixed" or list(P.index) != list(P.columns):
            raise ModelError(
                f"Label the true chain's rows and columns with the states {listed(states)}, or "
                "give a plain array in that order."
            )
    try:
        values = np.array(P, float)
    except (TypeError, ValueError):
        raise ModelError("The true chain must be numbers, in rows of equal length.") from None
    if values.ndim < 2 or set(values.shape) != {k}:
        raise ModelError(
            f"The {model.name} model has {k} states, so the true chain must have shape "
            f"({k}, {k}), or ({k}, {k}, {k}) for second order, not {values.shape}."
        )
    return values
