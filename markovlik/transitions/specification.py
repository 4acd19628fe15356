"""The terms that a user asks for, checked once for every function that takes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from markovlik.common import whole
from markovlik.data.columns import Times
from markovlik.errors import MarkovlikError, ModelError
from markovlik.limits import MAX_HARMONICS, MAX_ORDER
from markovlik.text import listed
from markovlik.transitions.terms import Interaction, Term
from markovlik.transitions.variables import season_term, trend_term

Names = str | Iterable[str] | None
_OTHER_NAMES = {"season": "cycle", "trend": "drift", "duration": "spell age"}


@dataclass(frozen=True)
class Specification:
    """`cycles` has the harmonics and the period of each; a period of None is the year."""

    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    cycles: tuple[tuple[int, float | None], ...] = ()
    trend: bool = False
    order: int = 1
    duration: bool = False
    shared: bool | tuple[str, ...] = False
    fill: bool = False

    @classmethod
    def of(
        cls,
        covariates: Names = (),
        *,
        categorical: Names = (),
        season: int | Iterable[int] = 0,
        period: float | Iterable[float | None] | None = None,
        trend: bool = False,
        order: int = 1,
        duration: bool = False,
        shared: bool | Names = False,
        fill: bool = False,
    ) -> "Specification":
        """From the options of `mk.fit_covariates`."""
        codes = _names("categorical", categorical)
        columns = tuple(dict.fromkeys([*_names("covariates", covariates), *codes]))
        order = whole("order", order, 0, MAX_ORDER)
        if _flag("duration", duration) and not order:
            raise ModelError("duration acts on the odds of leaving a state, so it needs order=1.")
        sharing = bool(shared) if isinstance(shared, bool | np.bool_) else _names("shared", shared)
        cycles = _cycles(season, period)
        trend, fill = _flag("trend", trend), _flag("fill", fill)
        return cls(columns, codes, cycles, trend, order, bool(duration), sharing, fill)

    def name(self, usual: str) -> str:
        """The name of the season, the trend or duration: another one if a column has the usual."""
        return _OTHER_NAMES[usual] if usual in self.covariates else usual

    def cycle_name(self, place: int) -> str:
        """Cycles after the first are numbered, from 2."""
        return self.name("season") + (f" {place + 1}" if place else "")

    def outside_terms(
        self,
        is_column: Callable[[str], bool],
        column: Callable[[str, bool], Term],
        times: Callable[[], Times],
    ) -> tuple[list[Term], list[tuple[str, ...]]]:
        """The columns, cycles and trend; and the names of the parts of each interaction.

        `column` makes a term from a name and from whether its numbers are codes.
        """
        timed: list[Term] = []
        for i, (harmonics, period) in enumerate(self.cycles):
            timed.append(season_term(self.cycle_name(i), times(), harmonics, period))
        if self.trend:
            timed.append(trend_term(self.name("trend"), times()))
        wanted = [
            (name,) if is_column(name) else tuple(part.strip() for part in name.split(":"))
            for name in self.covariates
        ]
        own = {term.name for term in timed}
        names = dict.fromkeys(part for parts in wanted for part in parts if part not in own)
        columns = {name: column(name, name in self.categorical) for name in names}
        products = [
            tuple(columns[part].name if part in columns else part for part in parts)
            for parts in wanted
            if len(parts) > 1
        ]
        return [*{term.name: term for term in columns.values()}.values(), *timed], products

    def shared_among(self, names: list[str]) -> set[str]:
        """Which of the terms with these names have the same effects from every state."""
        if isinstance(self.shared, bool):
            return set(names) if self.shared else set()
        if strange := [name for name in self.shared if name not in names]:
            raise ModelError(
                f"shared names {listed(strange)}, and the terms that can be shared are "
                f"{listed(names, 20) or 'none'}."
            )
        return set(self.shared)


def interactions(terms: list[Term], products: list[tuple[str, ...]]) -> list[Interaction]:
    """Those whose parts, given by name, are all among the terms."""
    named = {term.name: term for term in terms}
    present = [parts for parts in dict.fromkeys(products) if set(parts) <= set(named)]
    return [Interaction(tuple(named[part] for part in parts)) for parts in present]


def _names(what: str, given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, Iterable):
        raise MarkovlikError(f"{what} must be names of columns, not {given!r:.60}.")
    return tuple(str(name) for name in names)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise MarkovlikError(f"{name} must be True or False, not {value!r:.60}.")
    return bool(value)


def _cycles(season: object, period: object) -> tuple[tuple[int, float | None], ...]:
    def listing(given: object) -> list:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        return list(given) if several else [given]  # type: ignore[call-overload]

    counts = [whole("season", count, 0, MAX_HARMONICS) for count in listing(season)]
    periods = listing(period)
    if period is not None and not any(counts):
        raise MarkovlikError("A period needs a season: give its harmonics too, such as season=1.")
    if len(counts) == 1:
        counts *= len(periods)
    if len(counts) != len(periods):
        raise MarkovlikError(
            f"Give a period for each of the {len(counts)} seasons, as in season=[2, 1], "
            "period=[None, 7]. None is the year."
        )
    return tuple((count, each) for count, each in zip(counts, periods, strict=True) if count)
