"""Fits with covariates, against reference values, closed forms and numerical derivatives."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from support import ROOT, public, reference

import markovlik as mk
from markovlik.engine.wilson import wilson
from markovlik.errors import DataError, LimitError, MarkovlikError, ModelError

VALUES = reference("extensions")
SEATTLE = ROOT / "markovlik" / "examples" / "seattle_weather.csv"


def trial(subjects=30, visits=20, seed=1, states="abc"):
    """Independent states, with a group, a number for each subject and one for each visit."""
    rng, who = np.random.default_rng(seed), np.arange(subjects).repeat(visits)
    columns = {"id": who, "time": np.tile(np.arange(visits), subjects)}
    columns |= {"state": rng.choice([*states], len(who)), "arm": np.array([*"xy"])[who % 2]}
    age = rng.integers(40, 80, subjects)[who] * 1.0
    return pd.DataFrame(columns | {"age": age, "dose": rng.normal(size=len(who))})


def read(table, **options):
    return mk.read(table, subject="id", time="time", state="state", **options)


def test_wheeze_matches_statsmodels():
    data = mk.read(public("wheeze.csv"), subject="child", time="age", state="wheeze")
    fit, wanted = mk.fit_covariates(data, ["smoking"]), VALUES["wheeze_smoking"]
    both = {key: wanted["from 0"][key] + wanted["from 1"][key] for key in wanted["from 0"]}
    assert (fit.loglik, fit.n_steps) == pytest.approx((wanted["loglik"], wanted["steps"]), abs=1e-4)
    np.testing.assert_allclose([fit.estimate, fit.se], [both["estimate"], both["se"]], atol=1e-6)
    factor = fit.robust_se / both["robust_se_without_small_sample_factor"]
    assert ((factor > 1) & (factor < 1.01)).all()


def test_san_martino_has_the_reference_season():
    data = mk.read(public("sanmartino.csv"), cut=[0], states=["dry", "wet"])
    for season, name in ((0, "sanmartino_plain"), (2, "sanmartino_season_2")):
        fit = mk.fit_covariates(data, season=season)
        assert fit.loglik == pytest.approx(VALUES[name]["loglik"], abs=1e-3)
    winter, summer = (fit.matrix_at(date=f"1960-{day}") for day in ("01-15", "06-15"))
    assert (winter.loc["dry", "wet"], summer.loc["dry", "wet"]) == pytest.approx((0.15, 0.44), 0.03)


def test_a_wide_table_reaches_the_supremum():
    fit = mk.fit_covariates(mk.read(public("mvad.csv")), "male")
    assert fit.loglik == pytest.approx(VALUES["mvad_male"]["loglik"], abs=1e-4)
    assert 0 < fit.odds_ratios()["odds ratio"].isna().sum() < 6


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_the_derivatives_are_those_of_a_likelihood_written_out(seed, shared, duration):
    table = trial(8, 14, seed)
    fit = mk.fit_covariates(read(table), ["dose", "arm"], shared=shared, duration=duration)
    logits, effects = fit.solution.logits, fit.solution.effects
    theta = np.random.default_rng(seed).normal(size=len(effects))
    value, gradient, hessian = logits.evaluate(theta)
    named = dict(zip(fit.parameters, effects.shown @ theta, strict=True))
    assert value == pytest.approx(written_out(table, named, fit.data.pairs))
    for i, step in enumerate(1e-5 * np.eye(len(theta))):
        ahead, behind = logits.evaluate(theta + step), logits.evaluate(theta - step)
        assert (ahead[0] - behind[0]) / 2e-5 == pytest.approx(gradient[i], abs=1e-6)
        np.testing.assert_allclose((ahead[1] - behind[1]) / 2e-5, hessian[i], atol=1e-6)


def written_out(table, named, pairs):
    """The log-likelihood from the parameters' names alone, a step at a time."""
    total = 0.0
    for _, record in table.groupby("id"):
        rows, age = record.to_dict("records"), None
        for row, following in pairwise(rows):
            a, x = row["state"], {"intercept": 1, "dose": row["dose"], "arm = y": row["arm"] == "y"}
            x |= {"unknown duration": 1} if age is None else {"log duration": np.log(age)}
            odds = {}
            for b in pairs.columns[pairs.loc[a] > 0]:
                moves = [f"{a}→{b}", f"→{b}", *(["leaving", f"leaving {a}"] if a != b else [])]
                odds[b] = np.exp(sum(named.get(f"{m}: {c}", 0) * x[c] for m in moves for c in x))
            total += np.log(odds[following["state"]] / sum(odds.values()))
            age = 1 if following["state"] != a else age and age + 1
    return total


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("season of 1 harmonic", {"season": 1}),
        ("trend", {"trend": True}),
        ("both", {"season": 1, "trend": True}),
    ],
)
def test_shared_terms_match_the_reference(case, options):
    wanted = reference("combined")["seattle_weather.csv, terms shared by all rows"]
    fit = mk.fit_covariates(mk.examples.seattle(), shared=True, **options)
    assert fit.loglik == pytest.approx(wanted[case]["loglik"], abs=wanted["tolerance"])
    assert fit.n_parameters == wanted[case]["parameters"]


