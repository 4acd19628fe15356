"""Does a first-order chain with one transition matrix describe the data?

Each check is a stack of two-way tables whose rows and columns are independent under its null:

- independence: one table, previous against next symbol;
- first against second order: a table for each middle symbol, the one before against the one after;
- constancy: a table for each current state, block of the sequence against next state;
- equality of groups: a table for each current state, group against next state.

Degrees of freedom count the rows and columns that are not empty. The p-value is the moment test's,
which holds its level on sparse tables, where the χ² law of G² and X² does not. For the last two
checks of a chain with few long stays in a state, see homogeneity.py, and where records may differ,
records.py.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from markovlik.analysis import records
from markovlik.analysis.gains import Cells
from markovlik.analysis.homogeneity import Split, shared_matrix_pvalue
from markovlik.common import Array, Seed, whole
from markovlik.data import Sequences
from markovlik.data.store import FEW_STATES
from markovlik.engine.nested import LEVEL
from markovlik.errors import MarkovlikError, NoEstimateError, or_reason
from markovlik.io import as_data
from markovlik.limits import MAX_CONSTANCY_BLOCKS
from markovlik.numerics.linalg import row_shares
from markovlik.order.contingency import Tables
from markovlik.summary import TINY_P, Result, Section
from markovlik.text import listed

FAILS = 0.01
"""The p-value from which evidence is no longer called weak."""
_BLOCKS = 4
_WAVES = 20
_LONE = 1.5
"""Effective records, below which a group is little more than one record."""
_NOTHING = "The data are too few or too regular to leave anything to compare."


def p_text(pvalue: float) -> str:
    """A p-value as it is written in a sentence.

    >>> p_text(0.0312), p_text(1e-9)
    ('p = 0.031', 'p < 0.0001')
    """
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {pvalue:.2g}"


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """One test. If it could not be made, its numbers are NaN and `reason` says why."""

    public = "pvalue"

    name: str
    finding: str
    g2: float = np.nan
    x2: float = np.nan
    df: float = np.nan
    pvalue: float = np.nan
    compared: str = ""
    reason: str = ""
    note: str = ""
    scope: str = ""
    """Where the test cannot speak for other records of the same kind, a sentence that says so."""

    @property
    def rejected(self) -> bool:
        return self.pvalue <= LEVEL

    @property
    def sentence(self) -> str:
        """The finding in plain words."""
        if self.reason:
            return f"{self.name} was not tested. {self.reason}"
        evidence = "evidence" if self.pvalue <= FAILS else "weak evidence"
        evidence = evidence if self.rejected else "no evidence"
        return (
            f"There is {evidence} that {self.finding} ({p_text(self.pvalue)}). {self.scope}".strip()
        )

    @property
    def notes(self) -> list[str]:
        return [f"{self.name}: {self.note}."] if self.note else []

    def sections(self) -> list[Section]:
        return [Section(self.name, self.sentence, _table([self]), self.notes)]


_INDEPENDENCE = Check("Independence", "the next state depends on the current one")
_FIRST_ORDER = Check("First against second order", "the state before the current one matters too")
_CONSTANCY = Check(
    "Constancy along the sequence", "the transition probabilities change along the sequence"
)
_GROUPS = Check("Equality between groups", "the groups have different transition probabilities")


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
        notes += [note for check in self.all for note in check.notes]
        notes.append(
            "Each p is for its test alone. Unless a note says otherwise, it compares Pearson's "
            "X² with a gamma law that has its exact mean and variance, which suits sparse tables."
        )
        if any(check.pvalue == 0 for check in self.all):
            notes.append(TINY_P)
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
    and for `groups` see `check_groups`. Those two may simulate or permute;
    `rng` seeds that, and by default the same data always give the same p-values.

    Examples
    --------
    >>> checks = check_chain("AABB" * 50)
    >>> checks.first_order.sentence
    'There is evidence that the state before the current one matters too (p < 0.0001).'
    >>> checks.groups.reason
    'It needs two groups: load several files, or name a group column.'
    """
    data = as_data(data)

    def attempt(blank: Check, check: Callable[[], Check]) -> Check:
        found = or_reason(check)
        return replace(blank, reason=found) if isinstance(found, str) else found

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
    return _check(_FIRST_ORDER, Tables.from_words(data.words(3)), "triples")


