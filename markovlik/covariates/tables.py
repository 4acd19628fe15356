"""The tables and sentences of a fit with covariates."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.covariates.chances import Chances
from markovlik.covariates.terms import Category, Season, Term
from markovlik.engine.nested import LEVEL, holm
from markovlik.summary import Section, Table
from markovlik.text import listed

if TYPE_CHECKING:
    from markovlik.covariates.result import CovariateFit

_MOST_PAIRS = 400
"""Up to this many pairs of states, a table has rows for moves that were never seen."""


def answer(fit: "CovariateFit") -> str:
    if not fit.terms:
        return "No term is in the model, so this is the first-order chain."
    p = fit.tests()["p"].dropna()
    found, others = list(p.index[p <= LEVEL]), list(p.index[p > LEVEL])
    parts = [f"The chances of moving change with {listed(found)}."] if found else []
    if others:
        given = ", given the other terms" if len(fit.terms) > 1 else ""
        parts.append(f"There is no evidence that they change with {listed(others)}{given}.")
        if not found:
            parts[0] = f"There is no evidence of an effect of {listed(others)}{given}."
    if untested := [name for name in fit.terms if name not in p.index]:
        parts.append(f"These data cannot test {listed(untested)}.")
    return " ".join(parts)


def terms_section(fit: "CovariateFit") -> Section:
    return Section("Terms", fit.answer, fit.tests(), [fit.measures("step"), *fit.caveats])


def odds_ratios(fit: "CovariateFit", level: float) -> pd.DataFrame:
    low, high = fit.limits(None, "normal", level)[0].T
    with np.errstate(over="ignore"):
        columns = {"odds ratio": np.exp(fit.theta), "low": np.exp(low), "high": np.exp(high)}
    labels = fit.design.labels
    rows = [(a, b, label) for a, b, _ in fit.moves for label in labels]
    table = pd.DataFrame(columns, pd.MultiIndex.from_tuples(rows, names=["from", "to", "term"]))
    table["note"] = [fit.reasons.get(name, "") for name in fit.parameters]
    return table[np.arange(len(table)) % len(labels) > 0]


def odds_section(fit: "CovariateFit") -> Section:
    table = fit.odds_ratios()
    text = "How a term multiplies the odds of a move against staying, with 95% intervals."
    against = list(dict.fromkeys(f"{a}→{base}" for a, _, base in fit.moves if base != a))
    if against:
        text += f" Where no stay was seen, the odds are against {listed(against)}."
    notes = []
    groups = (term for term in fit.terms.values() if isinstance(term, Category))
    if firsts := [f"{term.name} = {term.levels[0]}" for term in groups]:
        notes.append(f"Groups are compared with {listed(firsts, 20)}.")
    for reason, rows in table[table["note"] != ""].groupby("note", sort=False):
        notes.append(f"{listed([f'{a}→{b}: {term}' for a, b, term in rows.index], 4)}. {reason}")
    return Section("Odds ratios", text, table.drop(columns="note"), notes)


def matrix(fit: "CovariateFit", values: dict[str, Array], level: float) -> Table:
    found = fit.chances(values, level)
    text = f"With {100 * level:g}% intervals{_held(fit, values)}."
    return Table("Matrix", text, _long(fit, found), _gaps(fit, found, values))


def along(fit: "CovariateFit", term: Term, values: dict[str, Array]) -> Table:
    grid, others = term.grid(12), {x: at for x, at in values.items() if x != term.name}
    found = fit.chances(values | {term.name: grid})
    table = _long(fit, found, pd.Index([term.write_place(x) for x in grid], name=term.name))
    text = f"With 95% intervals{_held(fit, others)}."
    return Table(f"Probabilities by {term.name}", text, table, _gaps(fit, found, others))


def observed(fit: "CovariateFit", term: Term) -> pd.DataFrame:
    """`at` is the place of a class on the term's axis."""
    classes, place = term.classes(), term.place(term.values)
    count, names, parts = int(classes.max()) + 1, np.array(fit.data.states, object), []
    for logit, p in zip(fit.logits, fit.fitted, strict=True):
        mine = fit.steps.state == logit.state
        part, weight = classes[mine], fit.steps.weight[mine]
        steps = np.bincount(part, weight, count)
        used = np.flatnonzero(steps)
        each = [place[mine]], (logit.move == j for j in range(len(p))), (x[logit.row] for x in p)
        at, share, fitted = (
            np.ravel([np.bincount(part, weight * x)[used] / steps[used] for x in xs]) for xs in each
        )
        columns = {"from": names[logit.state], "to": names[logit.targets].repeat(len(used))}
        columns |= {"at": np.tile(at, len(p)), "steps": np.tile(steps[used].astype(int), len(p))}
        parts.append(pd.DataFrame(columns | {"observed": share, "fitted": fitted}))
    return pd.concat(parts, ignore_index=True)


