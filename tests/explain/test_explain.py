"""The search for causes, on simulated data with known causes and on public data."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from designs import simulated
from scipy.special import expit
from support import INPUTS, ROOT, public, reference

import markovlik as mk
from markovlik.cli import main
from markovlik.errors import DataError, ModelError
from markovlik.explain.causes import KINDS
from markovlik.explain.offers import Offers

SEATTLE = str(ROOT / "markovlik" / "examples" / "seattle_weather.csv")
PAIRS = [
    ("season", "trend"),
    ("covariates", "classes"),
    ("classes", "memory"),
    ("regimes", "duration"),
]


@cache
def explained(*causes):
    return mk.explain(simulated(causes, np.random.default_rng(1)))


@pytest.mark.parametrize("causes", [(), *((kind,) for kind in KINDS), *PAIRS], ids=" + ".join)
def test_exactly_the_true_causes_are_named_and_one_chain_fails_its_checks(causes):
    found = explained(*causes)
    assert set(found.causes) == set(causes)
    assert found.best == (found.causes or ["first order"])[0]
    assert (found.choose([]).verdict.grade == "fails") == bool(causes)
    assert found.remainder.grade != "fails"


def test_every_row_of_the_table_is_the_fit_that_its_code_gives():
    found = explained("covariates", "classes")
    assert set(found.fits) | set(found.skipped) >= {*KINDS, "first order", "independence"}
    for name, fit in found.fits.items():
        assert found.table.loc[name, "BIC"] == pytest.approx(fit.bic), name
    again = eval(found.code, {"mk": mk, "data": found.data})
    assert again.estimate.tolist() == found.fit.estimate.tolist()
    assert found.table["BIC"].iloc[0] == found.way["BIC"].iloc[-1] == pytest.approx(again.bic)
    assert found.columns["result"].tolist() == [
        "in the model",
        "gains less than its parameters cost",
    ]


def test_the_gain_is_that_in_predicting_new_records():
    found, rng = explained("season", "trend"), np.random.default_rng(2)
    new = [found.fit.simulate(rng=rng) for _ in range(20)]
    losses = [
        sum(fit.score(x).loglik for x in new) for fit in (found.fit, found.fits["first order"])
    ]
    assert found.way["gain, %"].sum() == pytest.approx(100 * (1 - losses[0] / losses[1]), rel=0.1)


def test_causes_are_ticked_on_and_off():
    found = explained("season", "trend")
    without = found.choose(["trend"])
    assert "cycles" in without.verdict.failed and without.gap > 50
    assert found.choose(["season", "trend"]).fit is found.fit
    assert "season=3" in found.choose(["season"], season=3).code
    with pytest.raises(ModelError, match="on offer"):
        found.choose(["height"])


def test_independent_letters_have_no_cause():
    for seed in range(6):
        found = mk.explain(np.random.default_rng(seed).choice([*"abcd"], 500))
        assert (found.causes, found.best) == ([], "independence")


def test_spells_of_about_one_length_are_duration_and_fail_the_verdict():
    lengths = np.random.default_rng(1).normal(30, 4, 80).round().astype(int)
    spells = (np.arange(80) % 2).repeat(lengths)
    assert "spells" in mk.analyse(spells).verdict.failed
    assert mk.explain(spells).causes == ["duration"]


@pytest.mark.parametrize(
    ("every", "period", "name"), [("D", 7, "weekly cycle"), ("h", 24, "daily cycle")]
)
def test_a_weekly_or_daily_cycle_is_found_and_fails_the_verdict(every, period, name):
    times, rng = pd.date_range("2020-01-01", periods=600, freq=every), np.random.default_rng(1)
    on = rng.random(600) < expit(1.2 * np.cos(2 * np.pi * np.arange(600) / period))
    data = mk.read(pd.DataFrame({"time": times, "state": np.where(on, "on", "off")}))
    assert "cycles" in mk.analyse(data).verdict.failed
    found = mk.explain(data)
    assert found.causes == ["season"] and name in found.headline


def test_a_column_with_a_blank_still_competes():
    found = mk.explain(mk.read(INPUTS / "explain_one_blank_a.csv", state="state"))
    assert found.causes == ["covariates"] and found.fit.n_steps == found.data.n_pairs


def test_causes_that_predict_alike_are_a_tie():
    rng = np.random.default_rng(1)
    dose = rng.normal(size=2000)
    state = np.roll(rng.random(2000) < expit(dose), 1) * 1
    found = mk.explain(
        mk.read(pd.DataFrame({"state": state, "mg": dose, "g": dose / 1000}), state="state")
    )
    assert found.best == "tie" and found.causes == ["covariates"]
    assert "(or equally by the column" in found.headline and "cannot tell" in found.reasons


def test_identifiers_and_copies_of_the_state_or_the_time_are_no_causes():
    rng = np.random.default_rng(1)
    who, wave = np.divmod(np.arange(3000), 10)
    state = (rng.random(3000) < expit(who / 100 - 1.5)) * 1  # the later households differ
    columns = {"household_id": 500 + who // 2, "idhous": 7 * who, "code": 3 - state}
    columns |= {
        "month": 6 * wave + 1,
        "income": 40 + who,
        "site_id": who % 3,
        "ideology": who % 101,
    }
    table = pd.DataFrame({"person": who, "wave": wave, "state": state, **columns})
    offers = Offers(mk.read(table, subject="person", time="wave", state="state"))
    assert offers.of_kind("covariates") == ["column income", "column site_id", "column ideology"]
    assert offers.unusable == {
        "household_id": "it looks like an identifier",
        "idhous": "it looks like an identifier",
        "code": "it only repeats the present state",
        "month": "it only counts the steps, as the trend does",
    }


def test_the_cycle_that_is_tried_in_dna_is_the_codon():
    rng = np.random.default_rng(1)
    shares = [0.3, 0.2, 0.35, 0.15], [0.25, 0.25, 0.15, 0.35], [0.4, 0.35, 0.05, 0.2]
    bases = np.column_stack([rng.choice(list("ACGT"), 300, p=p) for p in shares])
    found = mk.explain("".join(bases.flat))
    assert found.headline == "These data are best explained by a cycle of 3."


def test_shocks_that_firms_share_are_not_blamed_on_a_yearly_column():
    named = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        moves = rng.random((300, 20)) < expit(-1.5 + 0.5 * rng.normal(size=20))
        who, year = np.indices(moves.shape).reshape(2, -1)
        table = {"id": who, "year": year, "state": (moves.cumsum(axis=1) % 2).ravel()}
        table["economy"] = rng.normal(size=20)[year]
        named += "covariates" in mk.explain(mk.read(pd.DataFrame(table), state="state")).causes
    assert named <= 1


def fort_collins():
    table = pd.read_csv(public("fort_collins.csv"))
    table["date"] = pd.to_datetime(table[["year", "month", "day"]])
    return mk.read(table[["date", "Prec"]], state="Prec", cut=[0])


PUBLIC = {
    "seattle_weather.csv": mk.examples.seattle,
    "employment.csv": lambda: mk.read(public("employment.csv")),
    "sleep_disorders.csv": lambda: mk.read(public("sleep_disorders.csv")),
    "health.csv, state srhs": lambda: mk.read(public("health.csv"), state="srhs", time="t"),
    "fort_collins.csv, wet above 0": fort_collins,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_best_known_bic_is_reached(name):
    found = mk.explain(PUBLIC[name]())
    assert not found.fit.withheld
    assert found.fit.bic <= reference("combined")["best known BIC"][name]["BIC"] + 0.05


def test_counts_are_refused_and_what_cannot_be_tried_has_its_reason():
    with pytest.raises(DataError, match="Give the sequences"):
        mk.explain(mk.examples.onegin())
    found = mk.explain("ABBABAABBBAB")
    assert not found.causes and "several records" in found.skipped["classes"]


def test_the_best_model_so_far_is_reported_as_progress_rises():
    done, said = [], []
    found = mk.explain(explained("trend").data, progress=done.append, so_far=said.append)
    assert done == sorted(done) and done[-1] == 1
    assert said[0] == "one chain" and said[-1] == found.table["model"].iloc[0]


def run(*flags):
    return CliRunner().invoke(main, ["explain", SEATTLE, "--state", "weather", *flags])


def test_the_command_searches_or_fits_the_model_that_is_asked_for(tmp_path):
    (file := tmp_path / "letters.txt").write_text("AAB" * 100)
    assert (
        mk.explain("AAB" * 100).headline in CliRunner().invoke(main, ["explain", str(file)]).stdout
    )
    data = mk.examples.seattle()
    flags = "--covariates", "wind", "--season", "1", "--shared", "--time-in-state", "--json"
    odds = json.loads(run(*flags).stdout)["Odds ratios"]
    fit = mk.fit_covariates(data, "wind", season=1, shared=True, duration=True)
    expected = fit.odds_ratios()["odds ratio"].dropna()
    assert [row[3] for row in odds["rows"] if row[3] is not None] == pytest.approx([*expected])
    assert mk.fit_order(data, 3, merge=True).answer in run("--order=3", "--merge-contexts").stdout
    path, report = tmp_path / "segments.csv", tmp_path / "report.html"
    flags = "--regimes=2", "--trend", "--starts=6", f"--assignments={path}", f"--report={report}"
    assert run(*flags).exit_code == 0
    segments = mk.fit_hidden(data, trend=True, starts=6).segments
    assert len(path.read_text().splitlines()) == 1 + len(segments)
    assert "Spells: points are seen" in report.read_text(encoding="utf-8")
    for flags in (["--classes=2", "--regimes=2"], ["--merge-contexts"], [f"--assignments={path}"]):
        assert run(*flags).exit_code == 2


def test_an_order_above_one_is_not_said_to_be_memory():
    assert "need not be memory" in mk.select_order("AABB" * 50).answer