def check_constancy(data: object, *, blocks: int | None = None, rng: Seed = 0) -> Check:
    """Test whether the transition probabilities stay the same along the sequence.

    Transitions are grouped by their position in their record, into `blocks` stretches that hold
    about equally many. The default is 4, but 20 or more records of at most 21 symbols are
    compared wave by wave. An alignment read down the sites is cut along the alignment. Where the
    records differ, they are the units, and the question is whether their average changes.

    >>> check_constancy("AB" * 50 + "AAABBB" * 20, blocks=2).rejected
    True
    """
    data = as_data(data)
    if blocks is not None and whole("blocks", blocks, 2) > MAX_CONSTANCY_BLOCKS:
        raise MarkovlikError(f"blocks can be at most {MAX_CONSTANCY_BLOCKS:,}, not {blocks:,}.")
    if not isinstance(data, Sequences):
        raise NoEstimateError("A table of counts does not say when each transition happened.")
    starts = np.zeros(1, np.int64) if data.sites else data.starts.astype(np.int64)
    steps = np.maximum(np.diff(np.r_[starts, len(data.codes)]) - 2, 0)
    if steps.max() < 2:
        raise NoEstimateError("Each record holds at most one transition.")
    if blocks is None and steps.max() <= _WAVES <= len(starts):
        edges, noun = np.arange(steps.max()), "waves"
    else:
        edges, noun = _equal_shares(steps, int(blocks or _BLOCKS)), "blocks"
    # A record has an offset for each block that it reaches.
    reached = np.maximum(np.searchsorted(edges, steps), 1)
    block = np.arange(reached.sum()) - np.repeat(np.cumsum(reached) - reached, reached)
    offsets, k = np.repeat(starts, reached) + edges[block], len(data.states)
    cells = Cells.along(data, offsets, block)
    tables = Tables(*cells)
    check = _check(_CONSTANCY, tables, f"{len(np.unique(cells.part))} {noun}")
    if not records.differ(data):

        def parts(run: Array, place: Array) -> Array:
            begin = _run_ends(data)[0]
            begin = begin - starts[np.searchsorted(starts, begin, side="right") - 1]
            return np.searchsorted(edges, begin[run] + place, side="right") - 1

        split = Split(k, cells, data.runs, lambda: _last_states(data), parts, len(edges))
        pvalue, note = shared_matrix_pvalue(split, tables, rng)
        return replace(check, pvalue=pvalue, note=note)
    if records.effective(steps) < records.FEWEST_RECORDS:
        check = check_constancy(data.take(steps.argmax(keepdims=True)), blocks=blocks, rng=rng)
        return replace(
            check, scope="The records differ and are few, so only the longest one was tested."
        )
    P = row_shares(cells.pooled(k))
    unit = records.units_of(data, len(edges) * int(np.count_nonzero(P)))
    by_unit = Cells.along(data, offsets, np.repeat(unit, reached) * len(edges) + block)
    counts = records.UnitCounts.of(by_unit, P, (unit.max() + 1) * len(edges))
    note = (
        "the records differ, so p is cluster-robust: records, not steps, are taken as independent"
    )
    return replace(check, pvalue=records.constancy_pvalue(counts, len(edges), rng), note=note)


def _equal_shares(steps: Array, blocks: int) -> Array:
    """The first position of each block, for records with these numbers of transitions."""
    lengths, records = np.unique(np.r_[0, steps], return_counts=True)
    before = np.cumsum(lengths * records) + lengths * (records.sum() - np.cumsum(records))
    edges = np.interp(np.arange(blocks) * before[-1] / blocks, before, lengths)
    return np.unique(np.minimum(np.ceil(edges - 1e-6), lengths[-1] - 1).astype(np.int64))


