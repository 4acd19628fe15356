"""A design as a further method, on the pages that compare ML, PL and QL."""

from typing import Any

from markovlik.composite.pieces import METHODS
from markovlik.ui import kit
from markovlik.ui.design.rows import NAME, carried, settings_of


def further_method() -> dict[str, Any]:
    """A box for its formula, and a link to its design. Gives the library's keyword, if any."""
    text = kit.text(
        "A further method",
        key="method",
        placeholder="p(0,1) + 0.5 p(0,2)",
        help=f"A composite likelihood, shown as {NAME}: a weighted sum of pieces. p(0,2) is the "
        "joint law of two sites that lie 2 apart, and p(1|0,2) the law of one given two others.",
    )
    method = carried(text) if text.strip() else None
    if not kit.held():
        label = "Change it by clicking sites" if method else "Design one by clicking sites"
        kit.link("composite", label, settings_of(method) if method else {}, icon=":material/edit:")
    return {"methods": [*METHODS, method.text]} if method else {}
