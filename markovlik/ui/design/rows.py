"""A design as the URL holds it. No Streamlit is needed.

The setting `pieces` has a row of sites for each piece, with commas between the rows. A site is x if
it is predicted, o if it is given and . if it is not used, as in "xx,x.x,oxo". The weights are the
settings `w1`, `w2` and so on.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest

from markovlik.composite.names import as_method
from markovlik.composite.pieces import Method, conditional
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_PAGE_LAG, MAX_PAGE_PIECES

NAME = "CL"
SITES = MAX_PAGE_LAG + 1
DEFAULT = ["xx", "x..x", "oxo"]
ROLES = {".": "off", "x": "predicted", "o": "given"}
"""In the order that clicks go through."""


def read(text: str) -> list[str]:
    """The rows of the setting `pieces`.

    >>> read("xx,o.x")
    ['xx', 'o.x']
    """
    rows = text.split(",")
    if len(rows) > MAX_PAGE_PIECES or not all(re.fullmatch(f"[xo.]{{1,{SITES}}}", x) for x in rows):
        raise MarkovlikError(
            f"The link's pieces must be up to {MAX_PAGE_PIECES} rows of up to {SITES} sites, each "
            "x, o or a full stop, as in xx,x.x,oxo. The default design is shown."
        )
    return rows


def clicked(row: str, site: int) -> str:
    """The row with one site in its next role.

    >>> clicked("xx", 3), clicked("xx", 1), clicked("o", 0)
    ('xx.x', 'xo', '.')
    """
    roles, sites = list(ROLES), list(row.ljust(SITES, "."))
    sites[site] = roles[(roles.index(sites[site]) + 1) % len(roles)]
    return "".join(sites).rstrip(".") or "."


def piece(row: str) -> Method | None:
    """None while the row predicts nothing."""
    predicted, given = ([i for i, x in enumerate(row) if x == role] for role in "xo")
    return conditional(predicted, given=given) if predicted else None


def pair(lag: int) -> str:
    return f"x{'.' * (lag - 1)}x"


def settings(rows: Sequence[str], weights: Sequence[float] = ()) -> dict[str, object]:
    """What puts this design in the URL, in place of any other."""
    numbered = zip_longest(range(1, MAX_PAGE_PIECES + 1), weights)
    return {"pieces": None if rows == DEFAULT else ",".join(rows)} | {
        f"w{i}": None if weight == 1 else weight for i, weight in numbered
    }


def settings_of(method: Method) -> dict[str, object]:
    """The same from a method, whose largest weight becomes 1."""
    rows = []
    for one, _ in method.terms:
        marks = dict.fromkeys(one.given, "o") | dict.fromkeys(one.predicted, "x")
        rows.append("".join(marks.get(site, ".") for site in range(one.width)))
    return settings(rows, [weight / method.scale for _, weight in method.terms])


def carried(text: str) -> Method:
    """The further method of another page, from its formula."""
    method = as_method(text)
    if method.order:
        raise MarkovlikError(
            f"{method.name} is on this page already. A further method is a sum of pieces, such as "
            "p(0,1) + 0.5 p(0,2)."
        )
    if method.width > SITES or len(method.terms) > MAX_PAGE_PIECES:
        raise LimitError(
            f"A method here can have {MAX_PAGE_PIECES} pieces, whose sites lie up to "
            f"{MAX_PAGE_LAG} apart. In Python, mk.composite takes larger ones."
        )
    return method if method.title else method.named(NAME)
