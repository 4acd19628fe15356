"""How often a panel's 95% intervals and 5% tests are right, in simulated two-state cohorts."""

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


def main(replicates: int = 600) -> None:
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


if __name__ == "__main__":
    main()
