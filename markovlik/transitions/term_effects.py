"""What the terms do: their tests, their odds ratios, and the chances along each.

A term is tested given the others. With no hidden layer that is the score test, from the fit without
it, which holds its level with rare moves and needs no finite estimate. With one it is Wald's test.
The p-value is the largest of the model's and of the cluster-robust ones.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, stages
from markovlik.engine.nested import LEVEL, UNTESTED, Test, holm, term_test
from markovlik.errors import ModelError
from markovlik.summary import Section, Table
from markovlik.text import listed
from markovlik.transitions.effects import move_name
from markovlik.transitions.seasons import Season
from markovlik.transitions.solution import Chances, Null, Solution
from markovlik.transitions.terms import Category, Duration, Interaction, Term, Trend

_MOST_PAIRS = 400
"""Up to this many entries, a matrix has rows for moves that were never seen."""


class TermEffects:
    """The terms of a solution that has `effects`."""

    def __init__(self, solution: Solution) -> None:
        assert solution.effects is not None
        self.solution, self.effects = solution, solution.effects
        self.frame, self.design = self.effects.frame, self.effects.frame.design
        self.terms = {term.name: term for term in self.design.terms}
        self._nulls: dict[str, Null] = {}

    def named(self, name: str) -> Term | Interaction:
        known: dict[str, Term | Interaction] = {**self.design.variables, **self.terms}
        if name == "group" and name not in known:
            name = self.frame.data.detected.get("group") or name
        if not isinstance(name, str) or name not in known:
            raise ModelError(
                f"The model has no term {name!r:.60}"
                + (", which was left out" if name in self.frame.left_out.columns else "")
                + f". Its terms are: {listed(list(self.terms), 20) or 'none'}."
            )
        return known[name]

    def variable(self, name: str) -> Term:
        if isinstance(term := self.named(name), Interaction):
            parts = listed([part.name for part in term.parts])
            raise ModelError(f"An interaction has no values of its own. Use its parts, {parts}.")
        return term

    def values_at(self, values: Mapping[str, object]) -> dict[str, Array]:
        """Each variable's value as a number: the one given, or its usual one."""
        found = dict(self.design.usual)
        variables, times = self.design.variables, self.frame.data.times
        timed = [term for term in variables.values() if isinstance(term, Season | Trend)]
        clocks = {"time", "date", times and times.name} - set(variables)
        for name, value in values.items():
            terms = timed if timed and name in clocks else [self.variable(name)]
            for term in terms:
                found[term.name] = np.array([term.read(value)])
        return found

    def tests(self, progress: Progress = silent) -> pd.DataFrame:
        rows = {}
        for name, report in stages(progress, list(self.terms)):
            gain, test = self._null(name, report).gain, self.test(name)
            rows[name] = gain, test.statistic, test.df, test.p, test.pvalue
        columns = ["gain", "statistic", "df", "model-based p", "p"]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term"), columns)

    def test(self, name: str, among: Array | bool = True) -> Test:
        """Of a term's effects; or of those `among` some parameters."""
        solution = self.solution
        own = np.flatnonzero(self._columns(name)[self.effects.column] & among)
        null = self._null(name) if solution.tests_by_score else Null(0.0, None)
        if np.isnan(null.gain) or not len(own):
            return UNTESTED
        contrasts = np.zeros((solution.sandwich.theta.size, len(own)))
        contrasts[solution.effect_places[1][own], np.arange(len(own))] = 1
        return term_test(solution.sandwich, contrasts, null.sandwich, solution.degrees(own))

    def odds_ratios(self, level: float) -> pd.DataFrame:
        solution, effects = self.solution, self.effects
        own = np.flatnonzero(effects.column > 0)
        places = solution.effect_places[0][own]
        low, high = solution.limits(places.tolist(), level).T
        with np.errstate(over="ignore"):
            ratios = np.exp(np.column_stack([solution.theta[places], low, high]))
        moves = np.array(effects.moves, object).reshape(-1, 2)[own].T
        labels = np.array(self.design.labels, object)[effects.column[own]]
        index = pd.MultiIndex.from_arrays([*moves, labels], names=["from", "to", "term"])
        table = pd.DataFrame(ratios, index, ["odds ratio", "low", "high"])
        reasons = solution.reasons
        return table.assign(note=[reasons.get(effects.names[i], "") for i in own])

    def observed(self, term: Term) -> pd.DataFrame:
        """`at` is the place of a class on the term's axis."""
        frame, k, classes = self.frame, self.frame.k, term.classes()
        count = int(classes.max()) + 2  # the last is for steps that are in no class
        part = frame.source.astype(np.intp) * count + classes % count
        parts, weight = len(frame.pairs) * count, 1 if frame.weight is None else frame.weight
        seen = np.bincount(part * k + frame.following, frame.weight, parts * k).reshape(parts, k)
        places, steps = np.bincount(part, weight * term.place(term.values), parts), seen.sum(axis=1)
        used = (steps > 0) & (np.arange(parts) % count < count - 1)
        row, b = np.nonzero(used[:, None] & (frame.pairs > 0).repeat(count, axis=0))
        columns = {
            "from": np.array(frame.source_names, object)[row // count],
            "to": np.array(frame.data.states, object)[b],
            "at": places[row] / steps[row],
            "steps": steps[row].astype(int),
            "observed": seen[row, b] / steps[row],
            "fitted": self.solution.expected(part, parts)[row, b] / steps[row],
        }
        return pd.DataFrame(columns)

    def differences(self, term: Term | Interaction) -> Table:
        effects = self.effects
        own = np.flatnonzero(self._columns(term.name)[effects.column])
        moves = list(dict.fromkeys(effects.moves[i] for i in own))
        every = pd.MultiIndex.from_tuples(effects.moves)
        tests = [self.test(term.name, every.isin([move])) for move in moves]
        p = np.array([test.pvalue for test in tests])
        columns = {"statistic": [x.statistic for x in tests], "df": [x.df for x in tests]}
        index = pd.MultiIndex.from_tuples(moves, names=["from", "to"])
        table = pd.DataFrame(columns | {"p": p, "adjusted p": holm(p)}, index)
        table["differs"] = table["adjusted p"] <= LEVEL
        table = table.sort_values("p", kind="stable")
        how = f"with {term.name}"
        if isinstance(term, Category):
            how = f"between {listed(term.levels)}"
        elif isinstance(term, Season):
            how = "through the year" if term.yearly else "through the cycle"
        text = f"No single move is shown to differ {how}."
        if differing := [move_name(*move) for move in table.index[table["differs"]]]:
            text = f"The odds of {listed(differing)} differ {how}."
        notes = ["The adjusted p allows for the number of moves, by Holm's method."]
        if np.isnan(p).any():
            notes.append("A move has no test where its steps do not vary in this term by itself.")
        return Table(f"Moves by {term.name}", text, table, notes)

    def by_source(self, values: dict[str, Array], points: int) -> Chances:
        """Of shape (points, sources, k). Under a hidden layer, they are those of its first state,
        after the commonest context of each source."""
        found = self.solution.chances(values, points, 0.95)
        law = self.solution.leading_laws
        return Chances(*(np.where(law[:, None] < 0, np.nan, part[:, law]) for part in found))

    def matrix(self, values: dict[str, Array], level: float) -> Table:
        found = self.solution.chances(values, 1, level)
        text = f"With {100 * level:g}% intervals{self._held(values)}."
        return Table("Matrix", text, self._long(found), self._gaps(found, values))

    def along(self, term: Term, values: dict[str, Array]) -> Table:
        grid, others = term.grid(12), {x: at for x, at in values.items() if x != term.name}
        found = self.solution.chances(values | {term.name: grid}, len(grid), 0.95)
        table = self._long(found, pd.Index([term.write_place(x) for x in grid], name=term.name))
        text = f"With 95% intervals{self._held(others)}."
        return Table(f"Probabilities by {term.name}", text, table, self._gaps(found, others))

    @cached_property
    def answer(self) -> str:
        """Which terms matter."""
        if not self.terms:
            return "No term is in the model."
        p = self.tests()["p"].dropna()
        found, others = list(p.index[p <= LEVEL]), list(p.index[p > LEVEL])
        given = ", given the other terms" if len(self.terms) > 1 else ""
        parts = [f"The chances of moving change with {listed(found)}."] if found else []
        if others and found:
            parts.append(f"There is no evidence that they change with {listed(others)}{given}.")
        elif others:
            parts.append(f"There is no evidence of an effect of {listed(others)}{given}.")
        if untested := [name for name in self.terms if name not in p.index]:
            parts.append(f"These data cannot test {listed(untested)}.")
        return " ".join(parts)

    def odds_section(self) -> Section:
        table, effects, states = self.odds_ratios(0.95), self.effects, self.frame.data.states
        text = "How a term multiplies the odds of a move against staying, with 95% intervals."
        references = np.unique(effects.reference)
        pairs = zip(effects.source[references], effects.target[references], strict=True)
        if not self.frame.specification.order:
            base = states[effects.target[0]]
            text = (
                f"How a term multiplies the odds of a state against {base!r}, with 95% intervals."
            )
        elif against := [
            f"{states[a]}→{states[b]}" for a, b in pairs if a != b and effects.n_moves[a] > 1
        ]:
            text += f" Where no stay was seen, the odds are against {listed(against)}."
        notes, terms = [], self.design.variables.values()
        if ((effects.leaves == self.frame.k) & (effects.enters < self.frame.k)).any():
            base = states[effects.commonest]
            notes.append(f"A shared effect is on the odds of a next state against {base!r}.")
        if any(isinstance(term, Duration) for term in terms):
            notes.append(
                "Duration is on the log scale, so its ratio is for a spell 2.72 times as old. The "
                "age of a run's first spell is unknown, so that spell has odds of its own."
            )
        if firsts := [f"{x.name} = {x.levels[0]}" for x in terms if isinstance(x, Category)]:
            notes.append(f"Groups are compared with {listed(firsts, 20)}.")
        for reason, rows in table[table["note"] != ""].groupby("note", sort=False):
            names = [f"{move_name(a, b)}: {label}" for a, b, label in rows.index]
            notes.append(f"{listed(names, 4)}. {reason}")
        return Section("Odds ratios", text, table.drop(columns="note"), notes)

    def _columns(self, name: str) -> Array:
        return self.design.marks([each == name for each in self.terms])

    def _null(self, name: str, progress: Progress = silent) -> Null:
        if name not in self._nulls:
            self._nulls[name] = self.solution.without(self._columns(name), progress)
        return self._nulls[name]

    def _held(self, values: dict[str, Array]) -> str:
        terms = self.design.variables
        held = [f"{name} at {terms[name].write(value[0])}" for name, value in values.items()]
        return f", and {', '.join(held)}" if held else ""

    def _long(self, found: Chances, points: pd.Index | None = None) -> pd.DataFrame:
        laws, wanted = self.solution.laws, self.solution.possible
        if wanted.size <= _MOST_PAIRS:
            wanted = wanted | wanted.any(axis=1, keepdims=True)
        law, b = np.nonzero(wanted)
        keys = laws.to_frame(index=False).iloc[np.tile(law, len(found.p))]
        keys = keys.assign(to=np.tile(np.array(self.frame.data.states, object)[b], len(found.p)))
        if points is not None:
            keys.insert(0, points.name, points.repeat(len(b)), allow_duplicates=True)
        columns = zip(("probability", "low", "high"), found, strict=True)
        index = pd.MultiIndex.from_frame(keys)
        return pd.DataFrame({name: x[:, law, b].ravel() for name, x in columns}, index)

    def _gaps(self, found: Chances, values: dict[str, Array]) -> list[str]:
        laws, possible, notes = self.solution.laws, self.solution.possible, []
        left = possible.any(axis=1)
        if ends := list(laws[~left]):
            notes.append(f"No step from {listed(ends)} was seen, so there is no row for it.")
        if blank := list(laws[left & np.isnan(found.p).any(axis=(0, 2))]):
            notes.append(
                f"A blank for {listed(blank)} means that the steps from there say nothing about "
                "these values."
            )
        if possible.size > _MOST_PAIRS:
            notes.append("A move that was never seen has no row.")
        terms = self.design.variables
        if beyond := [name for name, value in values.items() if terms[name].is_beyond(value[0])]:
            notes.append(
                f"This is an extrapolation: the data hold no such value of {listed(beyond)}."
            )
        return notes