def test_gender_and_a_trend_match_the_reference():
    fit = mk.fit_covariates(mk.read(public("employment.csv")), "gender", trend=True)
    assert fit.loglik == pytest.approx(
        reference("combined")["employment.csv, gender and a trend"], abs=0.01
    )


def test_an_interaction_gives_each_group_its_own_slope():
    table = trial(40)
    fit = mk.fit_covariates(read(table), "arm:age")
    x, y = (mk.fit_covariates(read(table[table["arm"] == arm]), "age") for arm in "xy")
    assert fit.terms == ["arm", "age", "arm:age"]
    assert fit.loglik == pytest.approx(x.loglik + y.loglik)
    for label, own in (("arm = y × age", "age"), ("arm = y", "intercept")):
        gap = y.estimate[f"a→b: {own}"] - x.estimate[f"a→b: {own}"]
        assert fit.estimate[f"a→b: {label}"] == pytest.approx(gap, abs=1e-6)
    np.testing.assert_allclose(fit.matrix_at(arm="y", age=50), y.matrix_at(age=50), atol=1e-7)


def test_duration_is_found_though_the_first_spells_began_unseen():
    """The odds of leaving grow as the age to the power 1.2, and records begin in mid-spell."""
    rng, age, x, rows = np.random.default_rng(1), np.ones(800), np.zeros(800, int), []
    for _ in range(130):
        leaves = rng.random(800) < expit(-3 + 1.2 * np.log(age))
        x, age = x ^ leaves, np.where(leaves, 1, age + 1)
        rows.append(x)
    fit = mk.fit_covariates(np.transpose(rows[100:]), duration=True, shared=True)
    low, high = fit.interval("leaving: log duration")
    assert low < 1.2 < high and high - low < 0.2
    assert fit.matrix_at(duration=10).loc["0", "1"] == pytest.approx(
        expit(-3 + 1.2 * np.log(10)), 0.1
    )


def test_two_cycles_add_up_and_take_their_places_by_name():
    days = pd.date_range("2001-01-01", periods=4000)
    odds = np.cos(2 * np.pi * (days.day_of_year - 15) / 365.2425) + 1.5 * (days.day_of_week == 4)
    wet = np.roll(np.random.default_rng(1).random(4000) < expit(odds), 1)
    data = mk.read(pd.DataFrame({"date": days, "state": np.where(wet, "wet", "dry")}))
    fit = mk.fit_covariates(data, season=[1, 3], period=[None, 7], order=0)
    for month, day, truth in (("January", "Friday", 2.5), ("15 Jul", "mon", -1)):
        low, high = fit.matrix_interval({"season": month, "season 2": day})
        assert low["wet"].item() < expit(truth) < high["wet"].item() < low["wet"].item() + 0.1


def firms(rng, effect, years=20, count=500):
    """Firms whose odds of moving share a shock of SD 0.3 each year, and a yearly covariate."""
    economy, shock = rng.normal(size=years), 0.3 * rng.normal(size=years)
    moves = rng.random((count, years)) < expit(-1.5 + effect * economy + shock)
    x = (np.cumsum(moves, axis=1) - moves + rng.integers(2, size=(count, 1))) % 2
    who, year = np.indices(x.shape).reshape(2, -1)
    return read(
        pd.DataFrame({"id": who, "time": year, "state": x.ravel(), "economy": economy[year]})
    )


