"""The models that a search has fitted to one data set, each once and all on the same steps."""

import math
from dataclasses import dataclass, replace
from typing import Any

from markovlik.data import Data
from markovlik.engine import nested
from markovlik.errors import MarkovlikError
from markovlik.explain.causes import Recipe
from markovlik.transitions.latent.ladder import Ladder
from markovlik.transitions.latent.solution import LatentSolution
from markovlik.transitions.result import TransitionFit
from markovlik.transitions.specification import Specification

STARTS = 6
"""Of a search for hidden states. With the splits of the rung below, they are enough to rank it."""
TIE = 2.0
"""A lead in BIC that is too small to mean anything: odds of under 3 to 1."""
_KEPT_SYMBOLS = 4_000_000
"""In all the searches for hidden states that are kept to be taken further."""


@dataclass(frozen=True)
class Trial:
    """One model's score. `failure` says why it cannot be an answer, if so."""

    recipe: Recipe
    loglik: float
    parameters: int
    steps: int
    failure: str = ""

    @property
    def bic(self) -> float:
        return float(nested.bic(self.loglik, self.parameters, self.steps))

    @property
    def cost(self) -> float:
        """BIC, with a `TIE` for each cause. Of equal models, time explains before a column."""
        if self.failure:
            return float("inf")
        columns = len(self.recipe.of_kind("covariates"))
        return self.bic + TIE * len(self.recipe.causes) + 0.01 * columns

    @property
    def price(self) -> float:
        """What BIC asks of each parameter, in log-likelihood."""
        return math.log(self.steps) / 2

    @property
    def held_out_loss(self) -> float:
        """The log loss to expect on as many new steps, by Akaike's estimate."""
        return self.parameters - self.loglik


class Trials:
    def __init__(self, data: Data, rng: int, starts: int = STARTS) -> None:
        self.data, self.rng, self.starts = data, rng, starts
        self.made: dict[Recipe, Trial] = {}
        self._ladders: dict[tuple[Specification, bool], Ladder] = {}
        self._fits: dict[Recipe, Any] = {}

    def __call__(self, recipe: Recipe) -> Trial:
        """The score. That of hidden states is from EM, and may be a little under the top."""
        if recipe not in self.made:
            try:
                self.made[recipe] = self._score(recipe)
            except MarkovlikError as error:
                self.made[recipe] = Trial(recipe, float("nan"), 0, self.data.n_pairs, str(error))
        return self.made[recipe]

    def exact(self, recipe: Recipe) -> Trial:
        """The score of the fit itself, which fails if its estimates are withheld."""
        trial = self(recipe)
        if recipe.layer is not None and not trial.failure:
            fit = self.fit(recipe)
            self.made[recipe] = trial = replace(trial, loglik=fit.loglik, failure=fit.withheld)
        return trial

    def parameters(self, recipe: Recipe) -> float:
        """Of a model with a hidden layer, without fitting it; ∞ if it cannot be had."""
        assert recipe.layer is not None
        try:
            return self._ladder(recipe).n_parameters(recipe.layer.size)
        except MarkovlikError:
            return float("inf")

    def refuse(self, recipe: Recipe, reason: str) -> None:
        self.made[recipe] = replace(self(recipe), failure=reason)

    def fit(self, recipe: Recipe) -> Any:
        """What the recipe's `code` gives."""
        if recipe not in self._fits:
            if recipe.layer is None:
                function, options = recipe.call(self.starts, self.rng)
                self._fits[recipe] = function(self.data, **options)
            else:
                solution = LatentSolution(self._ladder(recipe), recipe.layer.size)
                self._fits[recipe] = TransitionFit(solution)
        return self._fits[recipe]

    def code(self, recipe: Recipe) -> str:
        return recipe.code(self.starts, self.rng)

    def _score(self, recipe: Recipe) -> Trial:
        if recipe.layer is None:
            function, options = recipe.call(self.starts, self.rng)
            fit = function(self.data, **options)
            loglik, parameters = fit.loglik, fit.n_parameters
        else:
            ladder, count = self._ladder(recipe), recipe.layer.size
            loglik, parameters = ladder.loglik(ladder.climb(count)[-1]), ladder.n_parameters(count)
        return Trial(recipe, loglik, parameters, self.data.n_pairs)

    def _ladder(self, recipe: Recipe) -> Ladder:
        asked = Specification.of(order=recipe.order, **recipe.terms)
        key = asked, bool(recipe.of_kind("regimes"))
        ladder = self._ladders.pop(key, None) or Ladder(self.data, *key, self.starts, self.rng)
        if len(self._ladders) * self.data.n_symbols > _KEPT_SYMBOLS:
            del self._ladders[next(iter(self._ladders))]
        self._ladders[key] = ladder
        return ladder