def check_groups(groups: object, *, rng: Seed = 0) -> Check:
    """Test whether groups share one transition matrix. States are matched by label.

    `groups` maps names to data, or is data loaded from several files or with a group column.
    Records may differ within a group, so they are the units: the question is whether the groups'
    records come from one population. Where a group is one record, it is about those records alone.

    >>> check_groups({"calm": "AAAAABBBBB" * 10, "restless": "AABB" * 25}).rejected
    True
    """
    named = groups if isinstance(groups, Mapping) else as_data(groups).groups
    parts = {name: as_data(part) for name, part in named.items()}
    if len(parts) < 2:
        raise NoEstimateError("It needs two groups: load several files, or name a group column.")
    states = list(dict.fromkeys(state for part in parts.values() for state in part.states))
    names = [name for name, part in parts.items() if part.n_pairs]
    members = [parts[name].with_states(states) for name in names]
    if not members:
        raise NoEstimateError(_NOTHING)
    cells = Cells.joined([Cells.of_table(member.counts(2), i) for i, member in enumerate(members)])
    tables, k = Tables(*cells), len(states)
    check = _check(_GROUPS, tables, f"{len(members):,} groups")
    whole = [member for member in members if isinstance(member, Sequences)]
    if len(whole) < len(members):
        return replace(
            check,
            scope=(
                "A table of counts does not show its records, so the test assumes that they are "
                "alike."
            ),
        )
    runs, steps = [member.runs for member in whole], [member.store.steps for member in whole]
    if lone := [name for name, x in zip(names, steps, strict=True) if records.effective(x) < _LONE]:
        scope = (
            f"One record holds nearly all of {listed(lone, 3)}, so the test describes that record "
            "and not its group."
        )
        check = replace(check, scope=scope)
    if sum(records.effective(x) - 1 for x in steps) < records.FEWEST_RECORDS - 2:
        group = np.repeat(np.arange(len(runs)), [len(first) for first, _ in runs])
        split = Split(
            k,
            cells,
            (np.concatenate([x[0] for x in runs]), np.concatenate([x[1] for x in runs])),
            lambda: np.concatenate([_last_states(member) for member in whole]),
            lambda run, _: group[run],
        )
        pvalue, note = shared_matrix_pvalue(split, tables, rng)
        return replace(check, pvalue=pvalue, note=note)
    P = row_shares(cells.pooled(k))
    total = sum(map(np.count_nonzero, steps))
    by_unit = []
    sizes = [0]
    for member in whole:
        unit = records.units_of(member, int(np.count_nonzero(P)), total)
        by_unit.append(Cells.along(member, member.starts, sum(sizes) + unit))
        sizes.append(unit.max() + 1)
    counts = records.UnitCounts.of(Cells.joined(by_unit), P, sum(sizes))
    pvalue = records.groups_pvalue(counts, np.repeat(np.arange(len(members)), sizes[1:]), rng)
    return replace(check, pvalue=pvalue, note="p comes from permuting whole records")


def _run_ends(data: Sequences) -> Array:
    """Where each unbroken stretch begins, and where the break after it is."""
    return np.flatnonzero(np.diff(data.codes < len(data.states), prepend=False)).reshape(-1, 2).T


def _last_states(data: Sequences) -> Array:
    return data.codes[_run_ends(data)[1] - 1]


def _check(blank: Check, tables: Tables, compared: str) -> Check:
    if not tables.moment_test.tables:
        raise NoEstimateError(_NOTHING)
    pvalue = tables.moment_test.pvalue
    return replace(
        blank, g2=tables.g2, x2=tables.x2, df=tables.df, pvalue=pvalue, compared=compared
    )


def _table(checks: list[Check]) -> pd.DataFrame:
    rows = [(c.compared or None, c.g2, c.x2, c.df, c.pvalue) for c in checks]
    index = pd.Index([check.name for check in checks], name="test")
    table = pd.DataFrame(rows, index=index, columns=["on", "G²", "X²", "df", "p"])
    return table.astype({"df": "Int64"})
