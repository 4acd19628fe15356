"""The longest waits: each public function, each command as a whole process, and each view.

Every job runs on a usual input and on one ten times as large. Data are simulated, with text labels.
`python -m benchmarks.waits library commands pages` runs some of the three parts.
"""

import logging
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import markovlik as mk
from benchmarks.harness import ROOT, best, report
from markovlik.exercises import EXERCISES
from markovlik.numerics import chain
from markovlik.panel.example import MOVES, cohort_table

SHOWN = 15
Jobs = Iterator[tuple[str, Callable[[], object]]]
NOISY = mk.models.noisy_two_state()
KIMURA, THETA = mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14]


def paths(k: int, records: int, length: int, spread: float = 0.3) -> pd.DataFrame:
    """A long table of a chain whose rows are sparse if `spread` is small."""
    rng = np.random.default_rng(k)
    P = 0.6 * rng.dirichlet(np.full(k, spread), k) + 0.2 * (np.eye(k) + np.roll(np.eye(k), 1, 1))
    x = chain.sample(P, length, records, rng)
    who, when = np.indices(x.shape).reshape(2, -1)
    states = np.char.add("page", x.ravel().astype(str))
    return pd.DataFrame({"id": who, "time": when, "state": states, "dose": rng.random(x.size)})


def tables(scale: int) -> dict[str, pd.DataFrame]:
    return {
        f"4 states, {2000 * scale:,} steps": paths(4, 1, 2000 * scale, 2),
        f"20 states, {450 * scale:,} steps": paths(20, 1, 450 * scale, 1),
        f"8 states, {500 * scale:,} records of 6": paths(8, 500 * scale, 6),
        f"300 sparse states, {5000 * scale:,} steps": paths(300, 5, 1000 * scale, 0.01),
    }


def on_data(data: Callable[[], mk.Data]) -> Jobs:
    """Each job reads the data anew, since they keep their counts."""
    first = data().states[0]
    direct = [mk.fit, mk.analyse, mk.check_chain, mk.compare_models, mk.select_order, mk.explain]
    direct += [mk.order_by_length, mk.compare_orders, mk.fit_mixture, mk.fit_hidden]
    calls: dict[str, Callable[[mk.Data], object]] = {x.__name__: x for x in direct}
    for of_fit in (mk.fitted_chain, mk.goodness_of_fit, mk.spell_lengths, mk.shares_over_time):
        calls[of_fit.__name__] = lambda x, of_fit=of_fit: of_fit(mk.fit(x))
    calls |= {
        "analyse, whole": lambda x: mk.analyse(x).to_text(),
        "fit, plotted": lambda x: mk.fit(x).plot().to_json(),
        "fit, pickled": lambda x: len(pickle.dumps(mk.fit(x))),
        "fit by PL": lambda x: mk.fit(x, None, "PL"),
        "fit by QL": lambda x: mk.fit(x, None, "QL"),
        "fit by pairs": lambda x: mk.fit(x, None, mk.composite.pairs(3)),
        "fit, reversible": lambda x: mk.fit(x, "reversible"),
        "interval of pi": lambda x: mk.fit(x).interval(f"pi({first})"),
        "profile": lambda x: (fit := mk.fit(x)).profile(fit.estimate.idxmax()),
        "confidence": lambda x: mk.confidence(fit := mk.fit(x), fit.estimate.idxmax()),
        "select_order, permuted": lambda x: mk.select_order(x, confirm=True, randomise=True),
        "context_table": lambda x: mk.context_table(x, 2),
        "fit_order": lambda x: mk.fit_order(x, 3, merge=True),
        "fit_covariates, duration": lambda x: mk.fit_covariates(x, duration=True, shared=True),
        "fit_hidden, a term": lambda x: mk.fit_hidden(x, covariates="dose"),
        "score": lambda x: mk.fit_order(x, 2).score(x),
        "predict": lambda x: mk.fit_covariates(x, "dose", shared=True).predict(x),
        "forecast": lambda x: mk.fit_covariates(x, duration=True).forecast(None, 100),
        "simulate from a fit": lambda x: mk.fit_covariates(x, "dose", shared=True).simulate(rng=1),
        "check": lambda x: mk.fit_order(x, 2).check(),
        "fit_covariates": lambda x: mk.fit_covariates(x, "dose"),
    }
    for name, call in calls.items():
        yield name, lambda call=call: str(call(data()))