def test_a_yearly_covariate_allows_for_shocks_that_the_firms_share():
    fits = [
        mk.fit_covariates(firms(np.random.default_rng(i), 0, count=200), "economy")
        for i in range(100)
    ]
    ends = np.array([fit.interval("0→1: economy") for fit in fits])
    assert np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) >= 0.93
    p = pd.DataFrame([fit.tests().loc["economy"] for fit in fits])
    assert np.mean(p["p"] <= 0.05) <= 0.07 and np.mean(p["model-based p"] <= 0.05) > 0.15
    assert "shocks that all records share" in " ".join(fits[0].notes)
    real = [firms(np.random.default_rng(i), 0.4, count=200) for i in range(20)]
    assert (
        np.mean([mk.fit_covariates(x, "economy").tests()["p"].item() <= 0.05 for x in real]) > 0.8
    )


def test_six_harmonics_on_rare_moves_have_their_infinite_effects_marked():
    five, six = (mk.fit_covariates(mk.examples.seattle(), season=count) for count in (5, 6))
    assert six.loglik > five.loglik
    assert six.reasons["rain→snow: season, cos 1"].startswith("No finite estimate")
    assert six.odds_ratios().loc[("rain", "sun"), "low"].notna().all()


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


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_groups_get_their_own_matrices_even_with_zeros(seed, visits):
    data = read(trial(6, visits, seed), group="arm")
    fit = mk.fit_covariates(data, "group")
    for name, group in data.groups.items():
        pairs = group.pairs
        shares = pairs.div(pairs.sum(axis=1), axis=0)
        np.testing.assert_allclose(fit.matrix_at(group=name), shares, atol=1e-5)
        low, high = (x.to_numpy() for x in fit.matrix_interval(arm=name))
        zero = shares.to_numpy() == 0
        exact = wilson(pairs, pairs.sum(axis=1).to_numpy()[:, None])[1]
        np.testing.assert_allclose(high[zero], exact[zero])
        assert not ((low > shares + 1e-5) | (high < shares - 1e-5)).any(axis=None)
    assert str(fit)


def test_counted_groups_have_woolfs_interval_and_pearsons_test():
    counts = {"x": [[30, 10], [5, 25]], "y": [[20, 20], [0, 30]]}
    rows = [(g, "ab"[a], "ab"[b], n[a][b]) for g, n in counts.items() for a, b in np.ndindex(2, 2)]
    data = mk.read(pd.DataFrame(rows, columns=["arm", "from", "to", "count"]), group="arm")
    fit = mk.fit_covariates(data, "arm")
    ratios, margin = fit.odds_ratios(), 1.959964 * np.sqrt(1 / 30 + 1 / 10 + 2 / 20)
    assert ratios.iloc[0, :3].tolist() == pytest.approx(3 * np.exp([0, -margin, margin]))
    assert np.isnan(ratios.iloc[1, 0])
    assert ratios.iloc[1]["note"].startswith("No finite estimate")
    tables = np.swapaxes([*counts.values()], 0, 1)
    x2 = [stats.chi2_contingency(table, correction=False).statistic for table in tables]
    assert fit.tests().loc["arm", "p"] == pytest.approx(stats.chi2(2).sf(sum(x2)))
    with pytest.raises(DataError, match="sequences themselves"):
        fit.score(data)
    moves = fit.differences("arm").table
    assert moves["statistic"].tolist() == pytest.approx(sorted(x2, reverse=True))


def test_a_difference_of_two_groups_has_the_error_of_a_t_test():
    """Each record leaves a ten times, so that its share is all that it gives."""
    moved = {"x": [1, 2, 8], "y": [3, 9, 9]}
    rows = [
        (f"{arm}{i}", time, state, arm)
        for arm, counts in moved.items()
        for i, n in enumerate(counts)
        for step in range(10)
        for time, state in ((3 * step, "a"), (3 * step + 1, "b" if step < n else "a"))
    ]
    data = read(pd.DataFrame(rows, columns=["id", "time", "state", "arm"]), step=1)
    fit, shares = mk.fit_covariates(data, "arm"), np.array([*moved.values()]) / 10
    p = shares.mean(axis=1)
    error = np.hypot(*stats.sem(shares, axis=1) / (p * (1 - p)))
    assert fit.robust_se["a→b: arm = y"] == pytest.approx(error)
    assert np.ptp(fit.interval("a→b: arm = y")) == pytest.approx(2 * stats.t(4).ppf(0.975) * error)


