"""The answer of `select_order`, and the other methods' answers beside it.

A run of tests m = 1, ..., M gives an order in two ways. *First*: stop at the first m that is not
significant at `level`, and report m − 1. *Largest*: report the largest m with p ≤ level/M.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, reports_progress, silent, stage
from markovlik.data import Data, Sequences
from markovlik.errors import LimitError
from markovlik.order.criteria import fluctuations, information_criteria, sharpest_drop
from markovlik.summary import TINY_P, Result, Section, as_text
from markovlik.text import several

DEFAULT = "Moment test (default)"
_CLEAR = 0.01
_CONFIRMATION = "Within-context permutation"
_TESTS = {"p_randomisation": "Randomisation", "p_gamma": "Gamma test", "p_phi": "φ-divergence"}
_HEADINGS = {
    "cmi": "CMI",
    "cmi_limit": "CMI limit",
    "bias_limit": "bias limit",
    "G2": "G²",
    "X2": "X²",
    "p_moment": "p, moment",
    "p_within_context": "p, within context",
    "p_randomisation": "p, randomisation",
    "p_gamma": "p, gamma",
    "p_phi": "p, φ",
}


def _largest(significant: Array) -> int:
    return int(np.flatnonzero(significant).max(initial=-1)) + 1


def _first(significant: Array) -> int:
    return int(np.cumprod(significant).sum())


@dataclass(frozen=True, eq=False, repr=False)
class OrderSelection(Result):
    """The order of a chain and the evidence for it.

    Attributes
    ----------
    table : DataFrame
        A row for each order m tested: `windows`, `cmi` with its significance limit `cmi_limit`
        and its `bias_limit`, `G2`, the moment test's `X2`, `p_moment` and `significant`, and the
        other tests' p-values.
    k : int
        The number of states that occur.
    """

    public = "order answer comparison criteria"

    data: Data
    table: pd.DataFrame
    k: int
    level: float
    surrogates: int
    notes: list[str]
    _kept: list[tuple[pd.DataFrame, str]] = field(default_factory=list, init=False)

    @property
    def order(self) -> int:
        """The largest order that the moment test finds significant, or 0."""
        return _largest(self.table["significant"].to_numpy())

    @property
    def firm_order(self) -> int:
        """The order at a fifth of the level. If it is lower, `order` rests on a marginal test."""
        return _largest(self.table["p_moment"].to_numpy() * self.max_order <= self.level / 5)

    @property
    def max_order(self) -> int:
        return len(self.table)

    @property
    def reach(self) -> int:
        """The highest order at which the data left anything to test."""
        return _largest(self.table["cmi_limit"].notna().to_numpy())

    @property
    def headline(self) -> str:
        """The answer in a few words."""
        order = self.order
        if not self.reach:
            return "These data cannot show an order"
        if order == 0:
            return "Order 0: no sign that a symbol depends on earlier ones"
        past = several(order, "symbol")
        if order == self.max_order == 1:
            return "Order 1 or more: the last symbol helps to predict the next"
        if order == self.max_order:
            return f"Order {order} or more: at least the last {past} help to predict the next"
        if order == 1:
            return "Order 1: only the last symbol helps to predict the next"
        return f"Order {order}: the last {past} help to predict the next"

    @property
    def answer(self) -> str:
        """The answer in plain sentences, with how high the data could see."""
        return f"{self.headline}. {self.caveat}"

    @property
    def caveat(self) -> str:
        """What the data could and could not see, and whether permutation agrees."""
        order, top, reach = self.order, self.max_order, self.reach
        if order == top and self.data.n_windows(top + 2):
            text = "That is the highest order tried, so the memory may be longer."
        elif order == top:
            text = f"No higher order can be tested: the data hold no words of {top + 2} symbols."
        else:
            text = f"There is no evidence of an order above {order}; orders up to {top} were tried."
            if (p := self.table["p_moment"].iloc[order]) <= self.level:
                text = (
                    f"There is no evidence of an order above {order} once the {top} orders tried "
                    f"are allowed for, though order {order + 1} alone has p = {p:.2g}."
                )
            clear = sum(n >= self.k**m for m, n in self.table["windows"].items())
            if reach < top:
                where = f"Above order {reach}" if reach else "At each of them"
                text += f" {where} the data are too few or too regular to leave anything to test."
            if clear < reach:
                text += (
                    f" Above order {clear} the possible histories outnumber the observations, so "
                    "only strong dependence would show."
                )
        if self.firm_order < order:
            text += (
                f" Order {order} passes narrowly: at level {self.level / 5:g} in place of "
                f"{self.level:g} the answer would be {self.firm_order}."
            )
        if order > 1:
            text += (
                " An order above 1 need not be memory: a season, a trend, records that differ "
                "and hidden regimes all look like memory to a test of order."
            )
        if "p_within_context" in self.table:
            other = self._by_largest("p_within_context")
            verb = "agrees" if other == order else f"gives order {other}: the evidence is marginal"
            text += f" {_CONFIRMATION} {verb}."
        return text

    @property
    def criteria(self) -> pd.DataFrame:
        """Log-likelihood, parameters, AIC, BIC and the Peres–Shields fluctuation, by order."""
        return self._criteria()[0]

    @reports_progress
    def compare(self, *, progress: Progress = silent) -> pd.DataFrame:
        """`comparison`, with progress: it counts the words again, which on a genome takes long."""
        self._criteria(progress)
        progress(1.0)
        return self.comparison

    def _criteria(self, progress: Progress = silent) -> tuple[pd.DataFrame, str]:
        """The criteria, and the reason in case the fluctuations give no order."""
        if not self._kept:
            table = information_criteria(self.data, self.max_order, stage(progress, 0, 0.3))
            delta, reason = self._fluctuations(stage(progress, 0.3, 1))
            self._kept.append((table.assign(fluctuation=delta), reason))
        return self._kept[0]

    def _fluctuations(self, progress: Progress) -> tuple[Array, str]:
        width = self.max_order + 2
        missing = np.full(width - 1, np.nan)
        if not self.data.n_windows(width):
            return missing, f"needs {width} symbols in a row"
        try:
            words = self.data.words(width, stage(progress, 0, 0.6))
        except LimitError:
            return missing, f"needs more different words of {width} symbols than the limit"
        return fluctuations(words, stage(progress, 0.6, 1)), "finds no fluctuation to compare"

    def _by_largest(self, column: str) -> int:
        return _largest(self.table[column].to_numpy() * self.max_order <= self.level + 1e-15)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Each method's order and rule. Where a method gives no order, the rule says why."""
        table, (criteria, reason) = self.table, self._criteria()
        largest = f"largest order with p ≤ {self.level:g}/{self.max_order}"
        first = f"stop at the first p > {self.level:g}"
        rows: dict[str, tuple[int | None, str]] = {DEFAULT: (self.order, largest)}
        if "p_within_context" in table:
            rows[_CONFIRMATION] = self._by_largest("p_within_context"), largest
        for column, name in _TESTS.items():
            if column in table:
                rows[f"{name}, first"] = _first(table[column].to_numpy() <= self.level), first
                rows[f"{name}, largest"] = self._by_largest(column), largest
        above = table["cmi"].to_numpy() > np.maximum(table["bias_limit"].to_numpy(), 1e-14)
        rows["CMI bias limit"] = _first(above), "stop at the first CMI within twice its bias"
        for name in ("AIC", "BIC"):
            rows[name] = int(criteria[name].argmin()), f"smallest {name}"
        drop = sharpest_drop(criteria["fluctuation"].to_numpy())
        rows["Peres–Shields"] = drop, "sharpest drop in fluctuation; never 0" if drop else reason
        orders, rules = zip(*rows.values(), strict=True)
        columns = {"order": pd.array(orders, dtype="Int64"), "rule": rules}
        return pd.DataFrame(columns, index=pd.Index(list(rows), name="method"))

    def brief(self) -> list[Section]:
        """The answer and the tests that were asked for, without the rival rules."""
        tests = self.tests_section(without=["bias_limit", "p_gamma", "p_phi"])
        return [self._answer_section(), tests]

    def __str__(self) -> str:
        rest = (
            "For other rules, such as AIC and BIC, print result.to_text(), or add --all to "
            "`markovlik order`."
        )
        return as_text(self.brief(), rest)

    def _answer_section(self) -> Section:
        notes = [self.data.description, *self.data.notes, *self.notes]
        if self.order > 1 and isinstance(self.data, Sequences):
            notes.insert(0, "Next, `markovlik explain` or mk.explain fits each possible cause.")
        return Section("Order", self.answer, notes=notes)

    def sections(self) -> list[Section]:
        return [
            self._answer_section(),
            self.tests_section(),
            self.comparison_section(),
            self.criteria_section(),
        ]

    def tests_section(self, without: Sequence[str] = ()) -> Section:
        table = self.table.drop(columns=list(without))
        notes = [
            "CMI is the conditional mutual information, in nats. It passes its limit when the "
            f"moment test is significant, at p ≤ {self.level:g}/{self.max_order}."
        ]
        if "bias_limit" in table:
            notes.append("On sparse tables the bias limit and the gamma and φ tests mislead.")
        if self.table["cmi_limit"].isna().any():
            notes.append(
                "An order has no CMI limit when the margins fix its CMI; its p-value is 1."
            )
        if (table.filter(["p_moment", *_TESTS]) == 0).any(axis=None):
            notes.append(TINY_P)
        if self.surrogates:
            notes.append(
                f"{self.surrogates:,} surrogates give no p below 1/{self.surrogates + 1:,}."
            )
        text = "Does the symbol m places back add anything to the m − 1 after it?"
        return Section("Tests by order", text, table.rename(columns=_HEADINGS), notes)

    def comparison_section(self) -> Section:
        note = (
            "Methods often disagree. A “first” rule stops at any lag that adds nothing by itself, "
            "and AIC and BIC choose too low an order when histories are many."
        )
        return Section("Methods compared", table=self.comparison, notes=[note])

    def criteria_section(self) -> Section:
        text = (
            "Every order is scored on the same steps, so these criteria can be compared with "
            "those of any other fit to these data."
        )
        criteria, reason = self._criteria()
        notes = [f"Peres–Shields {reason}."] if criteria["fluctuation"].isna().any() else []
        return Section("Information criteria", text, criteria, notes)
