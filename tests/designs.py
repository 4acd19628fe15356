"""Simulated data with known causes, each of which moves the log odds by about 1."""

import numpy as np
import pandas as pd

import markovlik as mk

SHORT, LONG = (400, 16), (2, 2500)


def simulated(causes, rng, shape=None):
    """Records that start in their own equilibrium, with dates and two columns."""
    k = rng.integers(2, 4)
    records, length = shape or (SHORT if "classes" in causes else LONG)
    warm, stay = 60, np.eye(k)
    total = length + warm
    base = rng.normal(0, 0.4, (k, k)) + rng.uniform(0.3, 1.2) * stay
    t, dose = np.arange(total) - warm, rng.normal(size=(records, total))
    drivers = {
        "season": np.cos(2 * np.pi * t / (365.2425 if length > 800 else 7) + rng.uniform(0, 7)),
        "trend": 2 * t.clip(0) / length - 1,
        "covariates": 0.6 * dose,
        "classes": rng.choice([-0.9, 0.9], (records, 1), p=[0.6, 0.4]),
        "regimes": 1.8 * ((rng.random((records, total)) < 0.01).cumsum(axis=1) % 2) - 0.9,
    }
    effects = {
        name: rng.permuted(np.tile(np.linspace(-1, 1, k), (k, 1)), axis=1) for name in drivers
    }
    x, age = rng.integers(k, size=(records, total)), np.ones(records)
    for i in range(1, total):
        logits = base[x[:, i - 1]]
        for name in sorted(drivers.keys() & set(causes)):
            driver = np.broadcast_to(drivers[name], x.shape)[:, i - 1, None]
            logits = logits + driver * effects[name][x[:, i - 1]]
        if "memory" in causes:
            logits = logits + 0.9 * np.roll(stay, 1, axis=1)[x[:, i - 2]]
        if "duration" in causes:
            logits = logits + (2 - 1.2 * np.log(age))[:, None] * stay[x[:, i - 1]]
        x[:, i] = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        age = np.where(x[:, i] == x[:, i - 1], age + 1, 1)
    table = {
        "id": np.arange(records).repeat(length),
        "date": np.tile(pd.date_range("2001-01-01", periods=length), records),
        "state": np.array(list("abc"))[x[:, warm:].ravel()],
        "dose": dose[:, warm:].ravel(),
        "site": rng.choice(["north", "south"], records * length),
    }
    return mk.read(pd.DataFrame(table), subject="id", time="date", state="state")
