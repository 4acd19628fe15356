"""`explain`: a stepwise search by BIC over models in which causes add up.

It starts from the better of independence and one chain, and tries each cause alone. Then it adds
the cause that gains most, changes or drops any that no longer earns its place, and stops when
nothing gains. Terms are quick to fit and go first. Classes and regimes are then tried together with
them, and in place of those that they could mimic. Such fits are dear, so one is made only if the
residuals of a smaller model, or its tests, leave it some hope.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from markovlik.common import Progress, reports_progress, silent, stage, stages, whole
from markovlik.data import Data, in_time_order
from markovlik.data.counting import widest_window
from markovlik.engine.nested import LEVEL
from markovlik.errors import DataError, LimitError
from markovlik.explain.causes import LAYERS, PAST, TERMS, Cause, Recipe
from markovlik.explain.hopes import Hopes
from markovlik.explain.offers import Offers
from markovlik.explain.result import Explanation
from markovlik.explain.trials import Trial, Trials
from markovlik.io import as_data
from markovlik.limits import MAX_DEFAULT_ORDER, MAX_EXPLAINED_SYMBOLS

_HOPEFUL = 0.4
"""A form of a cause is tried again if it last gained this share of what its parameters cost."""
_FURTHER = 0.8
"""The share of a layer's last gain that more hidden states are still expected to bring."""
_HIDDEN = 20
"""The gain in BIC, beyond the sum of their own, that two causes may have by hiding each other."""
_UNSEEN = 2
"""How many times the gain that shows in the residuals a layer may bring."""
_WORK_UNDER_LAYER = 250_000
"""Steps times hidden states, over the fits that add a term under a layer, past which none does."""
_LARGE = 100_000
"""Steps times states."""


@reports_progress
def explain(
    data: object,
    *,
    rng: int = 0,
    progress: Progress = silent,
    so_far: Callable[[str], object] | None = None,
) -> Explanation:
    """Find the causes that one first-order chain leaves out, and a model with them all.

    The causes are a longer memory, cycles, a trend, the data's other columns, the time spent in a
    state, latent classes of records and hidden regimes. All models are scored by BIC on the same
    steps.

    Parameters
    ----------
    rng
        The seed of the starting points for classes and regimes.
    so_far
        Called with the best model in words, each time that it changes.

    Examples
    --------
    >>> found = explain("AAB" * 100)
    >>> found.causes, found.fit.loglik > -2
    (['memory'], True)
    """
    data = as_data(data)
    if not in_time_order(data):
        raise DataError(
            "Causes are sought along sequences, and these data are counts or aligned sites. Give "
            "the sequences themselves."
        )
    if data.n_symbols > MAX_EXPLAINED_SYMBOLS:
        raise LimitError(
            f"Causes are sought in at most {MAX_EXPLAINED_SYMBOLS:,} symbols, and there are "
            f"{data.n_symbols:,}. Use a part of the data, such as data.prefix(1_000_000)."
        )
    search = Search(data, whole("rng", rng, 0), so_far)
    search.run(stage(progress, 0, 0.9))
    found = Explanation(search.trials, search.offers, search.best.recipe, search.singles)
    found.finish(stage(progress, 0.9, 1))
    return found


