"""The share of records that reach each outcome: in a click log, the conversion rate.

With x of n independent records ending in an outcome, the share is x / n, with Wilson's interval.
That needs no model. It is also the general chain's chance of absorption, averaged over the first
states, since the fitted chain's expected counts of steps are then the observed ones.
"""

from dataclasses import dataclass

import pandas as pd

from markovlik.data import Data
from markovlik.engine.wilson import wilson
from markovlik.errors import NoEstimateError
from markovlik.summary import Result, Section
from markovlik.text import joined, listed


@dataclass(frozen=True, eq=False, repr=False)
class Conversion(Result):
    """`table` has a row for each way to end. `outcomes` are those that `until` named."""

    public = "outcomes sentence"

    table: pd.DataFrame
    outcomes: list[str]
    confidence_level: float

    @property
    def sentence(self) -> str:
        level, records = f"{100 * self.confidence_level:g}%", self.table["records"].sum()
        parts = [
            f"{_percent(share)} reach {listed([name])} ({level} interval {_percent(low)} to "
            f"{_percent(high)})"
            for name, _, share, low, high in self.table.loc[self.outcomes].itertuples()
        ]
        return f"Of {records:,} records, {joined(parts)}."

    def sections(self) -> list[Section]:
        note = "The intervals are Wilson's. They take the records to be independent of one another."
        return [Section("Conversion", self.sentence, self.table, [note])]


def conversion(data: Data, *, confidence_level: float = 0.95) -> Conversion:
    """The share of records that reach each outcome, for data read with `until` and `end`.

    Examples
    --------
    >>> import markovlik as mk
    >>> log = mk.read(b"home cart buy\\nhome cart\\nhome\\nhome buy home", until="buy", end="left")
    >>> conversion(log).sentence
    "Of 4 records, 50% reach 'buy' (95% interval 15% to 85%)."
    """
    ends = list(data.absorbing) if isinstance(data, Data) else []
    outcomes = [state for state in ends if state != data.detected.get("end")]
    if not outcomes:
        raise NoEstimateError(
            "The data name no outcome. Read them with until, such as until='buy', and with end."
        )
    last = pd.Series(data.last_states(), pd.Index(data.states, name="outcome"))
    if unfinished := last.drop(ends).sum():
        raise NoEstimateError(
            f"{unfinished:,} of {last.sum():,} records end before any outcome, and may yet reach "
            "one. If they stopped for good, read the data with end too, such as end='left'."
        )
    counts = last[ends]
    low, high = wilson(counts, counts.sum(), confidence_level)
    table = {"records": counts, "share": counts / counts.sum(), "low": low, "high": high}
    return Conversion(pd.DataFrame(table), outcomes, confidence_level)


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
