"""Efficiency in the equicorrelation chain."""

from markovlik.ui import kit, models
from markovlik.ui.explorer import views
from markovlik.ui.explorer.page import explore

kit.header(
    "Equicorrelation", "Stay with probability ρ, or else draw afresh from p. How well is ρ learnt?"
)
explore(lambda: views.equicorrelation(models.equicorrelation()), page="equicorrelation")
