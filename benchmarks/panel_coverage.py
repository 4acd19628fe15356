"""How often a panel's 95% intervals and 5% tests are right, in simulated cohorts."""

import numpy as np
import pandas as pd

import markovlik as mk
from benchmarks.harness import report

RATES = np.array([0.3, 0.5])


def cohort(rng: np.random.Generator, subjects: int, visits: int, sd: float) -> mk.panel.Panel:
    """Each subject's two log rates vary by `sd`. The arm has no effect."""
    rates = RATES * np.exp(sd * rng.normal(size=(subjects, 2)))
    gaps, total = rng.gamma(4, 0.2, (subjects, visits)), rates.sum(axis=1)
    x = np.zeros((subjects, visits), int)
    x[:, 0] = rng.random(subjects) < rates[:, 0] / total
    for t in range(1, visits):
        away = rates[np.arange(subjects), x[:, t - 1]] / total * -np.expm1(-total * gaps[:, t])
        x[:, t] = x[:, t - 1] ^ (rng.random(subjects) < away)
    who = np.arange(subjects).repeat(visits)
    columns = {"id": who, "time": gaps.cumsum(axis=1).ravel(), "state": x.ravel(), "arm": who % 2}
    return mk.read_panel(pd.DataFrame(columns), subject="id", time="time", state="state")


def held(table: pd.DataFrame, truth: object) -> np.ndarray:
    return ((table["low"] <= truth) & (truth <= table["high"])).where(table["low"].notna())


def under_shocks(rng: np.random.Generator, design: str, effect: float = 0.0) -> mk.panel.PanelFit:
    """500 firms over 20 years, whose first rate has a yearly shock with SD 0.3.

    The term is a yearly covariate, normal or skewed, or a trend; it has this effect for one SD.
    """
    firms, years = 500, 20
    term = {"skewed": rng.exponential(size=years), "trend": np.arange(years) / 5.77}
    economy = term.get(design, rng.normal(size=years))
    yearly = 0.2 * np.exp(effect * (economy - economy.mean()) + 0.3 * rng.normal(size=years))
    times = np.tile(np.arange(years + 1.0), (firms, 1))
    if design == "irregular":
        times[:, 1:-1] += rng.uniform(-0.45, 0.45, (firms, years - 1))
    x = np.zeros(times.shape, int)
    for visit in range(1, years + 1):
        x[:, visit] = x[:, visit - 1]
        for year in range(max(visit - 2, 0), min(visit + 1, years)):
            spent = np.diff(times[:, visit - 1 : visit + 1].clip(year, year + 1))[:, 0]
            total = yearly[year] + RATES[1]
            away = np.where(x[:, visit], RATES[1], yearly[year]) / total * -np.expm1(-total * spent)
            x[:, visit] ^= rng.random(firms) < away
    columns = {"id": np.arange(firms).repeat(years + 1), "time": times.ravel(), "state": x.ravel()}
    columns["economy"] = economy[times.ravel().astype(int).clip(max=years - 1)]
    panel = mk.read_panel(pd.DataFrame(columns), subject="id", time="time", state="state")
    name = "trend" if design == "trend" else "economy"
    return mk.fit_panel(panel, covariates={name: ["0-1"]}, trend=design == "trend")