def test_effects_are_in_the_users_units():
    table = trial()
    fit = mk.fit_covariates(read(table), ["age", "dose"])
    other = mk.fit_covariates(read(table.assign(age=1e6 * table["age"] + 1e9)), ["age", "dose"])
    np.testing.assert_allclose(other.intervals().iloc[1] * 1e6, fit.intervals().iloc[1], rtol=1e-6)
    row, beta = fit.matrix_at(age=60, dose=2).loc["a"], fit.estimate.iloc[:3]
    assert np.log(row["b"] / row["a"]) == pytest.approx(beta @ [1, 60, 2])
    assert fit.covariance.to_numpy().diagonal() == pytest.approx(fit.se**2)
    name = "a→b: dose"
    assert fit.test(name, fit.interval(name, kind="profile")[0]).r == pytest.approx(1.96, abs=1e-3)


def test_the_state_before_makes_a_second_order_chain():
    x = np.random.default_rng(1).integers(3, size=(150, 6))
    fit, wanted = mk.fit_covariates(x, order=2), mk.fit_order(x, 2)
    np.testing.assert_allclose(fit.predict(), wanted.predict(), atol=1e-6)
    assert fit.bic == pytest.approx(wanted.bic)


def test_missing_constant_and_collinear_columns_are_stated():
    table = trial().assign(one=7, months=lambda x: 12 * x["age"])
    table.loc[[0, 5, 19], "dose"] = np.nan  # the last row of a record begins no step
    fit = mk.fit_covariates(read(table), ["dose", "one", "age", "months"])
    assert (fit.n_steps, list(fit.terms)) == (30 * 19 - 2, ["dose", "age"])
    assert np.flatnonzero(np.isnan(fit.predict()["a"])).tolist() == [0, 5]
    assert fit.loglik == pytest.approx(mk.fit_covariates(read(table), ["dose", "age"]).loglik)
    for words in ("2 of 570 steps", "every step: 'one'", "follows from 'age'"):
        assert words in " ".join(fit.notes)
    filled = mk.fit_covariates(read(table), "dose", fill=True)
    usual = table["dose"].fillna(table["dose"][table["time"] < 19].mean())
    assert filled.loglik == pytest.approx(
        mk.fit_covariates(read(table.assign(dose=usual)), "dose").loglik
    )
    with pytest.raises(ModelError, match="left out"):
        fit.matrix_at(months=600)


def test_values_that_nested_groups_cannot_take_have_no_matrix():
    table = trial(32).assign(site=lambda x: np.array([*"pqrs"])[x["id"] % 4])
    fit = mk.fit_covariates(read(table), ["arm", "site"])
    alone = mk.fit_covariates(read(table), "site")
    np.testing.assert_allclose(fit.matrix_at(arm="y", site="s"), alone.matrix_at(site="s"), 1e-6)
    assert fit.matrix_at(arm="x", site="s").isna().all(axis=None)


def test_a_sharp_threshold_has_no_finite_effect_and_no_false_certainty():
    table = trial(states="a")
    table.loc[table["dose"].where(table["time"] < 19).idxmax() + 1, "state"] = "b"
    fit = mk.fit_covariates(read(table), "dose")
    assert fit.loglik == pytest.approx(0, abs=1e-3)
    assert fit.reasons["a→b: dose"].startswith("No finite estimate")
    low, high = fit.matrix_interval(dose=10)
    assert (low.loc["a", "b"], high.loc["a", "b"]) == (0, 1)
    assert "extrapolation" in str(fit.matrix_table(dose=10))


def test_rain_that_decides_the_weather_still_converges():
    data = mk.read(SEATTLE, state="weather")
    fit = mk.fit_covariates(data, list(data.columns), season=2)
    assert fit.loglik > mk.fit_covariates(data, "precipitation").loglik
    assert fit.tests()["p"].notna().all()