def library(scale: int, folder: Path) -> Jobs:
    for kind, table in tables(scale).items():
        read = partial(mk.read, table, subject="id", time="time", state="state")
        yield from ((f"{name}, {kind}", job) for name, job in on_data(read))
    visits, n = cohort_table(subjects=300 * scale), 500 * scale
    panel = mk.read_panel(visits)
    fit = partial(mk.fit_panel, panel, allowed=MOVES, exact=["dead"])
    grid, truth = mk.lattice.simulate([0, 0.3], (12, 60 * scale), rng=1), KIMURA.matrix(THETA)
    axes = {"alpha": np.linspace(0.01, 0.2, 30 * scale), "beta": np.linspace(0.01, 0.2, 100)}
    calls: dict[str, Callable[[], object]] = {
        "read_panel": lambda: mk.read_panel(visits),
        "read_panel, Parquet": partial(mk.read_panel, visits.to_parquet()),
        "read, a log with its conversion": lambda: (
            mk.analyse(mk.read(visits, step="event", until="dead", end="left")).conversion
        ),
        "read_typed": lambda: mk.read_typed("sun, rain, " * 20 * n, ["sun", "rain"]),
        "fit_panel": fit,
        "fit_panel, default moves": lambda: mk.fit_panel(panel),
        "fit_panel, covariates": lambda: fit(covariates=["arm", "age"]),
        "fit_panel, misclassified": lambda: fit(misclassified=["well-mild"]).true_states(),
        "fit_panel, trend": lambda: fit(trend=True).hazard_ratios(),
        "fit_panel, season": lambda: fit(season=1, period=1).hazard_ratios(),
        "panel, score and check": lambda: (fit().score(visits), fit().check()),
        "panel, forecast and simulate": lambda: (fit().forecast(panel, 1), fit().simulate(rng=1)),
        "prevalence": lambda: fit().prevalence(),
        "lattice.compare": lambda: mk.lattice.compare(grid),
        "lattice.simulate": lambda: mk.lattice.simulate([0, 0.44], (64, 64 * scale), rng=1),
        "lattice.tradeoff": lambda: mk.lattice.tradeoff([0, 0.4], 6 if scale == 1 else 10),
        "efficiency_surface": lambda: mk.efficiency_surface(KIMURA, THETA, axes),
        "compare_methods": lambda: mk.compare_methods(mk.models.reflecting_walk(10 * scale), [0.4]),
        "composite.best": lambda: mk.composite.best(KIMURA, THETA, mk.composite.pairs(5 * scale)),
        "godambe": lambda: mk.godambe(KIMURA, THETA, mk.composite.pairs(5 * scale)),
        "tradeoff": lambda: mk.tradeoff(KIMURA, THETA, truth, mk.composite.pairs(5 * scale)),
        "least_false": lambda: mk.least_false(mk.models.k80(), truth, "PL"),
        "robustness": lambda: mk.robustness(
            KIMURA, THETA, mk.departures.second_order, np.linspace(0, 0.3, 10 * scale)
        ),
        "efficiency_by_window": lambda: mk.efficiency_by_window(NOISY, NOISY.example),
        "analyse, through noise": lambda: mk.analyse(
            mk.simulate(NOISY, NOISY.example, 20 * n, rng=1), NOISY
        ),
        "study, through noise": lambda: mk.study(NOISY, NOISY.example, n, 100, rng=1),
        "simulate": lambda: mk.simulate(KIMURA, THETA, 200 * n, rng=1),
        "study": lambda: mk.study(KIMURA, THETA, n, 500, rng=1),
        "sweep": lambda: mk.sweep(KIMURA, THETA, [100, 300, 1000], n // 5, rng=1),
        "tail_errors": lambda: mk.tail_errors(
            mk.models.two_state(), [0.3, 0.4], "alpha", 50, replicates=n, rng=1
        ),
        "order_recovery": lambda: mk.order_recovery(2, n, replicates=50, rng=1),
    }
    for name, call in calls.items():
        yield f"{name}, size {scale}", lambda call=call: str(call())


def commands(scale: int, folder: Path) -> Jobs:
    def run(*arguments: object) -> Callable[[], object]:
        command = [sys.executable, "-m", "markovlik", *map(str, arguments)]
        return partial(subprocess.run, command, check=True, capture_output=True, cwd=ROOT)

    for i, (kind, table) in enumerate(tables(scale).items()):
        table.round(3).to_csv(path := folder / f"{i}.csv", index=False)
        for command in ("fit", "order", "explain"):
            yield f"markovlik {command}, {kind}", run(command, path)
        verbs = "--forecast", 10, "--score", path, "--simulate", folder / "simulated.csv"
        yield f"markovlik fit, forecast, score and simulate, {kind}", run("fit", path, *verbs)
    prose = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    words = [word for word in prose.split() if word.isalpha() and word.isascii()]
    (path := folder / "prose.txt").write_text(" ".join(words * 100)[: 5000 * scale])
    yield f"markovlik fit, {5 * scale} KB of prose", run("fit", path, "--coding=letters")
    cohort_table(subjects=300 * scale).to_csv(path := folder / "visits.csv", index=False)
    yield f"markovlik panel, {300 * scale} subjects", run("panel", path, "--exact=dead")
    grid = mk.lattice.simulate([0, 0.3], (12, 60 * scale), rng=1)
    np.savetxt(path := folder / "grid.csv", grid, "%d", ",")
    yield f"markovlik lattice, 12 × {60 * scale}", run("lattice", path)
    seeds = f"1-{30 * scale}"
    yield f"markovlik exercises {seeds}", run("exercises", seeds, "--folder", folder)


def pages(scale: int, folder: Path) -> Jobs:
    """The server's part: a new visitor opens the view, and on a page for data uploads a file."""
    sys.path.append(str(ROOT / "tests"))
    from browser import app_test

    logging.disable(logging.WARNING)
    plain = {
        "composite": ["cost", "gain"],
        "finite_samples": ["chains", "sweep"],
        "wrong_model": ["limits", "winners", "simulate", "regression"],
        "small_samples": ["intervals", "coverage"],
        "panel": ["rates", "time", "checks", "compare", "lesson"],
    } | {
        x: [""]
        for x in [
            "two_state",
            "equicorrelation",
            "random_walk",
            "kimura",
            "own_model",
            "noisy",
            "lattice",
        ]
    }
    for page, views in plain.items() if scale == 1 else ():
        for view in views:
            yield f"/{page} {view}", partial(app_test, page, view=view)
    for lesson in EXERCISES if scale == 1 else ():
        yield f"/lessons {lesson}", partial(app_test, "lessons", lesson=lesson)
    with_data = {
        "fit": "estimates profiles checks spells models chain forecast counts",
        "explain": "model checks spells shares forecast ranking",
        "order": "evidence methods length contexts parts",
    }
    for kind, table in tables(scale).items():
        file = [("paths.csv", table.round(3).to_csv(index=False).encode(), "text/csv")]
        for page, views in with_data.items():
            app = app_test(page)
            yield f"/{page}, {kind}", app.file_uploader[0].set_value(file).run
            for view in views.split()[1:]:
                yield f"/{page} {view}, {kind}", partial(_turn_to, app, view)


def _turn_to(app: object, view: str) -> None:
    app.query_params["view"] = view
    app.run()


def main() -> None:
    parts = {part.__name__: part for part in (library, commands, pages)}
    command = [sys.executable, "-m", "markovlik", "--help"]
    (startup,) = best(partial(subprocess.run, command, capture_output=True, cwd=ROOT), repeat=3)
    report("The command's start-up", f"{startup:.2f} s")
    for name in sys.argv[1:] or parts:
        waits, refused = {}, 0
        with tempfile.TemporaryDirectory() as folder:
            for what, job in (x for scale in (1, 10) for x in parts[name](scale, Path(folder))):
                start = time.perf_counter()
                try:
                    job()
                except mk.MarkovlikError:
                    what, refused = f"{what} (refused)", refused + 1
                waits[what] = time.perf_counter() - start
        times = np.array(list(waits.values()))
        detail = f"{np.mean(times < 1):.0%} under 1 s; {refused} refused with a reason"
        report(f"{name}, {len(waits)} jobs", f"median {np.median(times):.2f} s", detail)
        for what in sorted(waits, key=waits.__getitem__, reverse=True)[:SHOWN]:
            report(f"  {what}", f"{waits[what] / startup:.1f} start-ups", f"{waits[what]:.1f} s")


if __name__ == "__main__":
    main()
