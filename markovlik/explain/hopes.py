"""Quick signs of whether a fit with hidden states, which is dear, could be worth making.

They only spare work. Whatever they let through is fitted, and judged by BIC like any other model.
"""

from markovlik.analysis.residuals import Residuals
from markovlik.explain.causes import TERMS, Cause, Recipe
from markovlik.explain.trials import TIE, Trials

_SHOWING = 0.3
"""The share of its parameters' price that a cause must show in the residuals without it."""
_CHECKS = {
    "classes": (Residuals.records,),
    "regimes": (Residuals.records, Residuals.memory, Residuals.trend, Residuals.spells),
    "memory": (Residuals.memory,),
    "duration": (Residuals.spells,),
    "season": (Residuals.cycles,),
    "trend": (Residuals.trend,),
}


class Hopes:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self._shown: dict[tuple[Recipe, str], float] = {}
        self._last: tuple[Recipe, Residuals] | None = None

    def shown(self, recipe: Recipe, cause: Cause) -> float:
        """The gain in log-likelihood that the residuals of a model show for a cause."""
        if (recipe, cause.label) not in self._shown:
            residuals = self._residuals(recipe)
            if cause.kind == "covariates":
                findings = [residuals.columns(only=cause.name)]
            else:
                findings = [check(residuals) for check in _CHECKS[cause.kind]]
            share = max((x.share for x in findings if x.share > 0), default=0.0)
            self._shown[recipe, cause.label] = share * residuals.log_loss
        return self._shown[recipe, cause.label]

    def may_gain(self, recipe: Recipe, cause: Cause) -> bool:
        """Whether they show enough of it to pay for adding it."""
        trial = self.trials(recipe)
        price = (self.trials.parameters(recipe.plus(cause)) - trial.parameters) * trial.price
        return self.shown(recipe, cause) > _SHOWING * price

    def seldom_switch(self, recipe: Recipe) -> bool:
        """Whether a record switches under once on average, so that classes might do as well."""
        fit = self.trials.fit(recipe)
        return bool(fit.hidden.visits.sum() < 2 * len(fit.data.starts))

    def may_go(self, recipe: Recipe, cause: Cause) -> bool:
        """Whether a model with a layer might be better without a cause. A term has Wald's test."""
        if cause.kind not in TERMS:
            return True
        effects, name = self.trials.fit(recipe).term_effects, recipe.term_name(cause)
        test = effects.test(name)
        return not test.statistic > 1.1 * (2 * test.df * self.trials(recipe).price + TIE)

    def _residuals(self, recipe: Recipe) -> Residuals:
        if self._last is None or self._last[0] != recipe:
            self._last = recipe, Residuals.of(self.trials.fit(recipe))
        return self._last[1]
