"""How often `explain` names exactly the true causes, and what it costs on public data.

The simulated sets have none, one or two of seven causes, in turn. The number of states, the layout,
the chain and each effect are drawn anew for every set. An effect's size follows from the number of
steps and of states, so that it is well within reach. Every set has times and three columns, whether
or not they matter. `python -m benchmarks.causes 280` takes more sets.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import circulant

import markovlik as mk
from benchmarks.harness import public, report, skip
from markovlik.common import Array
from markovlik.explain.causes import KINDS, LAYERS

TRUTHS = [(), (), *((kind,) for kind in KINDS), *(x for x in combinations(KINDS, 2) if x != LAYERS)]
SURVEY, DIARY, STATION = (700, 9, "YS"), (60, 120, "D"), (1, 7000, "D")
"""Records, their length, and the spacing of their dates."""
COLUMNS = "income", "smoker"
SEED = 4
UNSEEN = 80
"""Steps before a record is first seen, so that it starts in its own equilibrium."""


def layout(causes: tuple[str, ...], rng: np.random.Generator) -> tuple[int, int, str]:
    """One in which all the causes could show."""
    allowed = [SURVEY, DIARY, STATION]
    if "classes" in causes:
        allowed.remove(STATION)
    if {"season", "regimes", "duration"} & set(causes):
        allowed.remove(SURVEY)
    return allowed[rng.integers(len(allowed))]


def simulated(causes: tuple[str, ...], rng: np.random.Generator) -> mk.Data:
    k, (records, length, spacing) = int(rng.integers(2, 5)), layout(causes, rng)
    shape, t = (records, UNSEEN + length), np.arange(-UNSEEN, length)
    base = np.log(rng.dirichlet([4] * k, k)) + rng.uniform(0, 1.5) * np.eye(k)
    income, smoker = rng.gamma(4, size=shape), rng.random((records, 1)) < 0.4
    column = income if records == 1 or rng.random() < 0.5 else smoker
    angle = 2 * np.pi * t / (365.2425 if records == 1 and rng.random() < 0.7 else 7)
    drivers: dict[str, Array] = {
        "season": np.sin(angle + rng.uniform(0, 7)) + rng.uniform(0, 0.5) * np.cos(2 * angle),
        "trend": np.maximum(t, 0),
        "covariates": column,
        "classes": rng.random((records, 1)) < rng.uniform(0.3, 0.5),
        "regimes": (rng.random(shape) < 1 / rng.uniform(30, 120)).cumsum(axis=1) % 2,
    }
    size = np.sqrt(8 * np.log(records * length) * k * k / (records * length))
    push = np.zeros((*shape, k, k))
    for cause in [kind for kind in drivers if kind in causes]:
        driver = np.broadcast_to(drivers[cause], shape) * 1.0
        driver = (driver - driver[:, UNSEEN:].mean()) / driver[:, UNSEEN:].std()
        effect = _effect(rng, 1 if rng.random() < 0.5 else k, k)
        push += (3 if cause in LAYERS else 1.5) * size * driver[..., None, None] * effect
    # The effect of the earlier state must differ between its values, or there would be no memory.
    earlier = 2 * size * circulant(_effect(rng, 1, k)[0])
    ageing = rng.choice([-1.0, 0.7])
    x, age, who = rng.integers(k, size=shape), np.ones(records), np.arange(records)
    for i in range(1, shape[1]):
        now = x[:, i - 1]
        odds = base[now] + push[who, i - 1, now]
        if "memory" in causes:
            odds += earlier[x[:, i - 2]]
        if "duration" in causes:
            odds[who, now] += ageing * (np.log(age) - 1)
        x[:, i] = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
        age = np.where(x[:, i] == now, age + 1, 1)
    table = {
        "id": who.repeat(length),
        "date": np.tile(pd.date_range("1990-01-01", periods=length, freq=spacing), records),
        "state": np.array([*"abcd"])[x[:, UNSEEN:].ravel()],
        "income": income[:, UNSEEN:].ravel(),
        "smoker": np.where(smoker, "yes", "no").repeat(length),
        "interviewer": rng.choice([*"pqr"], records * length),
    }
    return mk.read(pd.DataFrame(table), subject="id", time="date", state="state")


def _effect(rng: np.random.Generator, rows: int, k: int) -> Array:
    """On the log odds of each next state, with a spread of 1 in each row."""
    effect = rng.normal(size=(rows, k))
    return (effect - effect.mean(axis=1, keepdims=True)) / effect.std(axis=1, keepdims=True)


def recovery(sets: int) -> None:
    right, made, doubted, wrong = Counter[int](), Counter[int](), 0, []
    for i in range(sets):
        causes = TRUTHS[i % len(TRUTHS)]
        found = mk.explain(simulated(causes, np.random.default_rng([SEED, i])))
        made[len(causes)] += 1
        if set(found.causes) == set(causes):
            right[len(causes)] += 1
            doubted += bool(found.remainder.failed)
        else:
            wrong.append(f"{' + '.join(causes) or 'none'} as {' + '.join(found.causes) or 'none'}")
    each = ", ".join(f"{right[n]} of {made[n]} with {n}" for n in sorted(made))
    report("Exactly the true causes", f"{right.total()} of {sets}", each)
    report("Of those, something said to be left", str(doubted))
    report("Wrong", "; ".join(wrong) or "none")


def verdicts(samples: int) -> None:
    """How often `check` doubts a model that is fitted to data which it made itself."""
    rng = np.random.default_rng(1)
    families: dict[tuple[str, ...], Callable[[mk.Data], Any]] = {
        (): mk.fit,
        ("memory",): partial(mk.fit_order, order=2),
        ("covariates", "duration"): partial(mk.fit_covariates, covariates=COLUMNS, duration=True),
        ("classes",): partial(mk.fit_mixture, starts=4),
        ("regimes",): partial(mk.fit_hidden, order=1, starts=4),
    }
    for causes, fit_of in families.items():
        truths = [fit_of(simulated(causes, rng)) for _ in range(4)]
        fits = [fit_of(truths[i % 4].simulate(rng=rng)) for i in range(samples)]
        doubted = [bool(fit.check().failed) for fit in fits if not getattr(fit, "withheld", "")]
        report(
            f"True model doubted, {' + '.join(causes) or 'one chain'}",
            f"{sum(doubted)} of {len(doubted)}",
        )


def fort_collins() -> mk.Data:
    table = pd.read_csv(public("fort_collins.csv"))
    table["date"] = pd.to_datetime(table[["year", "month", "day"]])
    return mk.read(table[["date", "Prec"]], state="Prec", cut=[0])


FILES: dict[str, Callable[[], mk.Data]] = {
    "seattle_weather.csv": mk.examples.seattle,
    "employment.csv": lambda: mk.read(public("employment.csv")),
    "sleep_disorders.csv": lambda: mk.read(public("sleep_disorders.csv")),
    "fort_collins.csv": fort_collins,
    "health.csv": lambda: mk.read(public("health.csv"), state="srhs", time="t"),
}


def cost() -> None:
    for name, read in FILES.items():
        if not public(name).exists():
            skip(f"explain, {name}", "set MARKOVLIK_DATA to a folder that holds it")
            continue
        first, second, start = read(), read(), time.process_time()  # data keep their counts
        mk.analyse(first).to_text()
        plain = time.process_time() - start
        str(found := mk.explain(second))
        seconds = time.process_time() - start - plain
        detail = f"{seconds / plain:.0f} whole analyses; BIC {found.fit.bic:,.1f}"
        report(f"explain, {name}", f"{seconds:.1f} s", detail)


if __name__ == "__main__":
    cost()
    verdicts(100)
    recovery(int(sys.argv[1]) if sys.argv[1:] else 4 * len(TRUTHS))
