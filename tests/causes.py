"""Small simulated files, each with one plain cause."""

import numpy as np
import pandas as pd


def seasonal(days=1100, seed=0, start="2020-01-01"):
    """Daily weather that follows the season, with a column that has no effect."""
    rng, dates = np.random.default_rng(seed), pd.date_range(start, periods=days)
    odds, wet = 1.5 * np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365.25), [0]
    for x in odds[:-1]:
        wet.append(int(rng.logistic() < x + 2 * wet[-1] - 1))
    table = {"date": dates, "wind": rng.gamma(4, size=days).round(1)}
    table["weather"] = np.array(["dry", "wet"])[wet]
    return pd.DataFrame(table).to_csv(index=False).encode()


def two_kinds(records=60, seed=1, labels=("<b>x</b>", "=y")):
    """Records of 40 independent symbols, of two kinds. The even ones favour the first label."""
    chance = np.where(np.arange(records) % 2, 0.1, 0.7)[:, None]
    rows = np.where(np.random.default_rng(seed).random((records, 40)) < chance, *labels)
    return "\n".join([",".join(f"t{t}" for t in range(40)), *map(",".join, rows)]).encode()


def stretches(seed=2):
    """Six stretches of 100 letters, rich in A and in C by turns."""
    rng, laws = np.random.default_rng(seed), [[0.8, 0.15, 0.05], [0.05, 0.15, 0.8]] * 3
    return "".join("".join(rng.choice(list("ABC"), 100, p=law)) for law in laws).encode()
