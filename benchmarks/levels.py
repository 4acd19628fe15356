"""How often the tests of a model reject it, when it is true and when not. All data are simulated.

`python -m benchmarks.levels groups verdict` runs only those parts.
"""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
from scipy.special import chdtrc, expit

import markovlik as mk
from benchmarks.harness import report
from markovlik.common import Array
from markovlik.numerics import chain

M = mk.models
REPLICATES = 1000
KIMURA = M.kimura4(), [0.03, 0.04, 0.12, 0.14]
RARE = np.array([[94, 4, 1, 1], [10, 85, 4, 1], [20, 5, 70, 5], [30, 5, 5, 60]]) / 100
ILLNESS = np.array([[0.85, 0.1, 0.05], [0.2, 0.6, 0.2], [0, 0, 1]])
SPARSE = [
    (M.jc69(), [0.01], 200),
    (*KIMURA, 40),
    (*KIMURA, 50),
    (M.k80(), [0.05, 0.15], 45),
    (M.reflecting_walk(12), [0.3], 100),
]
NESTED = [
    ("PL", [M.jc69(), M.k80()], [0.22]),
    ("QL", [M.k80(), M.kimura4()], [0.03, 0.1]),
]


def subjects(
    rng: np.random.Generator, count: int, n: int, spread: float, shift: float | Array = 0.0
) -> Array:
    """Two-state records whose logits of switching vary with SD `spread`.

    `shift` is added to the logit of leaving state 0; it may have an entry for each step.
    """
    logits = rng.normal([-1.4, -0.8], spread, (count, 2))
    x, shifts = np.zeros((count, n), int), np.broadcast_to(shift, n)
    x[:, 0] = rng.random(count) < expit(logits[:, 0]) / expit(logits).sum(axis=1)
    for t, uniform in enumerate(rng.random((n - 1, count))):
        leaving = expit(np.where(x[:, t], logits[:, 1], logits[:, 0] + shifts[t]))
        x[:, t + 1] = x[:, t] ^ (uniform < leaving)
    return x


def ragged(rng: np.random.Generator, x: Array) -> list[Array]:
    """The records, cut to lengths from 5 up, most of them short."""
    lengths = np.geomspace(5, x.shape[1], 100).astype(int)
    return [record[:n] for record, n in zip(x, rng.choice(lengths, len(x)), strict=True)]


def lives(rng: np.random.Generator, count: int) -> list[Array]:
    """Records that begin well, and end at death or after 40 steps."""
    paths = chain.sample(ILLNESS, 40, count, rng, start=0)
    return [path[: (path < 2).sum() + 1] for path in paths]


def pvalues(test: Callable[[np.random.Generator], float], replicates: int = REPLICATES) -> Array:
    """Of the samples that could be tested."""
    rng, found = np.random.default_rng(1), []
    for _ in range(replicates):
        with suppress(mk.MarkovlikError):
            found.append(test(rng))
    return np.array(found)


def rate(found: Iterable[float], level: float = 0.05) -> str:
    return f"{np.mean(np.array(list(found)) <= level):.1%}"


def beside_chi_square(what: str, test: Callable[[np.random.Generator], object]) -> None:
    def both(rng: np.random.Generator) -> tuple[float, float]:
        check = test(rng)
        return check.pvalue, chdtrc(check.df, check.x2)

    ours, plain = pvalues(both).T
    detail = f"at 1%: {rate(ours, 0.01)}; X² against χ²: {rate(plain)}; {len(ours):,} tested"
    report(what, rate(ours), detail)


def groups() -> None:
    def two(a: int, b: int, spread: float, shift: float = 0) -> Callable:
        return lambda rng: [subjects(rng, a, 60, spread), subjects(rng, b, 60, spread, shift)]

    cases = {
        "Level, 25 and 25 subjects who differ": two(25, 25, 0.6),
        "Level, 4 and 4 subjects who differ": two(4, 4, 0.6),
        "Level, 3 and 3 subjects who differ": two(3, 3, 0.6),
        "Level, 5 long and 40 ragged records that differ": lambda rng: [
            subjects(rng, 5, 100, 0.6),
            ragged(rng, subjects(rng, 40, 100, 0.6)),
        ],
        "Level, 1 and 20 subjects who differ": two(1, 20, 0.6),
        "Level, 12 groups of 4 lives that end in death": lambda rng: [
            lives(rng, 4) for _ in range(12)
        ],
        "Level, 12 groups of one such life": lambda rng: [lives(rng, 1) for _ in range(12)],
        "Power, 25 and 25 alike, logit shifted by 0.3": two(25, 25, 0, 0.3),
        "Power, 4 and 4 alike, logit shifted by 0.8": two(4, 4, 0, 0.8),
        "Power, 25 and 25 who differ, logit shifted by 0.6": two(25, 25, 0.6, 0.6),
    }
    for what, draw in cases.items():
        beside_chi_square(
            f"Group test. {what}",
            lambda rng, draw=draw: mk.check_groups(dict(enumerate(draw(rng))), rng=rng),
        )