class Search:
    """`best` is the best model so far, and `singles` has each cause's best model alone."""

    def __init__(self, data: Data, rng: int, so_far: Callable[[str], object] | None) -> None:
        self.trials, self._so_far = Trials(data, rng), so_far
        self.trials.fit(Recipe())  # data that allow no chain are refused with its reason
        self.offers, self.hopes = Offers(data), Hopes(self.trials)
        self.singles: dict[str, Recipe] = {}
        self._promise: dict[Cause, float] = {}
        """Of each form of a cause: its gain when it was last added, over its parameters' cost."""
        self._work = 0
        self.plain = self.best = self._least(Recipe(base=base) for base in (1, 0))
        self._offer(self.plain)

    def run(self, progress: Progress) -> None:
        terms, layers = self.offers.of_kind("memory", *TERMS), self.offers.of_kind(*LAYERS)
        costs = [1] * len(terms) + [4] * len(layers)
        for label, report in stages(stage(progress, 0, 0.45), [*terms, *layers], costs):
            alone = self._layer_alone(label) if label in layers else self._alone(label)
            self.singles[label] = alone.recipe
            report(1.0)
        without_layer = self._terms_together(terms)
        if "memory" in self.singles:
            self.singles["memory"] = self._least([self._merged(), self.singles["memory"]]).recipe
            self._offer(self.trials(self.singles["memory"]))
        if layers:
            self._layers_together(layers, without_layer, stage(progress, 0.6, 1))
        progress(1.0)

    def _layers_together(
        self, layers: list[str], without_layer: Recipe, progress: Progress
    ) -> None:
        """Each layer on the terms that were found, and then stepwise from the best."""
        found = [self.singles[kind] for kind in layers]
        pairs = [(kind, under) for kind in layers for under in self._grounds(without_layer)]
        for (kind, under), report in stages(stage(progress, 0, 0.6), pairs):
            found += self._layer_on(under, kind)
            report(1.0)
        while found and (start := self._least(found)).cost < self.best.cost:
            if self._admitted(start):
                self._stepwise(start.recipe, self._moves_under_layer)
            found = [recipe for recipe in found if recipe != start.recipe]
        if self.best.recipe.layer is None:
            start = self._least(self.singles[kind] for kind in layers)
            if self._hides_past(start):
                self._stepwise(start.recipe, self._moves_under_layer)

    # Without a hidden layer

    def _alone(self, label: str) -> Trial:
        """One cause, in its best form."""
        first = self._least(self._adding(self.plain, self.offers.forms[label]))
        if first.cost >= self.plain.cost or not self._admitted(first):
            return first
        return self._stepwise(first.recipe, self._changes)

    def _merged(self) -> Recipe:
        """Contexts as long as could recur, at the chain's own entropy, and then merged."""
        chain = self.trials(Recipe())
        entropy = max(-chain.loglik / chain.steps, 1e-3)
        limits = MAX_DEFAULT_ORDER, widest_window(len(self.trials.data.states)) - 1
        order = int(min(np.log(chain.steps) / entropy, *limits, self.offers.longest))
        trial = self.trials(Recipe.of([Cause("memory", "memory", max(order, 2), merged=True)]))
        if trial.parameters <= chain.parameters and trial.loglik <= chain.loglik + 1e-6:
            self.trials.refuse(trial.recipe, "No longer context differs enough to be kept.")
        return trial.recipe

    def _terms_together(self, labels: list[str]) -> Recipe:
        """The best model with no layer. In large data, the past joins only if it could lead."""
        outside = [label for label in labels if label not in PAST]
        start = self._least([self.plain.recipe, *(self.singles[label] for label in outside)])
        found = self._stepwise(start.recipe, partial(self._moves, outside))
        past = [self.singles[label] for label in labels if label in PAST]
        both = Recipe.of(cause for recipe in past for cause in recipe.causes)
        gain = max(self.plain.cost - self._least([*past, both]).cost, 0)
        large = found.steps * len(self.trials.data.states) > _LARGE
        if large and found.cost - gain - _HIDDEN > self._to_beat:
            return found.recipe
        start = self._least([found.recipe, *past])
        return self._stepwise(start.recipe, partial(self._moves, labels)).recipe

    def _moves(self, labels: list[str], current: Trial) -> list[Recipe]:
        """Add or drop a cause; failing that change one; and last try those that fell far short."""
        recipe = current.recipe
        absent = [self.offers.forms[label] for label in labels if label not in recipe.labels]
        hopeful = [x for forms in absent for x in forms if self._promise.get(x, 1) > _HOPEFUL]
        moves = [*self._adding(current, hopeful), *map(recipe.without, recipe.causes)]
        if self._least([recipe, *moves]).cost >= current.cost:
            moves += self._changes(current)
        if self._least([recipe, *moves]).cost >= current.cost:
            moves += self._adding(current, [forms[0] for forms in absent])
        return moves

    def _adding(self, current: Trial, forms: Iterable[Cause]) -> list[Recipe]:
        """The recipes with each form added. It notes what each gains."""
        recipes = []
        for form in forms:
            trial = self.trials(current.recipe.plus(form))
            price = max(trial.parameters - current.parameters, 1) * trial.price
            self._promise[form] = 0 if trial.failure else (trial.loglik - current.loglik) / price
            recipes.append(trial.recipe)
        return recipes

    def _changes(self, current: Trial) -> list[Recipe]:
        """Another setting of one cause; or the other base, if the causes could account for it."""
        recipe, chain = current.recipe, self.trials(Recipe())
        moves = [recipe.plus(x) for cause in recipe.causes for x in self.offers.variants(cause)]
        dependence = self.trials(Recipe(base=0)).cost - chain.cost
        if not recipe.base or dependence < 3 * (chain.cost - current.cost):
            moves.append(Recipe.of(recipe.causes, 1 - recipe.base))
        return moves

    # With classes or regimes

    def _layer_alone(self, kind: str) -> Trial:
        most = self.offers.largest[kind]
        return self._least(self._grown(Recipe(base=base), kind, most) for base in (1, 0))

    def _grown(self, under: Recipe, kind: str, most: int) -> Recipe:
        """Ever more hidden states, while BIC falls and they could yet lead."""
        fewer, best = self.trials(under), self.trials(under.plus(Cause(kind, kind, 2)))
        for count in range(3, most + 1):
            gain = fewer.cost - best.cost
            if not gain > 0 or best.cost - _FURTHER * gain > self._to_beat:
                break
            if not (more := self.trials(under.plus(Cause(kind, kind, count)))).cost < best.cost:
                break
            fewer, best = best, more
        if best.cost <= self._to_beat:
            self._announce(best)
        return best.recipe

    def _grounds(self, terms: Recipe) -> list[Recipe]:
        """What a layer is tried on: the outside terms, alone and with memory or duration."""
        outside = terms.only(lambda cause: cause.kind not in PAST)
        grounds = [outside, *(outside.plus(_shallow(cause)) for cause in terms.of_kind(*PAST))]
        return [recipe for recipe in grounds if recipe.causes]

    def _layer_on(self, under: Recipe, kind: str) -> list[Recipe]:
        """The layer together with those causes, if there is hope that it leads."""
        alone, gain = self.trials(self.singles[kind]), self.plain.cost - self.trials(under).cost
        if alone.failure or alone.recipe.layer is None or self.trials(under).failure:
            return []
        first, under = Cause(kind, kind, 2), Recipe.of(under.causes, alone.recipe.base)
        added = alone.cost - max(gain, 0) - _HIDDEN
        shown = self.trials(under).cost - _UNSEEN * 2 * self.hopes.shown(under, first)
        if min(added, shown) > self._to_beat or not self.hopes.may_gain(under, first):
            return []
        return [self._grown(under, kind, alone.recipe.layer.size)]

    def _hides_past(self, alone: Trial) -> bool:
        """Whether a layer that trails could lead with the memory or duration that it leaves."""
        if alone.cost >= self.plain.cost or not self._admitted(alone):
            return False
        past = [self.offers.forms[label][0] for label in self.offers.of_kind(*PAST)]
        shown = max((self.hopes.shown(alone.recipe, cause) for cause in past), default=0)
        return alone.cost - _UNSEEN * 2 * shown < self.best.cost

    def _moves_under_layer(self, current: Trial) -> list[Recipe]:
        """The first move that gains, among those that have some hope."""
        recipe, terms = current.recipe, self.offers.of_kind("memory", *TERMS)
        if recipe.layer is None:
            return self._moves(terms, current)
        fewer = [recipe.without(x) for x in recipe.causes if self.hopes.may_go(recipe, x)]
        if recipe.terms and recipe.layer.size > 2:
            fewer.append(recipe.plus(replace(recipe.layer, size=recipe.layer.size - 1)))
        swaps = recipe.layer.kind == "regimes" and "classes" in self.singles
        if swaps and len(recipe.causes) > 1 and self.hopes.seldom_switch(recipe):
            fewer.append(self._grown(recipe.without(recipe.layer), "classes", recipe.layer.size))
        for move in fewer:
            if self.trials(move).cost < current.cost:
                return [move]
        alone = [self.trials(self.singles[label]) for label in terms if label not in recipe.labels]
        for single in sorted(alone, key=lambda trial: trial.cost):
            if self._work > _WORK_UNDER_LAYER or single.cost > self.plain.cost + _HIDDEN:
                break
            if self.hopes.may_gain(recipe, cause := _shallow(single.recipe.causes[0])):
                self._work += current.steps * recipe.layer.size
                # Fewer hidden states may do, if some of them stood in for this cause.
                under = recipe.plus(cause).without(recipe.layer)
                move = self._grown(under, recipe.layer.kind, recipe.layer.size)
                if self.trials(move).cost < current.cost:
                    return [move]
                if cause.kind not in PAST:
                    break  # the weaker terms are left untried
        return []

    # For both

    def _stepwise(self, start: Recipe, moves: Callable[[Trial], Iterable[Recipe]]) -> Trial:
        """Take the best of the moves for as long as one gains."""
        current = self.trials(start)
        self._offer(current)
        while better := [x for x in map(self.trials, moves(current)) if x.cost < current.cost]:
            leader = min(better, key=lambda trial: trial.cost)
            if self._admitted(leader) and self.trials(leader.recipe).cost < current.cost:
                current = self.trials(leader.recipe)
                self._offer(current)
        return current

    def _admitted(self, trial: Trial) -> bool:
        """Whether a model may lead: its estimates stand, and no term of it is a run of shocks."""
        recipe = trial.recipe
        if self.trials.exact(recipe).failure:
            return False
        if recipe.layer is not None or not recipe.terms or not self.trials.data.clustered:
            return True
        effects = self.trials.fit(recipe).term_effects
        if (calendar := effects.frame.calendar) is None or not calendar.enough:
            return True
        for cause in recipe.of_kind("season", "trend", "covariates"):
            name = recipe.term_name(cause)
            if name in effects.terms and effects.test(name).pvalue > LEVEL:
                reason = f"Shocks that all records share could account for {cause.noun}."
                self.trials.refuse(recipe, reason)
                return False
        return True

    @property
    def _to_beat(self) -> float:
        return min(trial.cost for trial in self.trials.made.values())

    def _least(self, recipes: Iterable[Recipe]) -> Trial:
        return min(map(self.trials, recipes), key=lambda trial: trial.cost)

    def _offer(self, trial: Trial) -> None:
        if trial.cost <= self.best.cost:
            self.best = trial
        if trial.cost <= self._to_beat:
            self._announce(trial)

    def _announce(self, trial: Trial) -> None:
        if self._so_far is not None:
            self._so_far(trial.recipe.description)


def _shallow(cause: Cause) -> Cause:
    """Memory at order 2, since each hidden state has all the contexts of its order."""
    return Cause("memory", "memory", 2) if cause.kind == "memory" else cause
