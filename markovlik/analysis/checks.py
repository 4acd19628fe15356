"""Does a first-order chain with one transition matrix describe the data?

Each check is a stack of two-way tables whose rows and columns are independent under its null:

- independence: one table, previous against next symbol;
- first against second order: a table for each middle symbol, the one before against the one after;
- constancy: a table for each current state, block of the sequence against next state;
- equality of groups: a table for each current state, group against next state.

Degrees of freedom count the rows and columns that are not empty. The p-value is the moment test's,
which holds its level on sparse tables, where the χ² law of G² and X² does not. For the last two
checks of a chain with few long stays in a state, see homogeneity.py.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from markovlik.analysis.homogeneity import Split, shared_matrix_pvalue
from markovlik.common import Array, Seed, whole
from markovlik.data import Data
from markovlik.data.dataset import FEW_STATES
from markovlik.data.words import count_words, words_of
from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from markovlik.io import as_data
from markovlik.limits import MAX_CONSTANCY_BLOCKS
from markovlik.order.contingency import Tables
from markovlik.summary import Result, Section

LEVEL, FAILS = 0.05, 0.01
_BLOCKS = 4
_WAVES = 20

_INDEPENDENCE = "Independence"
_FIRST_ORDER = "First against second order"
_CONSTANCY = "Constancy along the sequence"
_GROUPS = "Equality between groups"
_FINDINGS = {
    _INDEPENDENCE: "the next state depends on the current one",
    _FIRST_ORDER: "the state before the current one matters too",
    _CONSTANCY: "the transition probabilities change along the sequence",
    _GROUPS: "the groups have different transition probabilities",
}


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """One test. If it could not be made, its numbers are NaN and `reason` says why."""

    name: str
    g2: float = np.nan
    x2: float = np.nan
    df: float = np.nan
    pvalue: float = np.nan
    compared: str = ""
    reason: str = ""
    note: str = ""

    @property
    def rejected(self) -> bool:
        return self.pvalue <= LEVEL

    @property
    def sentence(self) -> str:
        """The finding in plain words."""
        if self.reason:
            return f"{self.name} was not tested. {self.reason}"
        p = "p < 0.0001" if self.pvalue < 1e-4 else f"p = {self.pvalue:.2g}"
        evidence = "evidence" if self.pvalue <= FAILS else "weak evidence"
        evidence = evidence if self.rejected else "no evidence"
        return f"There is {evidence} that {_FINDINGS[self.name]} ({p})."

    def sections(self) -> list[Section]:
        return [Section(self.name, self.sentence, _table([self]), [self.note] * bool(self.note))]


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Result):
    """The four checks of a first-order chain."""

    independence: Check
    first_order: Check
    constancy: Check
    groups: Check

    @property
    def all(self) -> list[Check]:
        return [self.independence, self.first_order, self.constancy, self.groups]

    @property
    def table(self) -> pd.DataFrame:
        return _table(self.all)

    def sections(self) -> list[Section]:
        text = " ".join(check.sentence for check in self.all if not check.reason)
        notes = [check.sentence for check in self.all if check.reason]
        notes += [check.note for check in self.all if check.note]
        if self.first_order.rejected and (self.constancy.rejected or self.groups.rejected):
            notes.append(
                "Constancy and equality are tested as if the chain were of first order. A longer "
                "memory, or records that differ, can also make them fail."
            )
        notes.append(
            "p-values refer X² to its exact mean and variance, so they suit sparse tables."
        )
        if any(check.pvalue == 0 for check in self.all):
            notes.append("A p-value of 0 is below 1e-300.")
        return [Section("Checks of the chain", text, self.table, notes)]


def check_chain(
    data: object,
    *,
    groups: Mapping[str, object] | None = None,
    blocks: int | None = None,
    rng: Seed = 0,
) -> Checks:
    """Test independence, first order, constancy and equality between groups.

    A test that the data do not allow carries its reason. For `blocks` see `check_constancy`,
    and for `groups` see `check_groups`. Those two simulate when visits to a state come in few
    clumps; `rng` seeds that, and by default the same data always give the same p-values.

    Examples
    --------
    >>> checks = check_chain("AABB" * 50)
    >>> checks.first_order.sentence
    'There is evidence that the state before the current one matters too (p < 0.0001).'
    >>> checks.groups.reason
    'It needs two groups: load several files, or name a group column.'
    """
    data = as_data(data)

    def attempt(name: str, check: Callable[[], Check]) -> Check:
        try:
            return check()
        except (NoEstimateError, LimitError) as error:
            return Check(name, reason=str(error))

    return Checks(
        attempt(_INDEPENDENCE, lambda: check_independence(data)),
        attempt(_FIRST_ORDER, lambda: check_first_order(data)),
        attempt(_CONSTANCY, lambda: check_constancy(data, blocks=blocks, rng=rng)),
        attempt(_GROUPS, lambda: check_groups(data if groups is None else groups, rng=rng)),
    )


def check_independence(data: object) -> Check:
    """Test order 0 against order 1.

    >>> check_independence("AAAAABBBBB" * 10).rejected
    True
    """
    return _check(_INDEPENDENCE, Tables.from_dense(as_data(data).counts(2)[None]), "pairs")


def check_first_order(data: object) -> Check:
    """Test order 1 against order 2.

    >>> check_first_order("AABB" * 50).df
    2
    """
    data = as_data(data)
    if not data.has_triples:
        raise NoEstimateError("It needs three states in a row, and these data hold only pairs.")
    if len(data.states) <= FEW_STATES:  # the data have counted their triples already
        return _check(_FIRST_ORDER, Tables.from_dense(data.counts(3).swapaxes(0, 1)), "triples")
    return _check(_FIRST_ORDER, Tables.from_words(words_of(data, 3)), "triples")


def check_constancy(data: object, *, blocks: int | None = None, rng: Seed = 0) -> Check:
    """Test whether the transition probabilities stay the same along the sequence.

    Transitions are grouped by their position in their record, into `blocks` stretches that hold
    about equally many. The default is 4, but 20 or more records of at most 21 symbols are
    compared wave by wave. An alignment read down the sites is cut along the alignment.

    >>> check_constancy("AB" * 50 + "AAABBB" * 20, blocks=2).rejected
    True
    """
    data = as_data(data)
    if blocks is not None and whole("blocks", blocks, 2) > MAX_CONSTANCY_BLOCKS:
        raise MarkovlikError(f"blocks can be at most {MAX_CONSTANCY_BLOCKS:,}, not {blocks:,}.")
    if data.codes is None:
        raise NoEstimateError("A table of counts does not say when each transition happened.")
    starts = np.zeros(1, np.int64) if data.sites else data.starts.astype(np.int64)
    steps = np.maximum(np.diff(np.r_[starts, len(data.codes)]) - 2, 0)
    if steps.max() < 2:
        raise NoEstimateError("Each record holds at most one transition.")
    if blocks is None and steps.max() <= _WAVES <= len(starts):
        edges, unit = np.arange(steps.max()), "waves"
    else:
        edges, unit = _equal_shares(steps, int(blocks or _BLOCKS)), "blocks"
    # A record has an offset for each block that it reaches.
    reached = np.maximum(np.searchsorted(edges, steps), 1)
    block = np.arange(reached.sum()) - np.repeat(np.cumsum(reached) - reached, reached)
    offsets, codes, k = np.repeat(starts, reached) + edges[block], data.codes, len(data.states)
    words = count_words(codes, k, 2, parts=(offsets, block)).complete()
    part, current, following = words.symbols()

    def parts() -> Array:
        pairs = np.flatnonzero((codes[:-1] != k) & (codes[1:] != k))
        return block[np.searchsorted(offsets, pairs, side="right") - 1]

    split = Split(k, (current, part, following, words.counts), data.runs, parts, len(edges))
    return _check_split(_CONSTANCY, split, f"{len(np.unique(part))} {unit}", rng)


def _equal_shares(steps: Array, blocks: int) -> Array:
    """The first position of each block, for records with these numbers of transitions."""
    lengths, records = np.unique(np.r_[0, steps], return_counts=True)
    before = np.cumsum(lengths * records) + lengths * (records.sum() - np.cumsum(records))
    edges = np.interp(np.arange(blocks) * before[-1] / blocks, before, lengths)
    return np.unique(np.minimum(np.ceil(edges - 1e-6), lengths[-1] - 1).astype(np.int64))


def check_groups(groups: object, *, rng: Seed = 0) -> Check:
    """Test whether groups share one transition matrix. States are matched by label.

    `groups` maps names to data, or is data loaded from several files or with a group column.

    >>> check_groups({"calm": "AAAAABBBBB" * 10, "restless": "AABB" * 25}).rejected
    True
    """
    named = groups if isinstance(groups, Mapping) else as_data(groups).groups
    parts: list[Data] = [as_data(part) for part in named.values()]
    if len(parts) < 2:
        raise NoEstimateError("It needs two groups: load several files, or name a group column.")
    places: dict[str, int] = {}
    cells, runs = [], []
    for group, part in enumerate(parts):
        place = np.array([places.setdefault(state, len(places)) for state in part.states])
        pairs = part.counts(2)
        i, j = np.nonzero(pairs)
        cells.append([place[i], np.full(len(i), group), place[j], pairs[i, j]])
        if part.runs is not None:
            runs.append([place[part.runs[0]], part.runs[1]])
    split = Split(
        len(places),
        _joined(cells),
        _joined(runs) if len(runs) == len(parts) else None,
        lambda: np.repeat(np.arange(len(parts)), [part.n_pairs for part in parts]),
    )
    return _check_split(_GROUPS, split, f"{len(parts):,} groups", rng)


def _joined(pieces: list[list[Array]]) -> tuple:
    return tuple(np.concatenate(column) for column in zip(*pieces, strict=True))


def _check_split(name: str, split: Split, compared: str, rng: Seed) -> Check:
    tables = Tables(*split.cells)
    check = _check(name, tables, compared)
    pvalue, note = shared_matrix_pvalue(split, tables, rng)
    return replace(check, pvalue=pvalue, note=note and f"{name}: {note}.")


def _check(name: str, tables: Tables, compared: str) -> Check:
    if not tables.moment_test.tables:
        raise NoEstimateError("The data are too few or too regular to leave anything to compare.")
    return Check(name, tables.g2, tables.x2, tables.df, tables.moment_test.pvalue, compared)


def _table(checks: list[Check]) -> pd.DataFrame:
    rows = [(c.compared or None, c.g2, c.x2, c.df, c.pvalue) for c in checks]
    index = pd.Index([check.name for check in checks], name="test")
    table = pd.DataFrame(rows, index=index, columns=["on", "G²", "X²", "df", "p"])
    return table.astype({"df": "Int64"})
