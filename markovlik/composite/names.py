"""From what a user calls a method to the method: a name, or a formula that is never executed.

ML      PL of order 2      p(0,1) + 0.5 p(1|0,3)      my pairs: p(0,1) + 0.3*p(0,2)
"""

import re
from collections.abc import Iterable

from markovlik.composite.pieces import METHODS, ML, Method, conditional, pseudo, quasi
from markovlik.errors import MarkovlikError
from markovlik.models import BaseModel

MethodLike = Method | str

_STANDARD = re.compile(r"(ML|PL|QL)(?:(?<!ML) of order (\d{1,9}))?", re.IGNORECASE)
_SITES = r"-?\d{1,9}(?:\s*,\s*-?\d{1,9})*"
_TERM = re.compile(
    rf"(?P<sign>[+-]?)(?P<weight>[^()]*?)p\(\s*(?P<predicted>{_SITES})\s*"
    rf"(?:\|\s*(?P<given>{_SITES})\s*)?\)\s*"
)


def parse(text: str) -> Method:
    """The method that a formula stands for. A name and a colon may come first.

    >>> parse("near: p(0,1) - 0.5*p(0)")
    <Method: near: p(0,1) - 0.5 p(0)>
    """
    return as_method(str(text))


def as_method(
    given: object, ql_order: int | None = None, pl_order: int = 1, model: object = None
) -> Method:
    """A method, from itself, its name or its formula.

    The orders are for a bare PL or QL. That of QL is by default the smallest that suits the model.
    """
    if ql_order is None:
        ql_order = model.ql_order if isinstance(model, BaseModel) else 2
    standard = {"ML": ML, "PL": pseudo(pl_order), "QL": quasi(ql_order)}
    if isinstance(given, str) and (found := _STANDARD.fullmatch(given.strip())):
        name, order = found[1].upper(), found[2]
        return standard[name] if order is None else (pseudo if name == "PL" else quasi)(int(order))
    method = _formula(given) if isinstance(given, str) and "(" in given else given
    if not isinstance(method, Method):
        raise MarkovlikError(
            "The method must be 'ML', 'PL' or 'QL', or a composite likelihood such as "
            f"'p(0,1) + 0.5 p(0,2)', not {given!r:.60}."
        )
    if not method.terms:
        raise MarkovlikError("Every weight of this method is 0. Give at least one piece a weight.")
    return method


def as_methods(
    given: Iterable[MethodLike] | MethodLike = METHODS,
    ql_order: int | None = None,
    pl_order: int = 1,
    model: object = None,
) -> dict[str, Method]:
    """Methods by name: ML, PL and QL in that order, and then the others as they were given.

    >>> [method.label for method in as_methods(["p(0,2)", "ql", "ML"], ql_order=3).values()]
    ['ML', 'QL of order 3', 'p(0,2)']
    """
    asked = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found: dict[str, Method] = {}
    for method in (as_method(one, ql_order, pl_order, model) for one in asked):
        if found.setdefault(method.name, method) != method:
            raise MarkovlikError(
                f"Two different methods are both called {method.name!r}. Give one of them another "
                "name, as in mk.composite.joint(0, 1, 2).named('triples')."
            )
    return {name: found[name] for name in METHODS if name in found} | found


def _formula(text: str) -> Method:
    name, _, rest = text.replace("−", "-").rpartition(":")
    rest, parts = rest.strip(), list[Method]()
    while rest:
        term = _TERM.match(rest)
        if not term or (parts and not term["sign"]):
            raise MarkovlikError(
                f"The method cannot be read from {rest!r:.40} on. Write it as a sum of pieces, "
                "such as p(0,1) + 0.5 p(1|0,2)."
            )
        written = term["weight"].strip().removesuffix("*").strip() or "1"
        try:
            weight = float(term["sign"] + written)
        except ValueError:
            raise MarkovlikError(
                f"A weight must be a number, such as 0.5, not {written!r:.40}."
            ) from None
        predicted, given = (re.findall(r"-?\d+", term[x] or "") for x in ("predicted", "given"))
        parts.append(weight * conditional(map(int, predicted), given=map(int, given)))
        rest = rest[term.end() :]
    method = sum(parts, Method(()))
    return method.named(name.strip()) if name else method
