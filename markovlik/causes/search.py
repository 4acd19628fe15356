"""`explain`: fit each cause that the data allow, growing each model while its BIC falls."""

from typing import Any

import numpy as np

from markovlik.causes.candidate import PLAIN, Candidate
from markovlik.causes.columns import Columns, columns_of
from markovlik.causes.result import Explanation
from markovlik.common import Progress, silent, stages
from markovlik.data import Data
from markovlik.data.counting import widest_window
from markovlik.errors import DataError, LimitError, MarkovlikError, NoEstimateError
from markovlik.io import as_data
from markovlik.limits import MAX_DEFAULT_ORDER, MAX_EXPLAINED_SYMBOLS
from markovlik.order.suspects import Steps

_STARTS = 8
"""Of a search for hidden states. They are enough to rank it."""
_MOST_HARMONICS, _MOST_COLUMNS, _MOST_CLASSES, _MOST_REGIMES = 6, 4, 4, 3
_LONG_RUN = 25
"""The length of a typical step's run, below which regimes cannot be told from classes."""
_WITHIN_REACH = 0.75
"""A third regime is dear, so it is tried only if two gain this share of what the leader does."""
_RARE_SWITCH = 0.1
"""Switches for each record, below which the records differ and their stretches do not."""


def explain(data: object, *, progress: Progress = silent) -> Explanation:
    """Rank the reasons why one first-order chain may not describe the data.

    The candidates are that chain, a longer memory, a season, a trend, the data's other columns,
    classes of records and regimes along them. All are scored by BIC on the same steps.

    Examples
    --------
    >>> found = explain("AAB" * 100)
    >>> found.best, found.fits["memory"].contexts
    ('memory', ['B', 'AA', 'BA'])
    """
    data = as_data(data)
    if data.codes is None or data.sites:
        raise DataError(
            "Causes are sought along sequences, and these data are counts or aligned sites. Give "
            "the sequences themselves."
        )
    if data.n_symbols > MAX_EXPLAINED_SYMBOLS:
        raise LimitError(
            f"Causes are sought in at most {MAX_EXPLAINED_SYMBOLS:,} symbols, and there are "
            f"{data.n_symbols:,}. Use a part of the data, such as data.prefix(1_000_000)."
        )
    search = _Search(data)
    jobs = {
        "season": search.season,
        "trend": search.trend,
        "covariates": search.covariates,
        "classes": search.classes,
        "memory": search.memory,
        "regimes": search.regimes,
    }
    found, skipped = search.found, {}
    for cause, report in stages(progress, jobs, [1, 1, 2, 2, 1, 8]):
        try:
            found.append(jobs[cause](report))
        except MarkovlikError as error:
            skipped[cause] = str(error)
        report(1.0)
    # Rounding keeps the order above between models that are the same but for their names.
    ranked = sorted(found, key=lambda x: round(x.bic - search.plain.bic, 4))
    return Explanation(data, {x.cause: x for x in ranked}, skipped, search.columns)


class _Search:
    def __init__(self, data: Data) -> None:
        self.plain = Candidate.of(data, PLAIN, {})
        self.found = [self.plain]
        self.data, self.steps = data, Steps(data)
        self.columns: Columns = columns_of(data, self.steps)
        self.longest = int(self.steps.depth.max()) + 1

    def season(self, progress: Progress) -> Candidate:
        if self.steps.month is None:
            raise NoEstimateError("It needs dates that span two years, with a few steps in each.")
        ladder = [{"season": count} for count in range(1, _MOST_HARMONICS + 1)]
        return self._climb("season", ladder, progress)

    def trend(self, progress: Progress) -> Candidate:
        if not np.ptp(self.steps.time):
            raise NoEstimateError("It needs steps at different times.")
        return self._climb("trend", [{"trend": True}], progress)

    def covariates(self, progress: Progress) -> Candidate:
        """The columns join in the order of their gains, and each stays if BIC falls."""
        gains = {name: self.steps.gain(part) for name, part in self.columns.parts.items()}
        if not gains:
            raise NoEstimateError("It needs groups, or another column that is complete and varies.")
        ranked = sorted(gains, key=lambda name: -gains[name])[:_MOST_COLUMNS]
        best = None
        for name, report in stages(progress, [x for x in ranked if gains[x]] or ranked[:1]):
            names = [*(best.options["covariates"] if best and self._helps(best) else []), name]
            try:
                found = self._fit("covariates", {"covariates": names}, report)
                best = found if best is None or found.bic < best.bic else best
            except MarkovlikError as error:
                failure = error
        if best is None:
            raise failure
        return best

    def classes(self, progress: Progress) -> Candidate:
        if len(self.data.starts) < 3:
            raise NoEstimateError("It needs several records.")
        ladder = [{"classes": count, "starts": _STARTS} for count in range(2, _MOST_CLASSES + 1)]
        return self._climb("classes", ladder, progress)

    def regimes(self, progress: Progress) -> Candidate:
        if 2 * self.steps.depth.mean() < _LONG_RUN:
            raise NoEstimateError(f"It needs unbroken runs of about {_LONG_RUN} steps or more.")
        found, counts = [], range(2, _MOST_REGIMES + 1)
        for order, report in stages(progress, (0, 1)):
            ladder = [{"regimes": count, "order": order, "starts": _STARTS} for count in counts]
            try:
                found.append(self._climb("regimes", ladder, report))
            except MarkovlikError as error:
                failure = error
        if not found:
            raise failure
        best = min(found, key=lambda x: x.bic)
        if not best.fit.withheld:
            visits, records = best.fit.overview()["visits"].sum(), len(self.data.starts)
            if records > 2 and visits < (1 + _RARE_SWITCH) * records:
                raise NoEstimateError("Its regimes hardly ever switch, so they are classes.")
        return best

    def memory(self, progress: Progress) -> Candidate:
        """Contexts as long as could recur, at the chain's own entropy, and then merged."""
        if self.longest < 2:
            raise NoEstimateError("It needs three symbols in a row.")
        entropy = max(-self.plain.loglik / self.plain.steps, 1e-3)
        widest = widest_window(len(self.data.states)) - 1
        order = min(np.log(self.plain.steps) / entropy, MAX_DEFAULT_ORDER, widest, self.longest)
        merged = self._fit("memory", {"order": max(int(order), 2), "merge": True}, progress)
        return merged if merged.fit.tree.depth > 1 else self._fit("memory", {"order": 2}, silent)

    def _climb(self, cause: str, ladder: list[dict[str, Any]], progress: Progress) -> Candidate:
        """The last of ever larger models before BIC rises; the first if it is no help."""
        best = None
        for options, report in stages(progress, ladder):
            try:
                found = self._fit(cause, options, report)
            except MarkovlikError:
                if best is None:
                    raise
                break
            if best is not None and found.bic >= best.bic:
                break
            if not self._helps(best := found) or (cause == "regimes" and self._trails(best)):
                break
        assert best is not None
        return best

    def _helps(self, candidate: Candidate) -> bool:
        return candidate.bic < self.plain.bic

    def _trails(self, candidate: Candidate) -> bool:
        lead = self.plain.bic - min(x.bic for x in self.found)
        return self.plain.bic - candidate.bic < _WITHIN_REACH * lead

    def _fit(self, cause: str, options: dict[str, Any], progress: Progress) -> Candidate:
        found = Candidate.of(self.data, cause, options, progress)
        smaller = found.parameters <= self.plain.parameters
        # Such a model could win by its size alone, and explain nothing that the chain missed.
        if smaller and found.loglik <= self.plain.loglik + 1e-6:
            raise NoEstimateError("It adds nothing to the first-order chain.")
        return found