def differences(fit: "CovariateFit", term: Term) -> Table:
    tests = fit.without(term.name).by_move
    p = np.array([test.pvalue for test in tests])
    index = pd.MultiIndex.from_tuples([move[:2] for move in fit.moves], names=["from", "to"])
    columns = {"statistic": [test.statistic for test in tests], "df": [test.df for test in tests]}
    table = pd.DataFrame(columns | {"p": p, "adjusted p": holm(p)}, index)
    table["differs"] = table["adjusted p"] <= LEVEL
    table = table.sort_values("p", kind="stable")
    moves = [f"{a}→{b}" for a, b in table.index[table["differs"]]]
    how = f"with {term.name}"
    if isinstance(term, Category):
        how = f"between {listed(term.levels)}"
    elif isinstance(term, Season):
        how = "through the year" if term.yearly else "through the cycle"
    text = f"The odds of {listed(moves)} differ {how}."
    if not moves:
        text = f"No single move is shown to differ {how}."
    notes = ["The adjusted p allows for the number of moves, by Holm's method."]
    if np.isnan(p).any():
        notes.append("A move has no test where its steps do not vary in this term by itself.")
    return Table(f"Moves by {term.name}", text, table, notes)


def _held(fit: "CovariateFit", values: dict[str, Array]) -> str:
    held = [f"{name} at {fit.terms[name].write(value[0])}" for name, value in values.items()]
    return f", and {', '.join(held)}" if held else ""


def _long(fit: "CovariateFit", found: Chances, points: pd.Index | None = None) -> pd.DataFrame:
    k, states = len(fit.data.states), np.array(fit.data.states, object)
    wanted = np.zeros((k, k), bool)
    for logit in fit.logits:
        wanted[logit.state, logit.targets if k * k > _MOST_PAIRS else slice(None)] = True
    a, b = np.nonzero(wanted)
    levels, names = [np.tile(states[x], len(found.p)) for x in (a, b)], ["from", "to"]
    if points is not None:
        levels, names = [points.repeat(len(a)), *levels], [points.name, *names]
    columns = zip(("probability", "low", "high"), found, strict=True)
    index = pd.MultiIndex.from_arrays(levels, names=names)
    return pd.DataFrame({name: x[:, a, b].ravel() for name, x in columns}, index)


def _gaps(fit: "CovariateFit", found: Chances, values: dict[str, Array]) -> list[str]:
    states, left, notes = fit.data.states, {logit.state for logit in fit.logits}, []
    if ends := [state for a, state in enumerate(states) if a not in left]:
        notes.append(f"No step from {listed(ends)} was seen, so there is no row for it.")
    if blank := [states[a] for a in sorted(left) if np.isnan(found.p[:, a]).any()]:
        notes.append(f"A blank for {listed(blank)} means that no step tells of these values there.")
    if len(states) ** 2 > _MOST_PAIRS:
        notes.append("A move that was never seen has no row.")
    if beyond := [name for name, value in values.items() if fit.terms[name].is_beyond(value[0])]:
        notes.append(f"This is an extrapolation: the data hold no such value of {listed(beyond)}.")
    return notes
