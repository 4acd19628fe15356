"""`markovlik panel` with terms, new visits and simulated ones."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner
from panels import read, simulated

from markovlik.cli.panel import panel as command
from markovlik.panel import fit_panel


def test_terms_a_score_and_a_simulation(tmp_path):
    table, (file, out) = simulated([[0, 0.5], [0.4, 0]], 80), (tmp_path / x for x in "ab")
    table = table.assign(
        arm=table["subject"] % 2, time=pd.to_datetime(table["time"] * 1e7, unit="s").dt.round("s")
    )
    table.to_csv(file, index=False)
    flags = ["--trend", "--covariate", "arm:trend:1-2", "--covariate", "trend:1-2", "--json"]
    run = CliRunner().invoke(command, map(str, [file, *flags, "--score", file, "--simulate", out]))
    fit = fit_panel(read(table), trend=True, covariates={"arm:trend": ["1-2"], "trend": ["1-2"]})
    printed = json.loads(run.stdout)
    assert len(printed["Hazard ratios"]["rows"]) == 3
    assert sum(row[-1] for row in printed["Score"]["rows"]) == pytest.approx(fit.loglik)
    again, want = read(out), fit.simulate(rng=1)
    assert again.state.tolist() == want.state.tolist()
    assert again.time == pytest.approx(fit.panel.time)
