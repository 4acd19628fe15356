"""The causes that were found, the way to their model, and what that model leaves.

A cause's worth is given as the share by which it lowers the log loss of predicting new steps. That
loss is estimated as the number of parameters less the log-likelihood, which is what
cross-validation tends to. A rival is a model with another cause in place of one that was chosen.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from markovlik.analysis.verdict import Verdict
from markovlik.analysis.visible import shares_over_time, spell_lengths
from markovlik.common import Progress, stages, whole
from markovlik.errors import ModelError, NoEstimateError, or_reason
from markovlik.explain.causes import INDEPENDENCE, KINDS, LAYERS, PLAIN, TERMS, Cause, Recipe
from markovlik.explain.offers import Offers
from markovlik.explain.trials import STARTS, TIE, Trial, Trials
from markovlik.summary import Result, Section, as_text, sections_of
from markovlik.text import joined, listed, percent

CLOSE = 6
"""A gap in BIC below which the data do not clearly prefer one model: odds of about 20 to 1."""
_MOST_POLISHED = 150
"""Parameters. A larger model that lost is ranked where EM left it, a little short of its top."""
_SETTINGS = {
    r"shared\)": "A shared term has the same effect whatever the present state.",
    r"\(as codes": "A column taken as codes has an effect for each of its values.",
    "of order 0": "In a model of order 0, the next state does not depend on the present one.",
    "merged contexts": "With merged contexts, histories that predict alike share their chances.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """The result of `Explanation.choose`: a model with some causes, beside the best one."""

    public = "fit code verdict"

    trial: Trial
    fit: Any
    code: str
    gap: float
    """Its BIC less that of the best model."""

    @cached_property
    def verdict(self) -> Verdict:
        return self.fit.check()

    @property
    def standing(self) -> str:
        if abs(self.gap) < 1e-6:
            return "This is the best model that was found."
        side = "above" if self.gap > 0 else "below"
        return f"This model's BIC is {abs(self.gap):,.0f} {side} that of the best one found."

    def gist(self) -> str:
        return self.trial.recipe.description

    def sections(self) -> list[Section]:
        text = f"The tables below are of {self.code}. {self.standing}"
        found = [Section("Model", text), *(x for x in self.fit.sections() if x.key != "Data")]
        found += sections_of("Checks", or_reason(lambda: self.verdict))
        found += sections_of("Spell lengths", or_reason(lambda: spell_lengths(self.fit)))
        return found + sections_of(
            "Shares over time", or_reason(lambda: shares_over_time(self.fit))
        )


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
        return "tie" if self._tied_with(self.found[0]) else self.found[0].kind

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
        return {name: self.trials.fit(trial.recipe) for name, trial in self._alone.items()}

    @property
    def skipped(self) -> dict[str, str]:
        skipped = dict(self.offers.skipped)
        for recipe in self._singles.values():
            if (kind := recipe.causes[0].kind) not in self._alone:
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
            "gain, %": 100 * self._share(np.append(np.nan, -np.diff(losses))),
        }
        return table[["model", "parameters", "BIC"]].assign(**gains).rename_axis("added")

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each kind of cause alone, and each model on the way to the final one, best first."""
        rows = dict(self._alone)
        labels = list(self.steps)
        for i, trial in enumerate(self.steps.values()):
            if trial not in rows.values():
                name = " + ".join(labels[1 : i + 1])
                rows[f"{name}, on the way" if name in rows else name] = trial
        ranked = sorted(rows, key=lambda name: (rows[name].recipe != self.recipe, rows[name].bic))
        table = self._table({name: rows[name] for name in ranked})
        losses = np.array([rows[name].held_out_loss for name in ranked])
        gains = 100 * self._share(self._plain.held_out_loss - losses)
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
            elif alone.cost < self._plain.cost:
                said = "helps alone, but is not needed beside the causes found"
                if not beside <= TIE:
                    said = "helps alone; tick it to try it beside the causes found"
            else:
                said = "gains less than its parameters cost"
            rows[alone.recipe.causes[0].name] = said, self._plain.bic - alone.bic, beside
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
        return self._plain.recipe.base

    def alone(self, name: str) -> Recipe | None:
        """The model that `fits` has under this name, if any."""
        return self._alone[name].recipe if name in self._alone else None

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
        if self.found:
            nouns = [
                "".join([x.noun, *(f" (or equally by {other})" for other in self._tied_with(x))])
                for x in self.found
            ]
            return f"These data are best explained by {joined(nouns)}."
        plain = "one first-order chain" if self.recipe.base else "independent symbols"
        close = [x for x in self._alone.values() if x.recipe.causes and not x.failure]
        if nouns := [x.recipe.causes[0].noun for x in close if x.bic < self.final.bic]:
            return (
                f"It is a tie between {plain} and {joined(nouns, 'or')}, so the simpler model is "
                "chosen."
            )
        return f"No cause explains these data better than {plain}."

    @property
    def reasons(self) -> str:
        """How much the causes matter, how clear the choice is, and what is left."""
        parts = []
        if self.found:
            plain = self._plain
            gain = self._share(plain.held_out_loss - self.final.held_out_loss)
            beside = "one first-order chain" if plain.recipe.base else "independence"
            parts.append(
                f"Compared with {beside}, this model lowers the log loss of predicting new steps "
                f"by about {percent(gain)}, and BIC by {plain.bic - self.final.bic:,.0f}."
            )
        for cause, instead, _ in self.rivals:
            other = joined(x.noun for x in instead)
            parts.append(
                f"A model with {other} in place of {cause.noun} fits about as well, so the data "
                "cannot tell which is right."
            )
        left = self.remainder
        if left.failed:
            parts.append(f"The chosen model does not explain everything. {left.reasons}")
        elif left.grade == "holds":
            parts.append("The chosen model passes its checks.")
        else:
            parts.append("The data are too few to check the chosen model.")
        return " ".join(parts)

    @property
    def sentence(self) -> str:
        return f"{self.headline} {self.reasons}"

    def gist(self) -> str:
        return f"{joined(self.causes or [self.best])}; {self.data.description}"

    def way_section(self) -> Section:
        text = (
            "Each cause is added to those above it. Its gain in % is the fall in the log loss of "
            "predicting new steps."
        )
        return Section("Causes added", text, self.way, _key_to(self.way))

    def ranking_section(self) -> Section:
        notes = _key_to(self.table)
        notes += [
            f"The cause '{cause}' is not ranked. {why}" for cause, why in self.skipped.items()
        ]
        notes += [
            f"The cause '{name}' cannot be chosen. {x.failure}"
            for name, x in self._alone.items()
            if x.failure
        ]
        text = (
            f"Every model scores the same {self.data.n_pairs:,} steps. The lowest BIC is best, but "
            f"a cause is added only if it lowers BIC by {TIE:g} or more."
        )
        return Section("Causes ranked", text, self.table, notes)

    def columns_section(self) -> Section:
        text = "How much each column lowers BIC. A gain below 0 means that it raises BIC."
        return Section("Columns", text, self.columns)

    def brief(self) -> list[Section]:
        found = [Section("Explanation", self.sentence, notes=[f"The best model is {self.code}."])]
        found += [self.way_section()] if self.found else []
        found += [self.ranking_section(), *([self.columns_section()] if len(self.columns) else [])]
        return [*found, Section("Data", self.data.description, notes=self.data.notes)]

    def sections(self) -> list[Section]:
        return [*self.brief(), *self.choose().sections()]

    def __str__(self) -> str:
        rest = "For the best model, print result.to_text(), or add --all to `markovlik explain`."
        return as_text(self.brief(), rest)

    @property
    def _plain(self) -> Trial:
        return min((self.trials(Recipe(base=base)) for base in (1, 0)), key=lambda x: x.cost)

    @cached_property
    def _alone(self) -> dict[str, Trial]:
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
        way = {PLAIN if self._plain.recipe.base else INDEPENDENCE: self._plain}
        causes = sorted(self.found, key=lambda cause: cause.kind in LAYERS)
        for i, cause in enumerate(causes[:-1], 1):
            shared = [replace(x, shared=x.kind in TERMS) for x in causes[:i]]
            forms = [Recipe.of(causes[:i], self.recipe.base)]
            if self.recipe.base != self._plain.recipe.base:
                forms += [Recipe.of(each, self._plain.recipe.base) for each in (causes[:i], shared)]
            way[cause.label] = min(map(self.trials, forms), key=lambda trial: trial.cost)
        return way | {cause.label: self.final for cause in causes[-1:]}

    def _share(self, fall: Any) -> Any:
        """A fall in the log loss, as a share of the plain model's."""
        return fall / (self._plain.held_out_loss or np.inf)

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

    def _tied_with(self, cause: Cause) -> list[str]:
        rivals = [instead for own, instead, gap in self.rivals if own == cause and gap < TIE]
        return [" with ".join(x.noun for x in instead) for instead in rivals]


def _key_to(table: pd.DataFrame) -> list[str]:
    """The meaning of each word for a setting that the table's models use."""
    return [note for word, note in _SETTINGS.items() if table["model"].str.contains(word).any()]
