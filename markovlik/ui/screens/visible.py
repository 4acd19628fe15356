"""Checks that a person can see, for a fit of any family."""

from markovlik.analysis.visible import shares_over_time, spell_lengths
from markovlik.plots import causes
from markovlik.summary import Section
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown

TINTS: dict[str, kit.Kind] = {
    "holds": "success",
    "doubtful": "warning",
    "fails": "warning",
    "unchecked": "info",
}
"""The colour of a verdict, by its grade."""
_KEY = "Points were seen, and lines are the model's."


def spells(fit: object, name: str = "fit") -> Shown:
    """`name` is the fit's in the Python lines."""
    check = kit.remember("spells", fit, lambda: spell_lengths(fit))
    return _show(check.sections()[0], causes.spells(check), "spells", f"spell_lengths({name})")


def shares(fit: object, name: str = "fit") -> Shown:
    check = kit.remember("shares", fit, lambda: shares_over_time(fit))
    return _show(check.sections()[0], causes.shares(check), "shares", f"shares_over_time({name})")


def _show(section: Section, figure: dict, key: str, call: str) -> Shown:
    kit.say(section.text)
    live.plot(figure, key=key, alt=f"{section.text} {_KEY}", table=section.flat)
    kit.say(" ".join([_KEY, *section.notes]), "note")
    return Shown([section], {f"{section.title}. {_KEY}": figure}, [f"print(mk.{call})"])
