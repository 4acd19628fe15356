"""What a fit asks of the way in which its maximum was found."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress
from markovlik.data import Data
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.prediction.process import Process
from markovlik.transitions.effects import Effects


class Chances(NamedTuple):
    """Arrays of shape (points, laws, k): the chance of each next state, and its limits."""

    p: Array
    low: Array
    high: Array


class Null(NamedTuple):
    """The fit without some effects: the `gain` in log L from them, and its sandwich if any."""

    gain: float
    sandwich: Sandwich | None


class Solution:
    """The maximum of one model on some data.

    Attributes
    ----------
    parameters, theta : the names and the values that a user sees; NaN where there is no estimate.
    shown : those as functions of the `sandwich`'s own θ, if they differ.
    objective, loglik : what was maximised, and the log-likelihood given each run's first symbol.
    n_parameters, n_steps : what AIC and BIC count.
    closed_kind : the default kind of interval for the parameters.
    laws : a label for each law of the next state, such as the state that is left.
    effects : the terms' parameters, if the model has a design.
    withheld : why there are no estimates, or "".
    """

    data: Data
    description: str
    parameters: list[str]
    theta: Array
    shown: Interest | None = None
    sandwich: Sandwich
    process: Process
    objective: float
    loglik: float
    n_parameters: int
    n_steps: int
    closed_kind: str
    laws: pd.Index
    effects: Effects | None = None
    tests_by_score = False
    """Whether a term's test is made at the fit without it. Otherwise it is Wald's."""
    withheld = ""

    @property
    def blocks(self) -> Blocks | None:
        return self.sandwich.blocks

    @property
    def caveats(self) -> list[str]:
        """What was left out of the fit, and what its intervals allow for."""
        return []

    @property
    def reasons(self) -> dict[str, str]:
        """For the parameters that lack an estimate, any reason that the engine does not know."""
        return {}

    def errors(self, *, robust: bool) -> Array:
        raise NotImplementedError

    def limits(self, at: slice | list[int], level: float) -> Array:
        """The ends of the `closed_kind` of interval for these parameters."""
        raise NotImplementedError

    def quantity(self, interest: str) -> Interest:
        found = Interest.of_formula(interest, self.parameters)
        return found if self.shown is None else found.after(self.shown)

    def chances(self, values: Mapping[str, Array], points: int, level: float) -> Chances:
        """Where each of the design's variables has one value, or one for every point."""
        raise NotImplementedError

    def formula_df(self, interest: str) -> float | None:
        """The degrees of freedom of a formula's normal interval, if not those of the blocks."""
        return None

    # The rest is asked only of a solution that has `effects`.

    @property
    def effect_places(self) -> tuple[Array, Array]:
        """For each parameter of `effects`, its place in `theta` and in the sandwich; or −1."""
        raise NotImplementedError

    def degrees(self, effects: Array) -> float | None:
        """The degrees of freedom of a robust test of these effects, if not those of the blocks."""
        return None

    def without(self, columns: Array, progress: Progress) -> Null:
        """The fit in which the marked columns of the design have no effect."""
        raise NotImplementedError

    def expected(self, part: Array, parts: int) -> Array:
        """The (parts, k) expected counts of the next state, given each fitted step's part."""
        raise NotImplementedError

    @property
    def leading_laws(self) -> Array:
        """For each state that may be left, the law that best stands for it; or −1."""
        return np.arange(len(self.laws))

    @property
    def possible(self) -> Array:
        """(laws, k): the moves that have a chance."""
        return np.ones((len(self.laws), len(self.data.states)), bool)
