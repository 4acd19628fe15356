"""The process of a fit with a hidden layer."""

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.numerics.linalg import row_shares
from markovlik.prediction.process import Layer
from markovlik.prediction.steps import Past
from markovlik.transitions.latent.emissions import Emissions
from markovlik.transitions.process import WithTerms


class LatentProcess(WithTerms):
    """A context that the fitted data lack takes the mean law of those with its present state."""

    layer: Layer

    def __init__(
        self,
        emissions: Emissions,
        start: Array,
        switches: Array | None,
        cells: Array,
        effects: Array,
    ) -> None:
        super().__init__(emissions.frame)
        k, histories = len(self.states), emissions.histories
        tables = np.zeros((len(start), len(emissions.sizes), k))
        tables[:, emissions.context, emissions.target] = cells
        self.layer = Layer(start, switches, tables[:, -1], emissions.own_opening)

        tables = tables[:, : len(histories)]
        steps = np.bincount(emissions.context, emissions.counts)
        pooled = np.zeros((len(start), len(emissions.frame.pairs), k))
        weighted = tables * steps[: len(histories), None]
        np.add.at(pooled.swapaxes(0, 1), histories[:, 0], weighted.swapaxes(0, 1))
        pooled = np.where(pooled.any(axis=-1, keepdims=True), row_shares(pooled), np.nan)
        self._tables = np.concatenate([tables, pooled], axis=1)
        self._contexts = pd.Index(self._keys(histories.T))

        self._usual, self._tilts = emissions.usual, dict[int, Array]()
        if len(effects):
            values, own = np.zeros(len(emissions.effects) + 1), emissions.effects
            values[emissions.tilted] = effects
            for a in np.unique(own.source).tolist():
                self._tilts[a] = np.zeros((k, len(self._usual)))
                self._tilts[a][own.target[own.source == a]] = values[own.index[own.source == a]]

    def chances(self, past: Past) -> Array:
        history = past.history if self.order else np.zeros_like(past.history)
        source, context = history[0], self._contexts.get_indexer(self._keys(history))
        found = self._tables[
            :, np.where(context < 0, len(self._contexts) + source.astype(int), context)
        ]
        if not self._tilts:
            return found
        x = self.columns(past) - self._usual
        for a in self._tilts.keys() & np.unique(source).tolist():
            steps = np.flatnonzero(source == a)
            found[:, steps] *= np.exp(np.clip(self._tilts[a] @ x[:, steps], -300, 300)).T
        return found / found.sum(axis=-1, keepdims=True)

    def _keys(self, history: Array) -> Array:
        return (len(self.states) + 1) ** np.arange(len(history)) @ history