def shocks(replicates: int) -> None:
    for design in ("normal", "skewed", "irregular", "trend"):
        rng, rows = np.random.default_rng(1), []
        for _ in range(replicates):
            fit = under_shocks(rng, design)
            test = mk.compare_panels([mk.fit_panel(fit.panel), fit]).tests["p-value"].item()
            ratios = [held(fit.hazard_ratios(robust=x).table, 1).item() for x in (True, False)]
            rows.append([*ratios, test <= 0.05])
        ours, assumed, level = np.mean(rows, axis=0)
        real = (under_shocks(rng, design, 0.3) for _ in range(replicates // 4))
        power = np.mean([fit.hazard_ratios().table["low"].item() > 1 for fit in real])
        detail = f"model-based {assumed:.1%}; the test rejects {level:.1%}; power {power:.0%}"
        report(f"Yearly shocks, {design}: the ratio covers 1", f"{ours:.1%}", detail)


def first_visits(replicates: int) -> None:
    """400 subjects in two states, of whom 70% start in the first. Any visit may be wrong."""
    rates, errors = np.array([0.1, 0.15]), np.array([0.1, 0.15])
    for design in ("as they come", "enrolled by their first record"):
        rng, rows = np.random.default_rng(1), []
        for _ in range(replicates):
            times, start = rng.gamma(4, 0.25, (400, 8)).cumsum(axis=1), rng.random(400) < 0.3
            generator = [[0, rates[0]], [rates[1], 0]]
            table = mk.simulate_panel(generator, times, start=start + 1, rng=rng)
            true = table["state"].cat.codes.to_numpy()
            table["state"] = true ^ (rng.random(len(true)) < errors[true])
            if design != "as they come":
                table = table[table.groupby("subject")["state"].transform("first") == 0]
            panel = mk.read_panel(table, subject="subject", time="time", state="state")
            options = ({"misclassified": ["0-1", "1-0"], "first_true": x} for x in (False, True))
            ours, trusting = (mk.fit_panel(panel, **x) for x in options)
            tables = ours.rates(), ours.misclassification(), trusting.rates()
            rows.append(
                np.hstack(
                    [held(x.table, y) for x, y in zip(tables, [rates, errors, rates], strict=True)]
                )
            )
        shares = np.nanmean(np.array(rows, float), axis=0)
        detail = f"with first_true, the worse rate {shares[4:].min():.1%}"
        found = f"{shares[:4].min():.1%} to {shares[:4].max():.1%}"
        report(f"Misclassified, {design}: rates and errors are covered", found, detail)


def subjects_who_differ(replicates: int) -> None:
    for subjects, visits, sd in ((50, 40, 1.0), (12, 40, 1.0), (50, 40, 0.0), (100, 6, 0.0)):
        rng, rows = np.random.default_rng(1), []
        for _ in range(replicates):
            panel = cohort(rng, subjects, visits, sd)
            plain, by_arm = (mk.fit_panel(panel, covariates=x) for x in ([], ["arm"]))
            test = mk.compare_panels([plain, by_arm]).tests.iloc[0]
            ratios = [held(by_arm.hazard_ratios(robust=x).table, 1).mean() for x in (True, False)]
            rates = held(plain.rates().table, RATES).mean()
            rows.append([*ratios, test["p-value"] <= 0.05, test["model-based p"] <= 0.05, rates])
        ours, assumed, level, naive, rates = np.nanmean(np.array(rows, float), axis=0)
        what = f"{subjects} subjects, {visits} visits, log rates with SD {sd:g}"
        report(f"{what}: hazard ratios cover 1", f"{ours:.1%}", f"model-based {assumed:.1%}")
        report(f"{what}: the test rejects", f"{level:.1%}", f"model-based {naive:.1%}")
        if not sd:
            report(f"{what}: rates are covered", f"{rates:.1%}")


def rare_shortcuts(replicates: int) -> None:
    """A rare move past a state, which two common moves between visits can stand in for."""
    designs = {
        "illness and death": ([[0, 0.5, 0.03], [0, 0, 0.6], [0, 0, 0]], 60, 5),
        "relapse": ([[0, 0.4, 0.02], [0.6, 0, 0.5], [0, 0.3, 0]], 80, 8),
        "grades": (
            [[0, 0.3, 0.02, 0], [0.2, 0, 0.5, 0.03], [0, 0.2, 0, 0.5], [0, 0, 0, 0]],
            200,
            5,
        ),
    }
    for design, (generator, subjects, visits) in designs.items():
        Q, rng, rows = np.array(generator), np.random.default_rng(1), []
        source, target = np.nonzero(Q)
        rates, moves = Q[source, target], list(zip(source + 1, target + 1, strict=True))
        for _ in range(replicates):
            times = rng.gamma(4, 0.25, (subjects, visits)).cumsum(axis=1)
            table = mk.simulate_panel(Q, times, rng=rng)
            panel = mk.read_panel(table, subject="subject", time="time", state="state")
            fit = mk.fit_panel(panel, allowed=moves, exact_times=False)
            chances = held(fit.next_states().table, rates / Q.sum(axis=1)[source])
            rows.append([*(held(fit.rates(robust=x).table, rates) for x in (True, False)), chances])
        ours, on_logs, chances = np.nanmean(np.array(rows, float), axis=0)
        detail = f"msm's intervals {on_logs.min():.1%}; next states {chances.min():.1%}"
        found = f"{ours.min():.1%} to {ours.max():.1%}"
        report(f"A rare shortcut, {design}: rates are covered", found, detail)


def main() -> None:
    subjects_who_differ(600)
    shocks(300)
    first_visits(300)
    rare_shortcuts(600)


if __name__ == "__main__":
    main()
