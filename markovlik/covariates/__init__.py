"""Chains whose probabilities depend on columns, a season, a trend or earlier states."""

from markovlik.covariates.fitting import fit_covariates
from markovlik.covariates.result import CovariateFit

__all__ = ["CovariateFit", "fit_covariates"]
