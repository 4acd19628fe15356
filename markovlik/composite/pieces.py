"""A method is a weighted sum of pieces.

A piece is the log-probability of some sites, or of some sites given others, summed over every
place where it fits in a run:

    ML              p(1 | 0)
    PL of order b   p(1, …, b | 0, b + 1)
    QL of order m   p(0, …, m − 1)

A conditional law is a ratio of two joint laws. In a chain, a joint law is π for its first site
times a power of P for each gap. So, up to end effects, a method is a list of weights by lag:

    c₀ Σ N_a log π_a + Σ_h c_h Σ N⁽ʰ⁾_ab log (Pʰ)_ab,    where N⁽ʰ⁾ counts the pairs h apart.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from markovlik.common import whole
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_LAG, MAX_PL_ORDER, MAX_QL_ORDER, MAX_SITES, MAX_WEIGHT

Sites = tuple[int, ...]
Key = TypeVar("Key")

METHODS = ("ML", "PL", "QL")
_NAME = re.compile(r"[^\W_][\w .,'-]{0,39}")


class Factor(NamedTuple):
    """One factor of a piece in a chain: P to the power `lag` from `site` on, or π at lag 0."""

    site: int
    lag: int


@dataclass(frozen=True)
class Piece:
    """The law of the sites `predicted`, given the sites `given`. The first of them all is 0."""

    predicted: Sites
    given: Sites = ()

    @cached_property
    def sites(self) -> Sites:
        return tuple(sorted(self.predicted + self.given))

    @property
    def width(self) -> int:
        """The length of the shortest run that it fits in."""
        return self.sites[-1] + 1

    @cached_property
    def factors(self) -> dict[Factor, int]:
        """In a chain: +1 for each factor above the line of its ratio, and −1 for each below."""
        signed = []
        for sign, sites in ((1, self.sites), (-1, self.given)):
            if sites:
                signed.append((Factor(sites[0], 0), sign))
            signed += [(Factor(a, b - a), sign) for a, b in pairwise(sites)]
        return {factor: int(sign) for factor, sign in _totals(signed).items()}

    @property
    def text(self) -> str:
        parts = (",".join(map(str, sites)) for sites in (self.predicted, self.given) if sites)
        return f"p({'|'.join(parts)})"

    @property
    def code(self) -> str:
        sites = ", ".join(map(str, self.predicted))
        if self.given:
            return f"mk.composite.conditional({sites}, given={list(self.given)})"
        return f"mk.composite.joint({sites})"


@dataclass(frozen=True, repr=False)
class Method:
    """A composite likelihood. Make one with `joint`, `conditional` or `pairs`, and +, − and *.

    Attributes
    ----------
    terms : each piece with its weight, which is never 0.
    title : the name that it was given, if any.
    order : that of ML, PL or QL, and 0 for any other method.

    Examples
    --------
    >>> method = joint(0, 1) + 0.5 * conditional(1, given=(0, 3))
    >>> method.name, method.width
    ('p(0,1) + 0.5 p(1|0,3)', 4)
    >>> method.lags
    {0: 1.0, 1: 1.5, 2: 0.5, 3: -0.5}
    """

    terms: tuple[tuple[Piece, float], ...]
    title: str = ""
    order: int = 0

    @property
    def name(self) -> str:
        """The key of its results: its title, or else its formula."""
        return self.title or self.formula

    @property
    def label(self) -> str:
        """Its name, with the order of PL or QL."""
        return f"{self.name} of order {self.order}" if self.order > 1 else self.name

    @property
    def is_likelihood(self) -> bool:
        """Whether it is ML, which for a hidden chain is no sum of pieces."""
        return self.title == "ML"

    @property
    def width(self) -> int:
        """That of its widest piece."""
        return max(piece.width for piece, _ in self.terms)

    @property
    def scale(self) -> float:
        """The size of its largest weight. No estimate depends on it."""
        return max(abs(weight) for _, weight in self.terms)

    @cached_property
    def joints(self) -> dict[Sites, float]:
        """Up to end effects, the weight of each joint law, whose sites start from 0.

        >>> conditional(1, given=(0, 2)).joints
        {(0, 1, 2): 1.0, (0, 2): -1.0}
        """
        signed = [(piece.sites, weight) for piece, weight in self.terms]
        signed += [(piece.given, -weight) for piece, weight in self.terms if piece.given]
        return _totals((tuple(x - sites[0] for x in sites), weight) for sites, weight in signed)

    @cached_property
    def lags(self) -> dict[int, float]:
        """In a chain, and up to end effects, the weight at each lag. Lag 0 is log π."""
        signed = (
            (factor.lag, sign * weight)
            for piece, weight in self.terms
            for factor, sign in piece.factors.items()
        )
        return dict(sorted(_totals(signed).items()))

    @cached_property
    def needs_equilibrium(self) -> bool:
        """Whether, in a chain, any of its pieces has π as a factor."""
        return any(factor.lag == 0 for piece, _ in self.terms for factor in piece.factors)

    @cached_property
    def keeps_moves(self) -> bool:
        """Whether, in a chain, it has only π and steps, so that it never rules out a seen move."""
        lags = {factor.lag for piece, _ in self.terms for factor in piece.factors}
        return lags <= {0, 1} and self.lags.get(1, 0) > 0

    @cached_property
    def in_chain(self) -> "Method":
        """The pieces that are counted in an observed chain.

        They are its own, except that QL of any order is counted from the adjacent pairs.
        """
        if self.title != "QL":
            return self
        return joint(0, 1) + (self.order - 2) * ML

    @property
    def formula(self) -> str:
        return _written([(piece.text, weight) for piece, weight in self.terms], " ")

    @property
    def text(self) -> str:
        """What `parse` reads back, for a link or the command line."""
        if self.order:
            return self.label
        return f"{self.title}: {self.formula}" if self.title else self.formula

    @property
    def code(self) -> str:
        """The Python that stands for it in a call."""
        if self.order:
            return repr(self.label)
        total = _written([(piece.code, weight) for piece, weight in self.terms], " * ")
        return f"({total}).named({self.title!r})" if self.title else total

    def named(self, name: str) -> "Method":
        """The same method, under a name of your own."""
        if not isinstance(name, str) or not _NAME.fullmatch(name) or name.upper() in METHODS:
            raise MarkovlikError(
                "A method's name must be up to 40 letters, digits and spaces, and none of ML, PL "
                f"and QL, not {name!r:.60}."
            )
        return replace(self, title=name.strip(), order=0)

    def __add__(self, other: "Method") -> "Method":
        if not isinstance(other, Method):
            return NotImplemented
        return _sum(self.terms + other.terms)

    def __radd__(self, other: int) -> "Method":
        """For `sum`, which starts from 0."""
        return self if other == 0 else NotImplemented

    def __mul__(self, weight: float) -> "Method":
        factor = _weight(weight)
        return _sum((piece, factor * own) for piece, own in self.terms)

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy number times a method comes here

    def __neg__(self) -> "Method":
        return -1 * self

    def __sub__(self, other: "Method") -> "Method":
        return self + -other if isinstance(other, Method) else NotImplemented

    def __repr__(self) -> str:
        return f"<Method: {self.text}>"


def joint(*sites: int | Iterable[int]) -> Method:
    """The joint law of some sites. Only the distances between them matter.

    >>> joint(5, 7)
    <Method: p(0,2)>
    """
    return conditional(*sites, given=())


def conditional(*sites: int | Iterable[int], given: int | Iterable[int]) -> Method:
    """The law of some sites, given others.

    >>> conditional(0, given=(-1, 1))
    <Method: p(1|0,2)>
    """
    predicted, known = _sites(sites), _sites([given])
    if not predicted:
        raise MarkovlikError("A piece needs at least one site to predict, as in joint(0, 1).")
    every = sorted(predicted + known)
    if twice := [a for a, b in pairwise(every) if a == b]:
        raise MarkovlikError(f"The site {twice[0]} is named twice in one piece. Name it once.")
    first, lag = every[0], every[-1] - every[0]
    if lag > MAX_LAG:
        raise LimitError(f"The sites of a piece can lie up to {MAX_LAG} apart, not {lag:,}.")
    piece = Piece(tuple(x - first for x in predicted), tuple(x - first for x in known))
    return Method(((piece, 1.0),))


def pairs(weights: Mapping[int, float] | Iterable[int] | int) -> Method:
    """The pairwise likelihood, from weights by lag, a list of lags, or the longest lag.

    >>> pairs({1: 1, 2: 0.3}), pairs(2)
    (<Method: p(0,1) + 0.3 p(0,2)>, <Method: p(0,1) + p(0,2)>)
    """
    if not isinstance(weights, Iterable):
        weights = range(1, whole("The longest lag", weights, 1, MAX_LAG) + 1)
    by_lag = weights if isinstance(weights, Mapping) else dict.fromkeys(weights, 1.0)
    parts = (joint(0, whole("A lag", lag, 1)) * weight for lag, weight in by_lag.items())
    return sum(parts, Method(()))


ML = Method(((Piece((1,), (0,)), 1.0),), "ML", 1)


def pseudo(order: int = 1) -> Method:
    """PL: each `order` neighbours, given the two symbols that flank them."""
    order = whole("pl_order", order, 1, MAX_PL_ORDER)
    return Method(((Piece(tuple(range(1, order + 1)), (0, order + 1)), 1.0),), "PL", order)


def quasi(order: int = 2) -> Method:
    """QL: the joint law of each `order` neighbours."""
    order = whole("ql_order", order, 2, MAX_QL_ORDER)
    return Method(((Piece(tuple(range(order))), 1.0),), "QL", order)


def _sites(given: Iterable[Any]) -> list[int]:
    sites = [x for part in given for x in (part if isinstance(part, Iterable) else [part])]
    for site in sites:
        if not isinstance(site, Real) or not float(site).is_integer():
            raise MarkovlikError(f"A site must be a whole number, not {site!r:.60}.")
    return sorted(map(int, sites))


def _weight(value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise MarkovlikError(f"A weight must be a number, such as 0.5, not {value!r:.60}.")
    if abs(float(value)) > MAX_WEIGHT:
        raise LimitError(
            f"A weight can be at most {MAX_WEIGHT:g} in size, not {value:g}. Only the ratios of "
            "the weights matter, so scale them all down."
        )
    return float(value)


def _totals(signed: Iterable[tuple[Key, float]]) -> dict[Key, float]:
    """The sum for each key, without those that cancel to within rounding."""
    parts = defaultdict(list)
    for key, value in signed:
        parts[key].append(value)
    sums = {key: math.fsum(values) for key, values in parts.items()}
    return {key: x for key, x in sums.items() if abs(x) > 1e-14 * max(map(abs, parts[key]))}


def _sum(terms: Iterable[tuple[Piece, float]]) -> Method:
    totals = _totals(terms)
    if (sites := sum(len(piece.sites) for piece in totals)) > MAX_SITES:
        raise LimitError(f"A method's pieces can have {MAX_SITES} sites in all, not {sites:,}.")
    return Method(tuple((piece, _weight(weight)) for piece, weight in totals.items()))


def _written(terms: list[tuple[str, float]], times: str) -> str:
    """A weighted sum, with every digit that a weight needs to be read back."""
    parts = []
    for piece, weight in terms:
        size = "" if abs(weight) == 1 else repr(abs(weight)).removesuffix(".0") + times
        parts.append(f"{'-' if weight < 0 else '+'} {size}{piece}")
    return " ".join(parts).removeprefix("+ ") or "0"
