"""The ranking of causes, on simulated data with one cause and on public data."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from support import ROOT, public, reference

import markovlik as mk
from benchmarks.causes import simulated
from markovlik.causes.candidate import FAMILIES, Candidate
from markovlik.cli import main
from markovlik.errors import DataError

SEATTLE = str(ROOT / "markovlik" / "examples" / "seattle_weather.csv")


@pytest.mark.parametrize("cause", FAMILIES)
def test_the_true_cause_is_named_and_the_plain_chain_leaves_it_unexplained(cause):
    found = mk.explain(simulated(cause, np.random.default_rng(1)))
    assert found.best == cause == found.table.index[0] and found.remainder.cause is None
    plain = found.standing(found.candidates["first order"])
    assert ("Something is left" in plain) == (cause != "first order")


def test_every_family_scores_the_same_steps():
    """Each log-likelihood is that of the chances which the fit gives the steps, one by one."""
    rng = np.random.default_rng(2)
    rows = (rng.random((30, 80)) < rng.choice([0.2, 0.7], (30, 1))).astype(int)
    rows[:, 40:] = rows[::-1, 40:]
    found = mk.explain(rows)
    assert {"first order", "trend", "classes", "regimes", "memory"} <= set(found.fits)
    following = rows[:, 1:].ravel()
    for cause, candidate in found.candidates.items():
        fit = candidate.fit
        plain = cause == "first order"
        chances = fit.matrix.to_numpy()[rows[:, :-1].ravel()] if plain else fit.predicted()
        loglik = np.log(chances[np.arange(len(following)), following]).sum()
        bic = candidate.parameters * np.log(30 * 79) - 2 * loglik
        assert found.table.loc[cause, "BIC"] == pytest.approx(bic), cause


def test_a_second_cause_is_said_to_remain_until_it_is_in_the_model():
    data = simulated("season", np.random.default_rng(1))
    found = mk.explain(data)
    trend = Candidate.of(data, "trend", {"trend": True})
    assert "most likely the season" in found.standing(trend)
    both = Candidate.of(data, "trend", {"trend": True, "season": 1})
    assert "No check finds anything" in found.standing(both)


def test_the_verdict_and_the_order_name_a_season_before_memory():
    data = mk.read(public("sanmartino.csv"), cut=[0])
    order, found = mk.select_order(data), mk.explain(data)
    assert mk.analyse(data).verdict.cause == order.cause == found.best == "season"
    assert order.order > 1 and "the season" in order.headline
    expected = reference("extensions")["sanmartino_season_2"]["loglik"]
    assert found.fits["season"].loglik == pytest.approx(expected, abs=1e-3)


def test_monthly_dates_have_a_season_whatever_the_leap_years():
    """With six harmonics each month has its own matrix, so the supremum has a closed form."""
    data = mk.read(public("mvad.csv"))
    states = data.codes.reshape(712, -1)[:, :-1]
    month, loglik = np.arange(states.shape[1] - 1) % 12, 0.0
    for each in range(12):
        pairs = np.zeros((6, 6))
        np.add.at(pairs, (states[:, :-1][:, month == each], states[:, 1:][:, month == each]), 1)
        a, b = pairs.nonzero()
        loglik += pairs[a, b] @ np.log(pairs[a, b] / pairs.sum(axis=1)[a])
    assert mk.fit_covariates(data, season=6).loglik == pytest.approx(loglik, abs=1e-3)
    assert mk.explain(data).best == "season"


def test_a_rare_move_that_is_fenced_in_does_not_stop_the_fit():
    fewer, more = (mk.fit_covariates(mk.examples.seattle(), season=count) for count in (3, 4))
    assert more.loglik > fewer.loglik and more.reasons
    assert more.odds_ratios().loc[("rain", "sun"), "low"].notna().all()


def test_counts_are_refused_and_what_cannot_be_tried_has_its_reason():
    with pytest.raises(DataError, match="Give the sequences"):
        mk.explain(mk.examples.onegin())
    found = mk.explain("ABBABAABBBAB")
    assert found.best == "first order" and "needs dates" in found.skipped["season"]
    assert set(found.skipped) | set(found.fits) == set(FAMILIES)


def run(*flags):
    return CliRunner().invoke(main, ["explain", SEATTLE, "--state", "weather", *flags])


def test_the_command_ranks_or_fits_the_model_that_is_asked_for(tmp_path):
    data = mk.examples.seattle()
    assert mk.explain(data).headline in run().stdout
    odds = json.loads(run("--covariates", "wind", "--season", "1", "--json").stdout)["Odds ratios"]
    expected = mk.fit_covariates(data, "wind", season=1).odds_ratios()["odds ratio"].dropna()
    assert [row[3] for row in odds["rows"] if row[3] is not None] == pytest.approx([*expected])
    assert mk.fit_order(data, 3, merge=True).answer in run("--order=3", "--merge-contexts").stdout
    path, report = tmp_path / "segments.csv", tmp_path / "report.html"
    assert run("--regimes=2", f"--assignments={path}", f"--report={report}").exit_code == 0
    assert len(path.read_text().splitlines()) == 1 + len(mk.fit_hidden(data).segments)
    assert "Spells: points are seen" in report.read_text(encoding="utf-8")
    for flags in (["--classes=2", "--trend"], ["--merge-contexts"], [f"--assignments={path}"]):
        assert run(*flags).exit_code == 2


def test_the_order_is_not_called_memory_while_the_records_differ():
    order = mk.select_order(mk.read(public("holson.csv")))
    assert order.rivals == ["classes"] and "records that differ" in order.headline
    assert "remembers" in mk.select_order("AABB" * 50).headline
