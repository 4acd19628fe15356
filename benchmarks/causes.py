"""How often `explain` names the true cause of simulated data, and what it costs on real files.

Every chance is drawn anew for each data set, and so are the number of states and the sizes. Each
set has dates, a numeric column and a categorical one, whether or not they matter.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import markovlik as mk
from benchmarks.harness import public, report, skip
from markovlik.common import Array
from markovlik.explain.causes import KINDS as FAMILIES

FILES = {
    "seattle_weather.csv": {"state": "weather"},
    "two_cities_weather.csv": {"state": "weather"},
    "sanmartino.csv": {"cut": [0.2]},
    "temuco.csv": {"cut": [0.2]},
    "rain.csv": {"state": "rain"},
    "geyser.csv": {"state": "long"},
    "wheeze.csv": {"state": "wheeze"},
    "holson.csv": {},
    "mvad.csv": {},
    "biofam.csv": {"state": "a#"},
    "channel_paths.csv": {"state": "path"},
    "human_mitochondrion.fasta": {},
    "lambda_phage.fasta": {},
}


def simulated(cause: str, rng: np.random.Generator) -> mk.Data:
    """A first-order chain whose log odds are moved, by about ±1, by this one cause."""
    k, shapes = rng.integers(2, 5), {"classes": [(200, 30), (60, 80)]}
    records, length = rng.choice(shapes.get(cause, [(1, 6000), (4, 1500)]))
    base = rng.normal(0, 0.5, (k, k)) + rng.uniform(0, 1.5) * np.eye(k)
    effect = rng.permuted(np.tile(np.linspace(-1, 1, k), (k, 1)), axis=1)
    t, dose = np.arange(length), rng.normal(size=(records, length))
    switches = rng.random((records, length)) < 1 / rng.uniform(50, 300)
    drivers: dict[str, Array] = {
        "season": np.cos(2 * np.pi * t / 365.2425 + rng.uniform(0, 7)),
        "trend": 2 * t / length - 1,
        "covariates": 0.7 * dose,
        "classes": rng.choice([-0.7, 0.7], (records, 1), p=[0.65, 0.35]),
        "regimes": 1.4 * (switches.cumsum(axis=1) % 2) - 0.7,
    }
    driver = np.broadcast_to(drivers.get(cause, 0.0), (records, length))
    x, noise = rng.integers(k, size=(records, length)), rng.gumbel(size=(length, records, k))
    for i in range(1, length):
        logits = base[x[:, i - 1]] + driver[:, i - 1, None] * effect[x[:, i - 1]]
        if cause == "memory":
            logits = logits + 0.8 * np.eye(k)[x[:, i - 2]]
        x[:, i] = (logits + noise[i]).argmax(axis=1)
    table = {
        "id": np.arange(records).repeat(length),
        "date": np.tile(pd.date_range("2001-01-01", periods=length), records),
        "state": np.array(list("abcd"))[x.ravel()],
        "dose": dose.ravel(),
        "site": rng.choice(["north", "south"], records * length),
    }
    return mk.read(pd.DataFrame(table), subject="id", time="date", state="state")


def recovery(sets: int = 40) -> None:
    for i, cause in enumerate(FAMILIES):
        rng = np.random.default_rng(100 + i)
        found = [mk.explain(simulated(cause, rng)) for _ in range(sets)]
        named = Counter(x.best for x in found)
        left = np.mean([x.remainder.cause is not None for x in found])
        wrong = ", ".join(f"{n} {name}" for name, n in named.items() if name != cause) or "none"
        detail = f"wrong: {wrong}; something said to be left in {left:.0%}"
        report(f"True cause {cause}", f"named in {named[cause]} of {sets}", detail)


def _seconds(job: Callable[[mk.Data], object], read: Callable[[], mk.Data]) -> float:
    times = []
    for data in (read(), read()):  # data keep their counts, so each run has its own
        start = time.perf_counter()
        job(data)
        times.append(time.perf_counter() - start)
    return min(times)


def cost() -> None:
    for name, options in FILES.items():
        if not public(name).exists():
            skip(f"explain, {name}", "set MARKOVLIK_DATA to a folder that holds it")
            continue
        read = partial(mk.read, public(name), **options)
        plain = _seconds(lambda data: mk.analyse(data).to_text(), read)
        ours = _seconds(lambda data: str(mk.explain(data)), read)
        report(f"explain, {name}", f"{ours / plain:.1f} whole analyses", f"{ours:.2f} s")


if __name__ == "__main__":
    cost()
    recovery()
