"""Efficiency in Kimura's models of DNA."""

from markovlik.ui import kit
from markovlik.ui.explorer import views
from markovlik.ui.explorer.page import explore


def subject() -> views.Subject:
    name = kit.choice(
        "Parameters",
        {"kimura4": "Four", "kimura6": "Six"},
        key="model",
        kind="buttons",
        help="With six, the transitions between A and G (γ₁, δ₁) differ from those between C and "
        "T (γ₂, δ₂). The matrix is reconstructed from the paper's captions.",
    )
    return views.kimura(views.built(name))


kit.header("Kimura's DNA model", "Transversions α, β and transitions γ, δ: what do PL and QL lose?")
explore(subject, page="kimura")
