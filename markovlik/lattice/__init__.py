"""Two-colour grids, where ML is costly: exact efficiencies on a strip, simulation, and fits."""

from markovlik.lattice.field import simulate
from markovlik.lattice.fitting import compare, fit
from markovlik.lattice.reading import read_grid
from markovlik.lattice.strips import efficiency
from markovlik.lattice.tradeoff import tradeoff

__all__ = ["compare", "efficiency", "fit", "read_grid", "simulate", "tradeoff"]
