"""`Fit`: one method's estimate of one model of a chain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.chains.balance import Balanced
from markovlik.chains.dynamics import derived
from markovlik.chains.dynamics.longrun import LongRun
from markovlik.chains.interest import chain_interest, entries, lone_call
from markovlik.chains.matching import matching_note
from markovlik.chains.objectives import FEW_STATES, SHORT, STEPS_EACH
from markovlik.chains.solutions import Numerical, RowShares
from markovlik.common import Array, cutoff
from markovlik.composite.pieces import Method
from markovlik.data import Data, Sequences
from markovlik.engine import intervals
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Blocks
from markovlik.engine.profile import Profile
from markovlik.engine.sandwich import Sandwich, wider_error
from markovlik.engine.wilson import wilson_at
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.models import HiddenModel, Model
from markovlik.models.checks import as_chain_model
from markovlik.prediction.process import FirstOrder
from markovlik.prediction.verbs import SequenceFit
from markovlik.summary import Section, labelled
from markovlik.text import listed


@dataclass(eq=False, repr=False)
class Fit(SequenceFit, LikelihoodFit):
    """The result of `mk.fit`. `data` has its states in the model's order, under their own labels.

    An interest is a parameter, or a formula in them and in `P(a, b)`, `P(a, b, steps)`, `pi(a)`,
    `stay(a)`, `passage(a, b)` and `absorption(a, b)`.

    Examples
    --------
    >>> import markovlik as mk
    >>> fit = mk.fit(mk.examples.onegin(), mk.models.two_state())
    >>> [round(end, 3) for end in fit.interval("passage(vowel, vowel)")]
    [2.295, 2.336]
    >>> short = mk.fit("011100000011000011000100000110001110011000001100000", fit.model)
    >>> test = short.test("alpha", 0.1)
    >>> round(test.wald, 3), round(test.r, 3), round(test.rstar, 3)
    (1.909, 2.357, 2.35)
    """

    public = "matrix matrix_se matrix_interval model"

    data: Data
    model: Model
    estimator: Method
    solution: Numerical | RowShares | Balanced

    closed_kind, most_profiled = "wilson", np.inf

    def __post_init__(self) -> None:
        self.method, self.theta = self.estimator.name, self.solution.theta
        self.parameters, self.scale = self.model.parameters, self.estimator.scale

    @property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        return self.solution.sandwich

    @property
    def objective(self) -> float:
        return self.solution.value

    @property
    def loglik(self) -> float:
        if not self.estimator.is_likelihood:
            raise NoEstimateError(
                f"{self.method} maximises no likelihood. Its `objective` is the maximum, and "
                "mk.compare_models has its CLIC and BIC."
            )
        return self.objective

    @property
    def n_parameters(self) -> int:
        """Those that the data identify. Of free proportions, only the moves seen are counted."""
        seen = self.data.counts(2) > 0
        if self.model.free_rows:
            return int(seen.sum() - seen.any(axis=1).sum())
        if self.model.balanced:
            return int(np.triu(seen | seen.T).sum() - 1)
        if self.model.proportions and self.model.memoryless:
            return int(seen.any(axis=0).sum() - 1)
        return self.solution.identified

    @cached_property
    def process(self) -> FirstOrder:
        return FirstOrder(self.data.states, self.solution.P)

    @property
    def sample_size(self) -> float:
        return self.data.n_pairs if self.estimator.is_likelihood else super().sample_size

    @property
    def n_blocks(self) -> int:
        """Of the robust errors; 0 if there are none."""
        return 0 if self.blocks is None else len(self.blocks.sizes)

    @property
    def blocks(self) -> Blocks | None:
        return self.solution.blocks

    @cached_property
    def matrix(self) -> pd.DataFrame:
        return labelled(self.solution.P, self.data.states)

    @cached_property
    def matrix_se(self) -> pd.DataFrame:
        return labelled(self.solution.matrix_errors(robust=False), self.data.states)

    @cached_property
    def reasons(self) -> dict[str, str]:
        names, k = self.parameters, len(self.data.states)
        blank = np.flatnonzero(np.isnan(self.theta)).tolist()
        unseen = [s for s, n in zip(self.data.states, self._left, strict=True) if not n]
        reason = f"{self.method} cannot identify it from these data."
        if unseen:
            reason += f" No step out of {listed(unseen)} was seen."
        if not self.model.free_rows:
            return {names[i]: reason for i in blank}
        by_row = [
            reason if n else f"State {state!r} is never left, so its row cannot be estimated."
            for state, n in zip(self.data.states, self._left, strict=True)
        ]
        return {names[i]: by_row[i // (k - 1)] for i in blank}

    @property
    def matching(self) -> list[str]:
        """A note on which state is which, if the data's labels are not the model's."""
        return matching_note(self.model, self.data)

    @cached_property
    def notes(self) -> list[str]:
        notes = [*self.matching, *super().notes, self._about_blocks()]
        searched = isinstance(self.solution, Numerical)
        if searched and self.estimator.needs_equilibrium and not self.sandwich.objective.runs.known:
            notes.append(
                f"The table comes from many runs of unknown lengths, so {self.method}'s SE is the "
                "larger of those for one long run and for separate windows."
            )
        return notes

    @property
    def scope(self) -> str:
        """Where one or two of several records hold nearly everything, a sentence that says so."""
        if not isinstance(self.data, Sequences) or self.data.clustered or len(self.data.starts) < 2:
            return ""
        names = [self.data.names[i] for i in self.data.store.dominant]
        which = "that record" if len(names) == 1 else "those records"
        share = "All" if len(names) == len(self.data.starts) else "Nearly all"
        return (
            f"{share} the steps are in {listed(names)}, so the intervals describe {which} "
            "alone, and not others of the same kind."
        )

    def matrix_interval(
        self, *, confidence_level: float = 0.95
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The default interval's lower and upper limits for every entry of the matrix."""
        k = len(self.data.states)
        ends = self.entry_limits(*np.divmod(np.arange(k * k), k), confidence_level)
        low, high = (labelled(end.reshape(k, k), self.data.states) for end in ends.T)
        return low, high

    def entry_limits(self, a: Array, b: Array, level: float) -> Array:
        """The default limits of the entries P[a, b], of shape (entries, 2)."""
        p = self.solution.P[a, b]
        if self.default_kind(True) == "wilson":
            errors = [self.solution.matrix_errors(robust=x)[a, b] for x in (False, True)]
            return self._wilson(p, errors, self._trials[a], level)
        ends, moving = np.stack([p, p], axis=-1), self.model.moving[a, b]
        if moving.any():
            a, b = a[moving], b[moving]
            samples = self.model.values(self.model.probes)[:, a, b].round(13)
            _, first, same = np.unique(samples, axis=1, return_index=True, return_inverse=True)
            profile = Profile(self.sandwich, entries(self.model, a[first], b[first]))
            ends[moving] = intervals.limits(profile, self.default_kind(False), level)[
                0, same.ravel()
            ]
        return ends

    def derived_limits(self, found: derived.Quantities, level: float) -> Array:
        """The limits, (quantities, 2), of some functions of P."""

        def errors_along(slopes: Array) -> Array:
            model_based, robust = self.solution.errors_along(slopes)
            return self.wider_error(model_based, robust, level)

        P = np.nan_to_num(self.solution.P)
        unseen = P == 0
        if not self.model.free_rows:
            unseen = unseen & self.model.moving
        return derived.limits(
            found, level, P=P, left=self._left, unseen=unseen, errors_along=errors_along
        )

    def wider_error(self, error: Array, robust: Array, level: float) -> Array:
        """The standard error whose normal margin is the default one."""
        noisy = cutoff(level, self.solution.df) / cutoff(level)
        return wider_error(noisy * error, robust, self.blocks, level)

    def sections(self) -> list[Section]:
        text = (
            f"{self.estimator.label} fit of the {self.model.name} model to {self.data.description}."
        )
        estimates = self.estimates_section(text, self.data.notes)
        return [estimates, Section("Fitted matrix", "", self.matrix)]

    def gist(self) -> str:
        return f"{self.model.name} model, {self.data.description}; {super().gist()}"

    def quantity(self, interest: str) -> Interest:
        return chain_interest(interest, self.model, self.data.states, self.solution.P)

    def is_plain(self, interest: str) -> bool:
        """A parameter, or one quantity of the chain on its own."""
        return interest in self.parameters or lone_call(interest, self.data.states) is not None

    def errors(self, *, robust: bool) -> Array:
        return self.solution.errors(robust=robust)

    def default_kind(self, is_parameter: bool) -> str:
        short = self.data.n_pairs < SHORT
        small = short and isinstance(self.data, Sequences) and len(self._left) <= FEW_STATES
        if is_parameter and self.model.proportions and not small:
            return "wilson"
        if not (short and self.estimator.is_likelihood):
            return "robust"
        return "robust rstar" if self.widened else "rstar"

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        if kind == "robust" and self._too_short:
            return np.full((len(self.theta) if interest is None else 1, 2), np.nan), False
        if kind == "wilson" and interest is not None and interest not in self.parameters:
            return self._derived(interest, level), False
        return super().limits(interest, kind, level)

    def closed_limits(self, at: slice | list[int], level: float) -> Array:
        trials = np.full(len(self.theta), self._left.sum())
        if self.model.free_rows:
            trials = self._left.repeat(len(self._left) - 1)
        errors = [self.errors(robust=robust)[at] for robust in (False, True)]
        return self._wilson(self.theta[at], errors, trials[at], level)

    def _derived(self, interest: str, level: float) -> Array:
        call = lone_call(interest, self.data.states)
        assert call is not None
        a, b = np.array([[call.a], [call.b]])
        if call.name == "stay":
            with np.errstate(divide="ignore"):
                return 1 / (1 - self.entry_limits(a, a, level))
        if call.name == "P" and call.steps == 1:
            return self.entry_limits(a, b, level)
        chain = LongRun(self.data.states, self.solution.P)
        found = derived.single(chain, call)
        if not len(found.values) and chain.unknown:
            raise NoEstimateError(
                f"{interest} has no finite value, or depends on what follows "
                f"{listed(chain.unknown)}, which was never left. If it cannot be left, declare it "
                "absorbing in mk.fitted_chain, whose tables have intervals."
            )
        if not len(found.values):
            raise NoEstimateError(f"{interest} has no finite value at the estimate.")
        return self.derived_limits(found, level)

    def _no_interval(self, kind: str) -> str:
        if kind == "wilson":
            return f"{self.method} cannot identify it from these data."
        if kind == "robust" and self._too_short:
            return (
                f"{self.method}'s interval needs {STEPS_EACH} steps for each parameter. Use ML's."
            )
        return super()._no_interval(kind)

    @property
    def _too_short(self) -> bool:
        needed = 0 if self.estimator.keeps_moves else STEPS_EACH * len(self.theta)
        return self.data.n_pairs < min(needed, SHORT) and not self.model.proportions

    def _about_blocks(self) -> str:
        if not isinstance(self.data, Sequences):
            return "A table of counts has no robust SE, so its intervals are model-based."
        if not self.n_blocks:
            return f"The data are too short for a robust SE. {self.scope}".strip()
        parts = "sites" if self.data.sites else "sequences"
        if not self.data.clustered:
            parts = "stretches of the data"
        elif self.data.store.n_blocks < len(self.data.starts):
            parts = f"groups of {parts}"
        within = (
            "Robust SEs are cluster-robust: they allow for any dependence within each of "
            f"{self.n_blocks:,} {parts}."
        )
        return f"{within} {self.scope}".strip()

    @cached_property
    def _left(self) -> Array:
        return self.data.counts(2).sum(axis=1)

    @property
    def _trials(self) -> Array:
        """For a model of proportions, how many observations each row of P rests on."""
        return np.full_like(self._left, self._left.sum()) if self.model.memoryless else self._left

    def _wilson(self, p: Array, errors: list[Array], trials: Array, level: float) -> Array:
        """Wilson's limits at the number of trials that the wider margin is worth."""
        return wilson_at(p, self.wider_error(errors[0], errors[1], level), trials, level)


def as_fit(given: object) -> Fit:
    """A fit, or the ML fit of what `mk.analyse` gives."""
    fit = getattr(given, "ml", given)
    if isinstance(model := getattr(fit, "model", None), HiddenModel):
        as_chain_model(model)  # refuses it, with the reason
    if not isinstance(fit, Fit):
        raise MarkovlikError(f"Give what mk.fit or mk.analyse returns, not {given!r:.60}.")
    return fit