def test_a_record_for_each_group_gets_errors_from_stretches(tmp_path):
    for i in range(3):
        symbols = np.random.default_rng(i).choice(
            [*"ACGT"], 400, p=[0.1 + i / 5, 0.7 - i / 5, 0.1, 0.1]
        )
        (tmp_path / f"{i}.fasta").write_text(">x\n" + "".join(symbols))
    data = mk.read(sorted(tmp_path.iterdir()))
    fit = mk.fit_covariates(data, "group")
    assert fit.loglik == pytest.approx(
        sum(mk.fit(x).loglik for x in data.groups.values()), abs=1e-4
    )
    assert fit.tests().loc["group", "p"] < 1e-4
    assert "these records alone" in " ".join(fit.notes)


def test_observed_shares_are_those_of_the_data():
    data = read(trial(), group="arm")
    seen = mk.fit_covariates(data, ["arm", "dose"]).observed("arm").query("at == 1")
    pairs = data.groups["y"].pairs
    table = seen.pivot(index="from", columns="to", values="observed")
    np.testing.assert_allclose(table, pairs.div(pairs.sum(axis=1), axis=0))
    np.testing.assert_allclose(seen["fitted"], seen["observed"], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"covariates": "height"}, DataError, "no column 'height'"),
        ({"covariates": 3}, MarkovlikError, "names of columns"),
        ({"season": 1}, DataError, "needs dates"),
        ({"season": 3, "period": 4}, ModelError, "can show 2 harmonics"),
        ({"season": 1, "period": -1}, ModelError, "positive"),
        ({"period": 7}, MarkovlikError, "needs a season"),
        ({"season": 99}, LimitError, "at most"),
        ({"covariates": "dose", "shared": ["age"]}, ModelError, "shared names 'age'"),
        ({"season": [1, 1], "period": [3, 4, 5]}, MarkovlikError, "a period for each"),
        ({"covariates": "dose:height"}, DataError, "no column 'height'"),
        ({"trend": "no"}, MarkovlikError, "True or False"),
        ({"categorical": "dose"}, LimitError, "levels"),
    ],
)
def test_bad_requests_say_what_to_mend(options, error, words):
    with pytest.raises(error, match=words):
        mk.fit_covariates(read(trial()), **options)


def test_duration_with_no_state_that_both_stays_and_leaves_changes_nothing():
    records = [[*"cdcacdbb"], [*"ecdcabbb"], [*"cacdcdca"]]
    records = [[x for x in record if x != "b"] + ["f", "f"] for record in records]
    fit = mk.fit_covariates(records, trend=True, duration=True)
    assert fit.bic == pytest.approx(mk.fit_covariates(records, trend=True).bic, abs=1e-3)
    assert "cannot test 'duration'" in fit.answer and fit.to_text()


def test_first_steps_go_to_the_lower_order_even_if_a_column_stands_in_for_the_state_before():
    """Only first steps reach c, and after them `was` is the state before."""
    rng, rows = np.random.default_rng(3), []
    for who in range(60):
        path = ["a", "c"] if who < 5 else ["a", *rng.choice(["a", "b"], 8)]
        rows += [(who, t, x, path[max(t - 1, 0)]) for t, x in enumerate(path)]
    table = pd.DataFrame(rows, columns=["id", "t", "state", "was"])
    data = mk.read(table, subject="id", time="t", state="state")
    fit = mk.fit_covariates(data, ["was"], order=2)

    steps = table.assign(to=table.groupby("id")["state"].shift(-1)).dropna()

    def logs(some):
        alike = some.groupby(["was", "state", "to"])["t"].transform("size")
        return np.log(alike / some.groupby(["was", "state"])["t"].transform("size"))

    expected = logs(steps)[steps["t"] == 0].sum() + logs(steps[steps["t"] > 0]).sum()
    assert fit.terms == ["was"]
    assert fit.loglik == pytest.approx(expected, abs=1e-4)
    assert fit.score(data).loglik == pytest.approx(expected, abs=1e-4)


def test_a_column_that_varies_only_in_first_steps_still_reaches_their_chances():
    table = trial(subjects=60, visits=8, states="ab")
    table["dose"] = table["dose"].where(table["time"] == 0, 0.0)
    data = mk.read(table, subject="id", time="time", state="state")
    fit, lower = (mk.fit_covariates(data, ["dose"], order=order) for order in (2, 1))
    assert "dose" not in fit.terms
    assert fit.score(data).loglik == pytest.approx(fit.loglik)
    assert fit.predict(data).to_numpy()[::7] == pytest.approx(lower.predict(data).to_numpy()[::7])
