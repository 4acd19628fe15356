"""A simulated click log: its ends are asked about, and its conversion rate comes first."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

import markovlik as mk
from markovlik.cli import main
from markovlik.errors import NoEstimateError
from markovlik.io import ending_question

MOVES = {
    "home": {"item": 0.6, "home": 0.1, None: 0.3},
    "item": {"cart": 0.4, "home": 0.3, None: 0.3},
    "cart": {"purchase": 0.5, "item": 0.2, None: 0.3},
    "purchase": {"home": 0.05, None: 0.95},
}


def click_log(visitors=600):
    rng, rows = np.random.default_rng(1), []
    for user in range(visitors):
        page, time = "home", 1.7e9 + 1000 * user
        while page:
            rows.append((user, time := time + rng.integers(1, 90), page))
            page = rng.choice(np.array(list(MOVES[page])), p=list(MOVES[page].values()))
    return pd.DataFrame(rows, columns=["user", "timestamp", "page"])


LOG = click_log()
BUYERS = LOG.loc[LOG["page"] == "purchase", "user"].nunique()


def test_the_end_is_asked_about_though_some_buyers_browse_on():
    data = mk.read(LOG, step="event")
    assert data.pairs.loc["purchase"].sum() > 0
    assert ending_question(data).answers[0].options == {"until": "purchase", "end": "left"}
    assert "only the records that go on" in mk.analyse(data).verdict_section().text
    assert ending_question(mk.read(LOG, step="event", end="(none)")) is None
    paths = LOG.groupby("user")["page"].agg(" > ".join).rename("path").reset_index()
    assert ending_question(mk.read(paths)).answers[0].options["until"] == "purchase"


def test_the_rate_is_the_share_of_buyers_and_the_chains_chance_of_absorption():
    result = mk.analyse(mk.read(LOG, step="event", until="purchase", end="left"))
    limits = binomtest(BUYERS, 600).proportion_ci(method="wilson")
    row = result.conversion.table.loc["purchase"]
    assert row.tolist() == pytest.approx([BUYERS, BUYERS / 600, *limits])
    assert result.chain.absorption.loc["home", "purchase"] == pytest.approx(row["share"])
    assert result.verdict_section().text.startswith("Of 600 records")


def test_records_that_may_go_on_give_no_rate():
    with pytest.raises(NoEstimateError, match="may yet reach"):
        mk.conversion(mk.read(LOG, step="event", until="purchase"))


def test_the_command_asks_first(tmp_path):
    LOG.to_csv(file := tmp_path / "log.csv", index=False)
    command = ["fit", str(file), "--step", "event"]
    assert "--until purchase --end left" in CliRunner().invoke(main, command).output
    answered = CliRunner().invoke(main, [*command, "--until", "purchase", "--end", "left"])
    assert "Of 600 records" in answered.output
