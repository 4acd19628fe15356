"""Candidate models for the same visits: AIC, BIC, and likelihood-ratio tests where they hold.

One model is nested in another if the larger can give every set of rates that the smaller can.
Twice the gain in log-likelihood then tends to χ² with d, the difference in parameters, degrees of
freedom. If the smaller model forbids a move, it lies on the boundary of the larger. For one rate
at 0 the limit is the mixture ½χ²(d − 1) + ½χ²(d). For several it depends on the information, and
where effects act on the forbidden move they vanish with it; then no p-value is given.

Subjects who differ inflate the gain. So the p-value is the larger of that one and the robust one,
and the robust criteria count tr(J⁻¹K) parameters where that is more, with K from subjects' scores.
For a term that depends on time alone, both also allow for shocks that the subjects share.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from markovlik.common import Array
from markovlik.engine import nested
from markovlik.errors import DataError, ModelError
from markovlik.panel.result import PanelFit
from markovlik.summary import Result, Section

NO_TEST = {
    "several rates at 0": "the smaller model lies on the boundary in several rates, so the "
    "statistic is not χ². Compare by AIC, or drop one move at a time.",
    "effects on a rate at 0": "effects on the forbidden move have no meaning in the smaller model, "
    "so the statistic is not χ². Test the move without its effects.",
    "irregular fit": "a rate outside the test is at 0, or a parameter is not identified, so the "
    "statistic is not χ². Simplify both models until each parameter has an estimate.",
    "lower peak": "the larger model fits worse than one it contains, so its search ended on a "
    "lower peak. Do not rely on that fit.",
}


class PairTest(NamedTuple):
    """`plain` is the p-value that assumes the model. `obstacle` is a key of `NO_TEST`, or ""."""

    statistic: float
    df: int
    p: float = np.nan
    plain: float = np.nan
    on_boundary: bool = False
    obstacle: str = ""

    @property
    def law(self) -> str:
        mixture = f"½χ²({self.df - 1}) + ½χ²({self.df})"
        return self.obstacle or (mixture if self.on_boundary else f"χ²({self.df})")


@dataclass(frozen=True, eq=False, repr=False)
class PanelComparison(Result):
    """`table` has a row for each model, and `tests` one for each nested pair, of those `found`."""

    public = "tests best n_subjects"

    table: pd.DataFrame
    found: dict[tuple[str, str], PairTest]
    n_subjects: int

    @cached_property
    def tests(self) -> pd.DataFrame:
        rows = [(*pair, x.statistic, x.df, x.p, x.law, x.plain) for pair, x in self.found.items()]
        columns = ["smaller", "larger", "statistic", "df", "p-value", "law", "model-based p"]
        return pd.DataFrame(rows, columns=columns).astype({"law": str})

    @property
    def best(self) -> str:
        """The model with the lowest robust AIC."""
        return str(self.table["robust AIC"].idxmin())

    @property
    def sentence(self) -> str:
        sentences = []
        for name in ("AIC", "BIC"):
            gaps = self.table[f"robust Δ{name}"].sort_values(kind="stable")
            lead = f", by {gaps.iloc[1]:.1f}" if len(gaps) > 1 else ""
            sentences.append(f"Lowest robust {name}: {gaps.index[0]}{lead}.")
        return " ".join(sentences)

    def sections(self) -> list[Section]:
        text = (
            f"Lower is better, and BIC has n = {self.n_subjects:,} subjects. The robust criteria "
            "allow for subjects who differ, by counting the effective parameters."
        )
        met = {test.obstacle for test in self.found.values()}
        notes = [f"No p-value for {key}: {why}" for key, why in NO_TEST.items() if key in met]
        if any(test.on_boundary for test in self.found.values()):
            notes.append("A rate of 0 is on the boundary, so its test uses a mixture of χ² laws.")
        about = (
            "Nested pairs only. The p-value allows for subjects who differ; the model-based p "
            "does not."
        )
        tests = Section("Likelihood-ratio tests", about, self.tests, notes)
        none = Section(tests.title, "No model is nested in another, so there is no test.")
        first = ["robust ΔAIC", "robust ΔBIC"]
        table = self.table[first].join(self.table.drop(columns=first))
        candidates = Section("Candidates", text, table)
        return [Section("Summary", self.sentence), candidates, none if self.tests.empty else tests]


def compare_panels(fits: Mapping[str, PanelFit] | Sequence[PanelFit]) -> PanelComparison:
    """Compare fits to the same observations, given as a list or by name.

    Examples
    --------
    >>> from markovlik.panel import example, fit_panel
    >>> panel, model = example.cohort(), {"allowed": example.MOVES, "exact": ["dead"]}
    >>> treated = fit_panel(panel, **model, covariates={"arm": ["well -> mild"]})
    >>> result = compare_panels({"plain": fit_panel(panel, **model), "treated": treated})
    >>> result.best, result.tests["law"].tolist()
    ('treated', ['χ²(1)'])
    """
    if isinstance(fits, Sequence):
        fits = {f"model {i}": fit for i, fit in enumerate(fits, 1)}
    if not (
        isinstance(fits, Mapping) and fits and all(isinstance(f, PanelFit) for f in fits.values())
    ):
        raise ModelError("compare_panels takes a list or a dict of what fit_panel returns.")
    (name, first), *others = fits.items()
    for other_name, other in others:
        if reason := difference(first, other):
            raise DataError(f"'{name}' and '{other_name}' cannot be compared: {reason}")
    table = nested.criteria({x: (f.loglik, f.n_parameters, f.sample_size) for x, f in fits.items()})
    table.insert(0, "parameters", [fit.n_parameters for fit in fits.values()])
    table.insert(0, "log-likelihood", [fit.loglik for fit in fits.values()])
    robust = {x: (f.loglik, _effective(f), f.sample_size) for x, f in fits.items()}
    table["effective parameters"] = [count for _, count, _ in robust.values()]
    cautious = nested.criteria(robust)
    table[[f"robust {name}" for name in cautious]] = cautious
    found = {
        (a, b): test
        for (a, small), (b, large) in permutations(fits.items(), 2)
        if small.n_parameters < large.n_parameters and (test := _test(small, large))
    }
    return PanelComparison(table, found, first.panel.n_subjects)


def _effective(fit: PanelFit) -> float:
    """The count of parameters. An effect of time alone may count for more under shared shocks."""
    sandwich = fit.sandwich
    excess = np.fmax(np.sum(sandwich.information * (sandwich.robust - sandwich.covariance)), 0)
    if sandwich.times is not None:
        timed = ~np.isnan(sandwich.times.df) & fit.model.loading[1:].any(axis=(0, 1))
        own = np.ix_(timed, timed)
        more = sandwich.robust_by_time[0][own] - np.nan_to_num(sandwich.robust[0][own])
        excess += max(np.sum(np.linalg.pinv(sandwich.covariance[0][own]) * more), 0)
    return fit.n_parameters + float(excess)


def difference(one: PanelFit, other: PanelFit) -> str:
    """Why two likelihoods are not of the same observations, or "" if they are."""

    def observed(fit: PanelFit) -> list[Array]:
        p = fit.panel
        ends = np.stack([p.opening, p.opening + 1])
        return [p.time[ends], np.array(p.states, object)[p.state[ends]]]

    def timed(fit: PanelFit) -> set[str]:
        return set(np.array(fit.model.states)[fit.model.exact | fit.panel.exact_times])

    def codes(fit: PanelFit) -> set[tuple[str, frozenset[str]]]:
        meanings = (frozenset(np.array(fit.model.states)[row]) for row in fit.model.codes)
        return {x for x in zip(fit.panel.states, meanings, strict=True) if x[1] != {x[0]}}

    if one.panel is not other.panel and not all(
        map(np.array_equal, observed(one), observed(other))
    ):
        return (
            f"they were fitted to different observations ({one.panel.description}; "
            f"{other.panel.description}). Fit both to the same visits in the same unit of time. "
            "Where covariates are missing, fit both to panel.complete(covariates)."
        )
    if timed(one) != timed(other):
        return (
            "they differ in which states are exactly timed, so one likelihood has densities where "
            "the other has probabilities. Choose by how the times were recorded."
        )
    if codes(one) != codes(other):
        return "they give the censoring codes different meanings, so their data differ."
    return ""


def _flat(fit: PanelFit) -> Array:
    """The flat directions, but for a first true state that nobody had, which does no harm."""
    flat = fit.sandwich.flat[0].copy()
    flat[fit.model.starting.places] = 0
    return flat


def _test(small: PanelFit, large: PanelFit) -> PairTest | None:
    """None unless the models are nested."""
    if (tangent := _tangent(small, large)) is None:
        return None
    gain, df = large.objective - small.objective, large.n_parameters - tangent.shape[1]
    if df < 1:
        return None
    statistic, flat = 2 * gain if abs(gain) > 1e-5 else 0.0, _flat(large)
    gone = ~np.isin(large.model.names, small.model.names)
    vanishing = large.model.loading[:, gone].any(axis=(0, 1))
    at_zero = np.array(large.model.loading[0, gone].any(axis=0))
    odds = slice(len(large.model.leading), None)
    at_zero[odds] = ~tangent[odds].any(axis=1)
    reasons = {
        "lower peak": gain < -1e-3,
        "several rates at 0": at_zero.sum() > 1,
        "effects on a rate at 0": (vanishing & ~at_zero).any(),
        "irregular fit": (_flat(small) ** 2).sum() > 0.01 or (flat[~at_zero] ** 2).sum() > 0.01,
    }
    for reason, applies in reasons.items():
        if applies:
            return PairTest(statistic, df, obstacle=reason)
    statistic = max(statistic, 0.0)
    held = np.eye(len(flat))[
        :, at_zero & ((flat**2).sum() > 0.01)
    ]  # a rate that is 0 in both has no spread
    contrasts = nested.across(np.hstack([tangent, held]))
    adjusted = statistic  # to the χ² with the robust p-value, where that is the larger
    if contrasts.size and statistic:
        robust = nested.robust_pvalue(large.sandwich, contrasts, statistic)
        adjusted = np.fmin(statistic, chdtri(contrasts.shape[1], robust))
    dfs = [df - 1, df] if at_zero.any() else [df]
    p, plain = (
        float(np.mean([chdtrc(d, x) if d else x == 0 for d in dfs])) for x in (adjusted, statistic)
    )
    return PairTest(statistic, df, p, plain, bool(at_zero.any()))


def _tangent(small: PanelFit, large: PanelFit) -> Array | None:
    """How the larger model's θ follows the smaller's, or None if it cannot give the same rates."""
    own_errors, all_errors = (
        [fit.parameters[place] for place in fit.model.recording.places] for fit in (small, large)
    )
    if own_errors and bool(len(small.model.entries)) != bool(len(large.model.entries)):
        return None
    if not {*small.model.names, *own_errors} <= {*large.model.names, *all_errors}:
        return None
    kept = [large.model.names.index(name) for name in small.model.names]
    vanishing = np.delete(large.model.loading, kept, axis=1).any(axis=(0, 1))
    if large.model.loading[0, kept][:, vanishing].any():
        return None
    # Every interval's covariates, at times that visit every period.
    opening = np.resize(large.panel.opening, max(large.panel.n_intervals, 500))
    times = np.linspace(large.panel.time.min(), large.panel.time.max(), 97)
    times = np.random.default_rng(0).permutation(
        np.resize([*times, *large.model.cuts, *small.model.cuts], len(opening))
    )
    own = np.resize(small.panel.opening, len(opening))
    z = [x.model.z_at(x.visits.x[at], times) for x, at in ((large, opening), (small, own))]
    R = np.linalg.qr(np.hstack(z) / np.sqrt(len(opening)), mode="r")  # it stands for all the rows
    loadings = large.model.loading[:, kept], small.model.loading
    designs = [
        np.tensordot(part, loading, 1).reshape(-1, loading.shape[-1])
        for part, loading in zip(np.split(R, [z[0].shape[1]], axis=1), loadings, strict=True)
    ]
    outer, inner = designs
    tangent = np.linalg.lstsq(outer, inner)[0]
    tangent[abs(tangent) < 1e-12] = 0
    for name in own_errors:
        tangent[large.parameters.index(name), small.parameters.index(name)] = 1
    if abs(outer @ tangent - inner).max() > 1e-7:
        return None
    # Both models leave free the shares of the first states that the smaller can have.
    model = large.model
    had = {small.model.states[s] for s in small.model.first_states}
    had |= {model.states[s] for s in model.entries}
    shared = np.array([model.states[s] in had for s in model.first_states[1:]], bool)
    free = np.eye(model.size)[:, model.starting.places[shared]]
    return np.hstack([np.delete(tangent, small.model.starting.places, axis=1), free])
