"""The peaks for one hidden state, for two and so on. Each gives starts to the next."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from markovlik import limits
from markovlik.common import Array, Progress, Seed, generator, silent, stages, whole
from markovlik.data import Data, in_time_order
from markovlik.data.counting import widest_window
from markovlik.errors import DataError, LimitError
from markovlik.prediction.filtering import Filter
from markovlik.prediction.timeline import check_length, with_whole_gaps
from markovlik.text import several
from markovlik.transitions.frame import ModelFrame
from markovlik.transitions.latent import starts as starting
from markovlik.transitions.latent.emissions import Emissions
from markovlik.transitions.latent.likelihood import Latent, Pooled
from markovlik.transitions.latent.recursions import Mixture, Products, Recursion, recursion_for
from markovlik.transitions.latent.search import LOWER_TRIES, Peak, race, search
from markovlik.transitions.logits.likelihood import Logits, logits_of
from markovlik.transitions.specification import Specification

STIFFENING = 1e-4
"""Information for each step that is added to every effect's, so that no step of EM runs away."""
FARTHEST = 30.0
"""An effect that is on its way to infinity starts from no further out than this."""


class Ladder:
    """Of regimes if `switching`, and otherwise of classes. `starts` is for every rung."""

    def __init__(
        self, data: Data, asked: Specification, switching: bool, starts: int | None, rng: Seed
    ) -> None:
        self.switching, self._rng, self._peaks = switching, generator(rng), list[Peak]()
        self.noun, self.plural = ("regime", "regimes") if switching else ("class", "classes")
        self._tries = (
            None if starts is None else whole("starts", starts, 2, limits.MAX_HIDDEN_STARTS)
        )
        if not in_time_order(data):
            raise DataError(
                f"{self.plural.capitalize()} need the sequences themselves, not counts or the "
                "sites of an alignment."
            )
        check_length(len(data.codes) - len(data.starts))
        if asked.order > (deepest := widest_window(len(data.states)) - 1):
            raise LimitError(f"On these states, {self.plural} can have an order of {deepest}.")
        self.data = with_whole_gaps(data) if switching else data
        self.emissions = emissions = Emissions(ModelFrame(self.data, asked, hidden=True))
        if emissions.sizes[: len(emissions.histories)].max() < 2:
            what = (
                "Each state has only one next state" if asked.order else "Every symbol is the same"
            )
            raise DataError(f"{what}, so {self.plural} have nothing to differ in.")
        self._recursion = recursion_for(emissions.timeline, switching)

    def climb(self, count: int, progress: Progress = silent) -> list[Peak]:
        """The peaks up to this many hidden states."""
        self._check(count)
        self._peaks = self._peaks or [self._single]
        rungs = range(len(self._peaks) + 1, count + 1)
        for rung, report in stages(progress, rungs, (rung**3 for rung in rungs)):
            model = replace(self._single.model, switching=self.switching, count=rung)
            self._recursion = self._recursion.suited_to(rung**2 * model.n_free)
            model = replace(model, recursion=self._recursion)
            tries = self._tries or (LOWER_TRIES if rung < count else None)
            rough = None
            if self._rounded is not None:
                rough = replace(model, emissions=self._rounded[0], recursion=self._rounded[1])
            self._peaks.append(search(model, rough, self._rng, self._peaks[-1], tries, report))
        return self._peaks[:count]

    def n_parameters(self, count: int) -> int:
        """Given the first symbols. A full context counts every move seen from its present state."""
        emissions, effects = self.emissions, self.emissions.effects
        histories, sizes = emissions.histories, emissions.sizes
        if emissions.frame.specification.order:
            full = histories[:, -1] < emissions.frame.k
            moves = np.where(full, np.array(effects.n_moves)[histories[:, 0]], sizes[: len(full)])
        else:
            moves = sizes[:1]
        first_states = sizes[-1] if emissions.own_opening else 1
        hidden = (count - 1) * (first_states + (count if self.switching else 0))
        tilts = len(emissions.tilted)
        if tilts <= limits.MAX_HIDDEN_PARAMETERS:  # more are refused, without the work of a rank
            tilts = effects.rank - (len(effects) - tilts)
        return int(count * (moves - 1).sum() + hidden + tilts)

    def given_first_symbols(self, model: Latent, point: Array, loglik: float) -> float:
        """A point's log-likelihood, less the part that is due to the first symbol of each run."""
        timeline, emissions = self.emissions.timeline, self.emissions
        firsts = emissions.totals[-1 - emissions.frame.k : -1]
        if firsts.sum() > len(timeline.opens):  # a later run's first symbol depends on the past
            return float(np.log(Filter(model.process(point), self.data).observed()).sum())
        chances = point[:, 0] @ point[:, model.seen][:, emissions.opening]
        return loglik - float(firsts[emissions.target[emissions.opening]] @ np.log(chances))

    def loglik(self, peak: Peak) -> float:
        return self.given_first_symbols(peak.model, peak.point, peak.loglik)

    @cached_property
    def _rounded(self) -> tuple[Emissions, Recursion] | None:
        if (frame := self.emissions.frame.rounded()) is None:
            return None
        emissions = Emissions(frame)
        return emissions, recursion_for(emissions.timeline, self.switching)

    @cached_property
    def _single(self) -> Peak:
        """With one hidden state, all the data are as one record."""
        emissions, effects = self.emissions, self._pooled_effects()
        whole = Mixture(sparse.csr_array(emissions.totals[None]))
        pooled = Pooled(emissions.counts, effects, np.zeros((len(effects),) * 2))
        model = Latent(emissions, whole, False, 1, pooled)
        point = model.normalised(race(model, starting.alike(model, 1)).counts)
        cells = point[0, 0, model.seen]
        information = emissions.information(cells, effects) + STIFFENING * np.eye(len(effects))
        model = replace(model, pooled=Pooled(cells, effects, np.linalg.inv(information)))
        return Peak(model, race(model, point), 1)

    def _pooled_effects(self) -> Array:
        """Those of the logits, which take the present state for the whole context."""
        effects, tilted = self.emissions.effects, self.emissions.tilted
        free = (
            [logit for logit in logits_of(effects) if len(logit.targets) > 1] if len(tilted) else []
        )
        top = Logits(effects, free).climb() if free else None
        return np.zeros(len(tilted)) if top is None else top[tilted].clip(-FARTHEST, FARTHEST)

    def _check(self, count: int) -> None:
        plural, records = self.plural, int(np.count_nonzero(self.data.store.steps))
        if (parameters := self.n_parameters(count)) > limits.MAX_HIDDEN_PARAMETERS:
            raise LimitError(
                f"A model with {plural} can have {limits.MAX_HIDDEN_PARAMETERS:,} parameters, and "
                f"this one has {parameters:,}. Use fewer {plural}, or merge some states."
            )
        if not self.switching and records <= count:
            raise DataError(
                f"{count} classes need more than {count} records with a step, and the data have "
                f"{several(records, 'such record')}. For changes along a sequence, fit regimes."
            )
        long = isinstance(self._recursion, Products)
        work = self._recursion.size * parameters * count**3
        if long and work > limits.MAX_HIDDEN_WORK:
            raise LimitError(
                f"Symbols × parameters × regimes³ can be at most {limits.MAX_HIDDEN_WORK:,}, and "
                f"here it is {work:,}. Use fewer regimes or states, order 0, or a part of the data."
            )
        different = max(len(self.emissions.row), 0 if long else self._recursion.size // count)
        if (cells := different * parameters * count**2) > limits.MAX_HIDDEN_CELLS:
            raise LimitError(
                f"Distinct steps × parameters × {plural}² can be at most "
                f"{limits.MAX_HIDDEN_CELLS:,}, and here it is {cells:,}. Use fewer {plural} or "
                "terms, round the numbers, or fit a part of the data."
            )