def constancy() -> None:
    cases = {
        "Level, 60 records of 8 waves": lambda rng: chain.sample(RARE, 8, 60, rng, start=3),
        "Level, 300 records of 8 waves": lambda rng: chain.sample(RARE, 8, 300, rng),
        "Level, 100 records of 20 waves, six sticky states": lambda rng: chain.sample(
            0.88 * np.eye(6) + 0.02, 20, 100, rng
        ),
        "Level, 200 records of 4 waves": lambda rng: subjects(rng, 200, 4, 0),
        "Level, 100 records of 12 waves that differ": lambda rng: subjects(rng, 100, 12, 0.6),
        "Level, 30 ragged records that differ": lambda rng: ragged(
            rng, subjects(rng, 30, 100, 0.6)
        ),
        "Level, 50 lives that end in death": lambda rng: lives(rng, 50),
        "Power, 100 records of 12 waves, logit rising by 0.8": lambda rng: subjects(
            rng, 100, 12, 0, np.linspace(0, 0.8, 12)
        ),
    }
    for what, draw in cases.items():
        beside_chi_square(
            f"Constancy. {what}", lambda rng, draw=draw: mk.check_constancy(draw(rng), rng=rng)
        )


def goodness() -> None:
    for model, theta, n in SPARSE:
        beside_chi_square(
            f"Goodness of fit. Level, {model.name}, n = {n}",
            lambda rng, model=model, theta=theta, n=n: mk.goodness_of_fit(
                mk.fit(mk.simulate(model, theta, n, rng=rng), model), rng=rng
            ),
        )


def verdict() -> None:
    def grouped(rng: np.random.Generator) -> mk.Data:
        lines = ["\n".join(" ".join("ab"[i] for i in x) for x in subjects(rng, 15, 40, 0))]
        lines += ["\n".join(" ".join("ab"[i] for i in x) for x in subjects(rng, 15, 40, 0))]
        return mk.read([(name, text.encode()) for name, text in zip("xy", lines, strict=True)])

    cases = {
        "Kimura, n = 2,000": (lambda rng: mk.simulate(*KIMURA, 2000, rng=rng), KIMURA[0]),
        "two states, n = 300": (
            lambda rng: chain.sample([[0.8, 0.2], [0.4, 0.6]], 300, 1, rng),
            None,
        ),
        "two groups of 15 records": (grouped, None),
    }
    for what, (draw, model) in cases.items():
        found = pvalues(
            lambda rng, draw=draw, model=model: mk.analyse(draw(rng), model).verdict.pvalue
        )
        report(f"Verdict doubts a true model, {what}", rate(found), f"fails: {rate(found, 0.01)}")


def nested() -> None:
    for method, models, theta in NESTED:
        paths = mk.simulate(models[0], theta, 1500, replicates=200, rng=1)
        rows = [mk.compare_models(path, models, method).tests.iloc[0] for path in paths]
        report(
            f"Level of {method}'s 5% test of {models[0].name} in {models[1].name}, n = 1,500",
            rate(row["p"] for row in rows),
            f"plain χ²: {rate(chdtrc(row['df'], row['statistic']) for row in rows)}; "
            f"robust p: {rate(row['robust p'] for row in rows)}",
        )
    lag_two = np.broadcast_to([[[0.85, 0.15]], [[0.15, 0.85]]], (2, 2, 2))
    paths = chain.sample(lag_two, 3000, 200, rng=1)
    rows = [mk.compare_models(path).tests.iloc[0] for path in paths]
    report(
        "Level of the robust 5% test of independent neighbours, second-order truth, n = 3,000",
        rate(row["robust p"] for row in rows),
        f"model-based: {rate(row['p'] for row in rows)}",
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (groups, constancy, goodness, verdict, nested)}
    for name in sys.argv[1:] or parts:
        parts[name]()
