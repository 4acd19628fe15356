"""`HiddenModelFit`: one method's estimate of one hidden model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import entr

from markovlik.chains.hidden.search import CLEAR, pilot
from markovlik.chains.matching import matching_note
from markovlik.common import Array
from markovlik.composite.pieces import Method
from markovlik.data import Data, Sequences
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import NoEstimateError
from markovlik.models import HiddenModel
from markovlik.prediction.process import HiddenSymbols
from markovlik.prediction.verbs import SequenceFit
from markovlik.summary import Section, labelled

HIDDEN = ["hidden 1", "hidden 2"]
LONG = 200_000
"""Past this many steps ML's default intervals are normal ones: a profile takes many passes."""


@dataclass(eq=False, repr=False)
class HiddenModelFit(SequenceFit, LikelihoodFit):
    """The result of `mk.fit` for a hidden model. An interest is a formula in the parameters.

    Examples
    --------
    >>> import markovlik as mk
    >>> model = mk.models.noisy_two_state()
    >>> fit = mk.fit(mk.simulate(model, [0.1, 0.2, 0.1], 100_000, rng=1), model, "QL")
    >>> fit.estimator.label, fit.estimate.round(1).tolist()
    ('QL of order 3', [0.1, 0.2, 0.1])
    """

    public = "switches emissions model data"

    data: Data
    model: HiddenModel
    estimator: Method
    sandwich: Sandwich

    def __post_init__(self) -> None:
        self.method, self.parameters = self.estimator.name, self.model.parameters

    @property
    def objective(self) -> float:
        return super().objective * self.estimator.scale

    @cached_property
    def loglik(self) -> float:
        """Given each run's first symbol. The objective also counts those that follow a gap."""
        if not self.estimator.is_likelihood:
            raise NoEstimateError(
                f"{self.method} maximises no likelihood. Its `objective` is the maximum, and "
                "fit.score(data) gives the likelihood at its estimate."
            )
        assert isinstance(self.data, Sequences)
        broken = self.data.n_missing or len(self.data.runs[1]) > len(self.data.starts)
        return self.score(self.data).loglik if broken else self.objective

    @property
    def n_parameters(self) -> int:
        """Those that the data identify."""
        return len(self.parameters) - int(np.linalg.matrix_rank(self.sandwich.flat[0], tol=1e-6))

    @property
    def process(self) -> HiddenSymbols:
        start, switches, emissions = self.model.chain(self.sandwich.theta[0])
        return HiddenSymbols(self.data.states, start, switches.clip(0, 1), emissions.clip(0, 1))

    @property
    def switches(self) -> pd.DataFrame:
        """The transition matrix of the hidden states."""
        return labelled(self._table[:2, :2], HIDDEN)

    @property
    def emissions(self) -> pd.DataFrame:
        """Each hidden state's chance of showing each symbol."""
        columns = pd.Index(self.data.states, name="shows")
        return pd.DataFrame(self._table[2:], pd.Index(HIDDEN, name="state"), columns, copy=True)

    @cached_property
    def notes(self) -> list[str]:
        notes = [*matching_note(self.model, self.data), *super().notes]
        if self.method == "QL" and self.estimator.order == self.model.ql_order > 2:
            notes.append(
                f"Order {self.model.ql_order} is the smallest at which QL can identify this model: "
                "adjacent pairs cannot. A higher ql_order is more precise."
            )
        if self._faint:
            notes.append(
                "The fitted symbols are so nearly independent that these data barely show hidden "
                "states. The SEs may then be far too small: use the default intervals."
            )
        if not isinstance(self.data, Sequences):
            notes.append(
                "A table of counts has no robust SE, and its SEs are those of one long run."
            )
        elif len(self.data.starts) > 1:
            notes.append("Every record is taken to begin in the hidden chain's equilibrium.")
        return notes

    def default_kind(self, is_parameter: bool) -> str:
        costly = self.estimator.is_likelihood and self.data.n_pairs > LONG
        return "normal" if costly and not self._faint else "robust"

    def sections(self) -> list[Section]:
        text = (
            f"{self.estimator.label} fit of the {self.model.name} model to {self.data.description}."
        )
        return [
            self.estimates_section(text, self.data.notes),
            Section("Switches", "", self.switches),
            Section("Emissions", "", self.emissions),
        ]

    def gist(self) -> str:
        return f"{self.model.name} model, {self.data.description}; {super().gist()}"

    @cached_property
    def _faint(self) -> bool:
        """Whether, at the estimate, the last few symbols bring no clear gain over independence."""
        theta, width = self.sandwich.theta[0], pilot(self.model, self.data.n_symbols).width
        alone, past, both = (
            entr(self.model.shares(theta, sites).clip(0)).sum() for sites in (1, width - 1, width)
        )
        return bool(self.data.n_pairs * (alone + past - both) < CLEAR)

    @cached_property
    def _table(self) -> Array:
        theta = self.sandwich.theta
        table = self.model.values(theta[0]).clip(0, 1)
        slopes = self.model.derivative(theta).reshape(*theta.shape, -1)
        return np.where(self.sandwich.unidentified(slopes).reshape(table.shape), np.nan, table)
