"""Continuous-time chains for subjects who are seen at irregular visits."""

from markovlik.data.visits import Panel
from markovlik.io.visits import read_panel
from markovlik.panel import example
from markovlik.panel.compare import PanelComparison, compare_panels
from markovlik.panel.fitting import fit_panel
from markovlik.panel.result import PanelFit
from markovlik.panel.simulate import simulate_panel

__all__ = [
    "Panel",
    "PanelComparison",
    "PanelFit",
    "compare_panels",
    "example",
    "fit_panel",
    "read_panel",
    "simulate_panel",
]
