"""Panel fits with standard errors beside R's msm, and the memory that a million rows take.

Both sides are timed from data in memory to a fit with standard errors. msm starts from its own
crude rates. On cav it has its defaults; on the larger set these overflow, so its objective is
scaled by the number of rows (fnscale). That one run takes up to a minute.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import best, peak_bytes, public, report, skip
from markovlik.panel import example, fit_panel, read_panel

MOVES = ["1-2", "1-4", "2-1", "2-3", "2-4", "3-2", "3-4"]
ROLES = {"subject": "PTNUM", "time": "years", "state": "state"}
MSM = """
library(msm)
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1])
allowed <- rbind(c(0, 1, 0, 1), c(1, 0, 1, 1), c(0, 1, 0, 1), 0)
seconds <- replicate(as.integer(arguments[2]), system.time(fit <<- msm(
  state ~ years, PTNUM, data = d, qmatrix = allowed, gen.inits = TRUE,
  control = list(fnscale = as.numeric(arguments[3]))))[["elapsed"]])
cat(min(seconds), format(fit$minus2loglik, digits = 12))
"""
HIDDEN = """
library(msm)
d <- read.csv(commandArgs(TRUE)[1])
Q <- rbind(c(0, .15, 0, .02), c(0, 0, .2, .08), c(0, 0, 0, .13), 0)
E <- rbind(c(0, .1, 0, 0), c(.1, 0, .1, 0), c(0, .1, 0, 0), 0)
seconds <- system.time(fit <- msm(state ~ years, PTNUM, data = d, qmatrix = Q, ematrix = E,
  deathexact = 4, obstrue = !duplicated(d$PTNUM)))[["elapsed"]]
cat(seconds, format(fit$minus2loglik, digits = 12))
"""
ERRORS = {
    "allowed": ["1-2", "1-4", "2-3", "2-4", "3-4"],
    "exact": [4],
    "misclassified": ["1-2", "2-1", "2-3", "3-2"],
    "first_true": True,
}
MILLION = """
import sys
from markovlik.panel import example, fit_panel, read_panel
panel = read_panel(sys.argv[1], subject="subject", time="years", state="state")
print(fit_panel(panel, allowed=example.MOVES, exact=["dead"], covariates=sys.argv[2:]))
"""


def beside_msm(
    what: str, table: pd.DataFrame, folder: Path, repeat: int, scale: int, hidden: bool = False
) -> None:
    options = ERRORS if hidden else {"allowed": MOVES}
    path = folder / "visits.csv"
    table.to_csv(path, index=False)
    (folder / "fit.R").write_text(HIDDEN if hidden else MSM)
    command = ["Rscript", str(folder / "fit.R"), str(path), str(repeat), str(scale)]
    answer = subprocess.check_output(command, text=True)
    theirs, deviance = map(float, answer.split())
    panel = read_panel(path, **ROLES)
    # A copy has none of the counts and gaps that an earlier fit has left on the panel.
    (ours,) = best(lambda: fit_panel(replace(panel), **options).rates(), repeat=10)
    difference = deviance + 2 * fit_panel(panel, **options).loglik
    if not -1e-4 < difference < 0.1:
        raise SystemExit(f"{what}: msm's -2 log L differs by {difference:g}")
    detail = f"{ours:.3f} s against {theirs:.2f} s; msm's -2 log L is higher by {difference:.1g}"
    report(f"Panel fit, {what}", f"{theirs / ours:.0f} times faster than msm", detail)


def ten_copies(cav: pd.DataFrame) -> pd.DataFrame:
    """Each subject's times are stretched by a factor of its own, with a spread of 1%."""
    table = pd.concat(cav.assign(PTNUM=cav["PTNUM"] + copy * 10**6) for copy in range(10))
    codes, subjects = pd.factorize(table["PTNUM"])
    factors = np.random.default_rng(1).normal(1, 0.01, len(subjects))
    return table.assign(years=table["years"] * factors[codes])


def million(folder: Path) -> None:
    table = example.cohort_table(subjects=135_000).head(1_000_000)
    table["marker"] = np.random.default_rng(2).normal(size=len(table)).round(6)
    table.round({"years": 9}).to_csv(folder / "million.csv", index=False)
    for what, covariates in {"no covariates": [], "a generator per interval": ["marker"]}.items():
        start = time.perf_counter()
        peak = peak_bytes([sys.executable, "-c", MILLION, str(folder / "million.csv"), *covariates])
        detail = f"{time.perf_counter() - start:.0f} s from file to summary"
        report(f"Panel of {len(table):,} simulated rows, {what}", f"{peak / 1e6:.0f} MB", detail)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        probe = ["Rscript", "-e", "library(msm)"]
        if not public("cav.csv").exists():
            skip("Panel fit beside msm", "set MARKOVLIK_DATA to a folder that holds cav.csv")
        elif not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
            skip("Panel fit beside msm", "R with msm is not installed")
        else:
            cav = pd.read_csv(public("cav.csv"))[list(ROLES.values())]
            beside_msm("cav", cav, Path(name), repeat=3, scale=1)
            beside_msm("cav, misclassified", cav, Path(name), repeat=1, scale=1, hidden=True)
            ten = ten_copies(cav)
            beside_msm("ten jittered copies of cav", ten, Path(name), repeat=1, scale=len(ten))
        million(Path(name))


if __name__ == "__main__":
    main()
