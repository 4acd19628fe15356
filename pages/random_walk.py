"""Efficiency in the random walk between two reflecting barriers."""

from markovlik.ui import kit, models
from markovlik.ui.explorer import views
from markovlik.ui.explorer.page import explore

kit.header("Random walk", "Step up with probability p, between two barriers. How well is p learnt?")
explore(lambda: views.walk(models.walk()), page="random_walk")
