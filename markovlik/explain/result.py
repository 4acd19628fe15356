"""The causes that were found, the way to their model, and what that model leaves.

A cause's worth is given as the share by which it lowers the log loss of predicting new steps. That
loss is estimated as the number of parameters less the log-likelihood, which is what
cross-validation tends to. A rival is a model with another cause in place of one that was chosen.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from markovlik.analysis.verdict import Verdict
from markovlik.common import Progress, stages, whole
from markovlik.errors import ModelError, NoEstimateError
from markovlik.explain import wording
from markovlik.explain.causes import INDEPENDENCE, KINDS, LAYERS, PLAIN, TERMS, Cause, Recipe
from markovlik.explain.choice import Choice
from markovlik.explain.offers import Offers
from markovlik.explain.trials import STARTS, TIE, Trial, Trials
from markovlik.summary import Result, Section, as_text
from markovlik.text import joined, listed

CLOSE = 6
"""A gap in BIC below which the data do not clearly prefer one model: odds of about 20 to 1."""
_MOST_POLISHED = 150
"""Parameters. A larger model that lost is ranked where EM left it, a little short of its top."""


class Explanation(Result):
    """The result of `explain`. Printing it gives the answer; the other formats add the model.

    Attributes
    ----------
    causes : the kinds of cause in the final model, the strongest first.
    best : the first of them; "first order" or "independence" if there is none; or "tie" if a
        rival to the first is within 2 in BIC.
    skipped : why a kind of cause was not tried.
    """

    public = "causes best fit fits table way columns skipped remainder choose offered code"

    def __init__(
        self, trials: Trials, offers: Offers, recipe: Recipe, singles: dict[str, Recipe]
    ) -> None:
        self.trials, self.offers, self.recipe, self._singles = trials, offers, recipe, singles
        self.data, self.final = trials.data, trials(recipe)

    def finish(self, progress: Progress) -> None:
        """Make the fits that the answer and the tables still need."""
        for name, report in stages(progress, ["way", "table", "rivals", "remainder"]):
            getattr(self, name)
            report(1.0)

    @cached_property
    def found(self) -> list[Cause]:
        """The final model's causes, in order of what each gains alone."""
        return sorted(self.recipe.causes, key=lambda cause: self._least_alone(cause.label))

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(cause.kind for cause in self.found))

    @property
    def best(self) -> str:
        if not self.found:
            return PLAIN if self.recipe.base else INDEPENDENCE
        return "tie" if self.tied_with(self.found[0]) else self.found[0].kind

    @property
    def fit(self) -> Any:
        return self.trials.fit(self.recipe)

    @property
    def code(self) -> str:
        """The call that gives `fit`."""
        return self.trials.code(self.recipe)

    @property
    def fits(self) -> dict[str, Any]:
        """The chain, independence, and the best model with each kind of cause alone."""
        return {name: self.trials.fit(trial.recipe) for name, trial in self.best_alone.items()}

    @property
    def skipped(self) -> dict[str, str]:
        skipped = dict(self.offers.skipped)
        for recipe in self._singles.values():
            if (kind := recipe.causes[0].kind) not in self.best_alone:
                skipped[kind] = self.trials(recipe).failure
        return skipped

    @cached_property
    def remainder(self) -> Verdict:
        """The checks of the final model."""
        return self.fit.check()

    @cached_property
    def way(self) -> pd.DataFrame:
        """From the plain model to the final one, a cause at a time, with what each gains."""
        names, trials = list(self.steps), list(self.steps.values())
        table = self._table(dict(zip(names, trials, strict=True)))
        losses = np.array([trial.held_out_loss for trial in trials])
        gains = {
            "gain in BIC": -table["BIC"].diff(),
            "gain, %": 100 * self.share(np.append(np.nan, -np.diff(losses))),
        }
        return table[["model", "parameters", "BIC"]].assign(**gains).rename_axis("added")

    @cached_property
    def ranked(self) -> dict[str, Trial]:
        """The models of `table`."""
        rows = dict(self.best_alone)
        labels = list(self.steps)
        for i, trial in enumerate(self.steps.values()):
            if trial not in rows.values():
                name = " + ".join(labels[1 : i + 1])
                rows[f"{name}, on the way" if name in rows else name] = trial
        names = sorted(rows, key=lambda name: (rows[name].recipe != self.recipe, rows[name].bic))
        return {name: rows[name] for name in names}

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each kind of cause alone, and each model on the way to the final one, best first."""
        table = self._table(self.ranked)
        losses = np.array([trial.held_out_loss for trial in self.ranked.values()])
        gains = 100 * self.share(self.plain.held_out_loss - losses)
        return table.assign(**{"ΔBIC": table["BIC"] - self.final.bic, "gain, %": gains})

    @cached_property
    def columns(self) -> pd.DataFrame:
        """For each column: its gain in BIC alone and beside other causes, or why it has none."""
        rows: dict[str, tuple[str, float, float]] = {}
        for label in self.offers.of_kind("covariates"):
            alone, beside = self.trials(self._singles[label]), self._gain_beside_others(label)
            if label in self.recipe.labels:
                said = "in the model"
                if np.isnan(beside):  # no model without it was fitted, but for that on the way
                    beside = self.way.loc[label, "gain in BIC"]
            elif alone.failure:
                said = alone.failure
            elif alone.cost < self.plain.cost:
                said = "helps alone, but is not needed beside the causes found"
                if not beside <= TIE:
                    said = "helps alone; tick it to try it beside the causes found"
            else:
                said = "gains less than its parameters cost"
            rows[alone.recipe.causes[0].name] = said, self.plain.bic - alone.bic, beside
        rows |= {
            name: (f"not tried: {why}", np.nan, np.nan)
            for name, why in self.offers.unusable.items()
        }
        columns = ["result", "gain in BIC, alone", "beside the others"]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="column"), columns)

    @cached_property
    def rivals(self) -> list[tuple[Cause, list[Cause], float]]:
        """For each cause that others can stand in for: those, and the gap in BIC."""
        found = []
        for cause in self.found:
            others = [x for x in self.trials.made.values() if self._is_rival(x, cause)]
            if others and (rival := min(others, key=lambda x: x.bic)).bic < self.final.bic + CLOSE:
                instead = [x for x in rival.recipe.causes if x.label not in self.recipe.labels]
                found.append((cause, instead, rival.bic - self.final.bic))
        return found

    @property
    def offered(self) -> list[str]:
        """The labels of the causes that `choose` takes, with those that were found first."""
        return list(dict.fromkeys([*(cause.label for cause in self.found), *self.offers.forms]))

    def cause(self, label: str) -> Cause:
        """With its settings in the final model, or else in its best model alone."""
        if label not in self.offers.forms:
            raise ModelError(
                f"The causes on offer are {listed(self.offered, 30)}, not {label!r:.60}."
            )
        own = [cause for cause in self.recipe.causes if cause.label == label]
        return own[0] if own else self._singles[label].causes[0]

    def base(self, causes: list[Cause]) -> int:
        """The order, 0 or 1, of the chain that these causes are put on by default."""
        layer = next((cause for cause in causes if cause.kind in LAYERS), None)
        if layer and layer.label in self._singles and layer.label not in self.recipe.labels:
            return self._singles[layer.label].base
        if layer or (causes and self.recipe.layer is None):
            return self.recipe.base
        return self.plain.recipe.base

    def alone(self, name: str) -> Recipe | None:
        """The model that `fits` has under this name, if any."""
        return self.best_alone[name].recipe if name in self.best_alone else None

    def choose(
        self,
        labels: Iterable[str | Cause] | None = None,
        *,
        order: int | None = None,
        starts: int = STARTS,
        **sizes: int,
    ) -> Choice:
        """The model with these causes, from `offered`; by default the final one.

        `classes`, `regimes`, `memory` and `season` set a number of them, an order or harmonics.
        `order` is 0 or 1, for a model without memory, and `starts` is for classes and regimes.

        >>> import markovlik as mk
        >>> mk.explain("AAB" * 100).choose([]).verdict.failed[0]
        'memory'
        """
        given = self.recipe.causes if labels is None else labels
        given = list(dict.fromkeys([given] if isinstance(given, str) else given))
        causes = [x if isinstance(x, Cause) else self.cause(x) for x in given]
        if len([cause for cause in causes if cause.kind in LAYERS]) > 1:
            raise ModelError("A model has classes or regimes, but not both. Leave one of them out.")
        base = self.base(causes) if order is None else whole("order", order, 0, 1)
        joinable = Recipe.of(causes).causes
        recipe = Recipe.of([replace(x, size=sizes.get(x.kind, x.size)) for x in joinable], base)
        trials = self.trials
        if recipe.layer is not None and starts != STARTS:
            trials = Trials(self.data, trials.rng, whole("starts", starts, 1))
        if np.isnan((trial := trials.exact(recipe)).loglik):
            raise NoEstimateError(trial.failure)
        return Choice(trial, trials.fit(recipe), trials.code(recipe), trial.bic - self.final.bic)

    @property
    def headline(self) -> str:
        return wording.headline(self)

    @property
    def reasons(self) -> str:
        """How much the causes matter, how clear the choice is, and what is left."""
        return wording.reasons(self)

    @property
    def sentence(self) -> str:
        return f"{self.headline} {self.reasons}"

    def gist(self) -> str:
        return f"{joined(self.causes or [self.best])}; {self.data.description}"

    def brief(self) -> list[Section]:
        found = [Section("Explanation", self.sentence, notes=[f"The best model is {self.code}."])]
        found += [wording.way_section(self)] if self.found else []
        found.append(wording.ranking_section(self))
        found += [wording.columns_section(self)] if len(self.columns) else []
        return [*found, Section("Data", self.data.description, notes=self.data.notes)]

    def sections(self) -> list[Section]:
        return [*self.brief(), *self.choose().sections()]

    def __str__(self) -> str:
        rest = "For the best model, print result.to_text(), or add --all to `markovlik explain`."
        return as_text(self.brief(), rest)

    @property
    def plain(self) -> Trial:
        return min((self.trials(Recipe(base=base)) for base in (1, 0)), key=lambda x: x.cost)

    @cached_property
    def best_alone(self) -> dict[str, Trial]:
        found = {PLAIN: self.trials(Recipe()), INDEPENDENCE: self.trials(Recipe(base=0))}
        for kind in KINDS:
            tried = [self.trials(self._singles[label]) for label in self.offers.of_kind(kind)]
            if scored := [trial for trial in tried if not np.isnan(trial.loglik)]:
                found[kind] = best = min(scored, key=lambda x: x.bic)
                if best.parameters <= _MOST_POLISHED:
                    found[kind] = self.trials.exact(best.recipe)
        return found

    def _least_alone(self, label: str) -> float:
        alone = (x for x in self.trials.made.values() if x.recipe.labels == {label})
        return float(np.nanmin([np.inf, *(trial.bic for trial in alone)]))

    @cached_property
    def steps(self) -> dict[str, Trial]:
        """By the cause that each adds. A hidden layer comes last, since it may change the base."""
        way = {PLAIN if self.plain.recipe.base else INDEPENDENCE: self.plain}
        causes = sorted(self.found, key=lambda cause: cause.kind in LAYERS)
        for i, cause in enumerate(causes[:-1], 1):
            shared = [replace(x, shared=x.kind in TERMS) for x in causes[:i]]
            forms = [Recipe.of(causes[:i], self.recipe.base)]
            if self.recipe.base != self.plain.recipe.base:
                forms += [Recipe.of(each, self.plain.recipe.base) for each in (causes[:i], shared)]
            way[cause.label] = min(map(self.trials, forms), key=lambda trial: trial.cost)
        return way | {cause.label: self.final for cause in causes[-1:]}

    def share(self, fall: Any) -> Any:
        """A fall in the log loss, as a share of the plain model's."""
        return fall / (self.plain.held_out_loss or np.inf)

    def _table(self, trials: dict[str, Trial]) -> pd.DataFrame:
        rows = [(x.recipe.description, x.parameters, x.loglik, x.bic) for x in trials.values()]
        columns = ["model", "parameters", "log-likelihood", "BIC"]
        return pd.DataFrame(rows, pd.Index(list(trials), name="cause"), columns)

    def _gain_beside_others(self, label: str) -> float:
        """A cause's gain in BIC, among the models with the final one's other causes."""
        rest, with_it, without = self.recipe.labels - {label}, list[float](), list[float]()
        for trial in self.trials.made.values():
            if not np.isnan(trial.loglik) and trial.recipe.labels - {label} == rest:
                (with_it if label in trial.recipe.labels else without).append(trial.bic)
        return min(without, default=np.nan) - min(with_it, default=np.nan)

    def _is_rival(self, trial: Trial, cause: Cause) -> bool:
        labels = trial.recipe.labels
        kept = self.recipe.labels - {cause.label}
        return not trial.failure and cause.label not in labels and labels > kept

    def tied_with(self, cause: Cause) -> list[str]:
        rivals = [instead for own, instead, gap in self.rivals if own == cause and gap < TIE]
        return [" with ".join(x.noun for x in instead) for instead in rivals]
