"""Efficiency in the two-state chain, when some states are misread."""

import markovlik as mk
from markovlik.theory.comparison import Comparison
from markovlik.ui import kit
from markovlik.ui.explorer import views
from markovlik.ui.explorer.page import explore


def without_noise(view: views.View, here: Comparison | None) -> None:
    alpha, beta, _ = view.theta
    name = "beta" if view.estimated == ["beta"] else "alpha"
    clean = mk.compare_methods(views.built("two_state"), [alpha, beta], pl_order=view.pl_order)
    kit.say(
        "The error rate must be estimated too, even when it is near 0. A symbol unlike both its "
        "neighbours may then be two switches or one misreading. That hurts PL most, since it "
        f"learns from such symbols. With the error known to be 0, {clean.sentence([name])}",
        "note",
    )
    settings = {"alpha": alpha, "beta": beta, "pl_order": view.pl_order}
    kit.link("two_state", "The same chain without noise", settings)


kit.header("Seen through noise", "In a hidden Markov model, how wide must a window be?")
explore(views.noisy, page="noisy", extra=without_noise)
