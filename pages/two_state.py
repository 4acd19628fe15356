"""Efficiency in the two-state chain."""

from markovlik.ui import kit
from markovlik.ui.explorer import views
from markovlik.ui.explorer.page import explore

kit.header("Two states", "A chain switches with probabilities α and β. What do PL and QL lose?")
explore(views.two_state, page="two_state")
