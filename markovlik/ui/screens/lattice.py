"""The two halves of the lattice page: the trade-off on a strip, and the fit of a grid."""

from functools import cache, lru_cache, partial

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik import examples, lattice
from markovlik.common import Array
from markovlik.lattice.field import CRITICAL, PARAMETERS
from markovlik.lattice.grid import Grid, as_grid
from markovlik.lattice.tradeoff import longest_block
from markovlik.limits import MAX_PAGE_BLOCK, MAX_PAGE_CONTOUR_WIDTH, MAX_STRIP_WIDTH
from markovlik.models.base import symbol
from markovlik.plots import lattice as plots
from markovlik.plots import style
from markovlik.plots.efficiency import contour_panels
from markovlik.summary import Section
from markovlik.ui import kit, live, upload
from markovlik.ui.downloads import downloads

STEPS = {"alpha": (-0.5, 0.5, 0.01), "beta": (-0.4, 0.8, 0.01)}
ALPHAS = np.array([0, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
"""Closer near 0, where an ordered strip changes its colour."""
BETAS = np.linspace(*STEPS["beta"][:2], 25)
WIDTH, LENGTH = 6, 64
WIDEST_FOLLOWED = 8
"""A wider strip takes from half a second up, so its costs wait for the release of a slider."""
ENDIVE = "Footrot in a field of endives, from Besag (1978), as R's agridat gives it."
GRIDS = upload.Reader(
    lattice.read_grid, "grid", lambda grid: grid.description, lambda x: (x.detected, x.choices)
)
EXAMPLES = {
    "endive": upload.Example(
        "Example: footrot in endives",
        "mk.examples.endive()",
        cache(lambda: as_grid(examples.endive(), notes=[ENDIVE])),
    )
}


@cache
def _plane(width: int, columns: int, every: int = 1) -> tuple[dict[str, Array], Array]:
    """The axes, at `every` so many values, and the efficiencies by α, β and parameter.

    Swapping the colours gives the negative α.
    """
    alphas, betas = ALPHAS[::every], BETAS[::every]
    half = lattice.efficiency(
        np.stack(np.meshgrid(alphas, betas, indexing="ij"), -1), width, columns
    )
    axes = {"alpha": np.union1d(-alphas, alphas), "beta": betas}
    return axes, np.concatenate([half[:0:-1], half])


@lru_cache(maxsize=256)
def _field(theta: tuple[float, float], width: int, seed: int) -> Array:
    return lattice.simulate(theta, (width, LENGTH), rng=seed)


def _plane_table(axes: dict[str, Array], values: Array) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame(values.reshape(-1, 2), index, [f"PL efficiency, {x}" for x in PARAMETERS])


def block_slider(most: int, key: str) -> int:
    about = (
        "PL takes this many whole columns at a time, given those beside them. 0 is single sites."
    )
    return kit.slider("b · columns in a block", 0, most, 2, key=key, help=about)


def _costs(
    theta: tuple[float, float],
    width: int,
    columns: int,
    name: str,
    answer: DeltaGenerator,
    picture: DeltaGenerator,
) -> str:
    """Say and draw what blocks keep and cost on this strip. Returns what was said."""
    with answer:
        job = partial(lattice.tradeoff, theta, width)
        result = kit.compute("Working out the strip", "strip", (theta, width), job)
        said = f"{result.sentence(columns, name)} {result.advice(name)}"
        kit.say(said, "answer")
    with picture:
        live.plot(
            plots.efficiency_against_cost(result, name, chosen=columns),
            key="cost",
            alt=f"Efficiency against cost, from Besag's PL through blocks to ML. {said}",
            table=lambda: result.table,
        )
    return said


def tradeoff() -> None:
    side, stage = st.container(key="explorer").columns([1, 3.1], gap="medium")
    sliders = side.container(gap="xxsmall", key="sliders")
    with side:
        about = "The parameter being estimated. The other is unknown too."
        signs = {name: symbol(name) for name in reversed(PARAMETERS)}
        name = kit.choice("Efficiency for", signs, key="of", kind="buttons", help=about)
        seed = kit.seed()
    with stage, st.container(gap="xsmall", key="stage"):
        answer, (left, right), below = st.container(), st.columns(2), st.container(gap="xxsmall")

    def point() -> list[str]:
        with sliders:
            about = "The pull of every site toward +1."
            alpha = kit.slider(
                "α · external field", *STEPS["alpha"][:2], 0.0, 0.01, key="alpha", help=about
            )
            about = f"At α = 0, one colour takes over a wide lattice past β = {CRITICAL:.2f}."
            beta = kit.slider(
                "β · interaction of neighbours",
                *STEPS["beta"][:2],
                0.4,
                0.01,
                key="beta",
                help=about,
            )
            about = "The rows of the strip. Each one more doubles ML's cost."
            width = kit.slider(
                "w · width of the strip", 1, MAX_STRIP_WIDTH, WIDTH, key="width", help=about
            )
            columns = block_slider(longest_block(MAX_STRIP_WIDTH), "columns")
        theta, i = (alpha, beta), PARAMETERS.index(name)
        if width > WIDEST_FOLLOWED and kit.moved() - {"columns"}:
            said = f"Let go of the slider to work out a strip of width {width}."
            kit.say(said, "answer")
            live.wait("cost")
        else:
            said = _costs(theta, width, columns, name, answer, left)
        drawn = min(width, MAX_PAGE_CONTOUR_WIDTH)
        axes, values = _plane(drawn, columns, 3 if kit.moved() & {"width", "columns"} else 1)
        narrower = f" at width {drawn}" if drawn < width else ""
        here = lattice.efficiency([theta], drawn, columns)[0, i]
        with right:
            shown = {("PL", name): (values[..., i], here)}
            meta = {"keys": list(STEPS), "steps": list(STEPS.values())}
            live.plot(
                style.amend(
                    contour_panels(axes, shown, point=theta, height=340, scope=narrower), meta=meta
                ),
                key="contours",
                alt=f"Contours of PL's efficiency over α and β{narrower}. {said}",
                table=lambda: _plane_table(axes, values),
                on_pick=lambda across, up: kit.go({"alpha": across, "beta": up}),
            )
        with below:
            field = plots.field(_field(theta, width, seed), block=columns)
            live.plot(
                field,
                key="field",
                alt=f"A simulated strip of {width} by {LENGTH} sites, with one block outlined.",
            )
            kit.say(
                "A simulated stretch of the strip. PL predicts the outlined block from the sites "
                "beside it, at every position. Click or drag in the contours to move the point."
                + (
                    f" Wider strips are too costly for contours, so those stay{narrower}."
                    if narrower
                    else ""
                ),
                "note",
            )
        return [
            f"result = mk.lattice.tradeoff({list(theta)}, {width})",
            f"print(result.sentence({columns}, {name!r}), result.advice({name!r}))",
            "print(result.table)",
            f"field = mk.lattice.simulate({list(theta)}, ({width}, {LENGTH}), rng={seed})",
        ]

    @kit.fragment
    def whole() -> None:
        with kit.guard():
            lines = kit.follow(point)
            with below:
                kit.python(["import markovlik as mk", "", *lines])

    whole()


def own_grid() -> None:
    loaded = upload.load(GRIDS, EXAMPLES, "endive")
    grid: Grid = loaded.data
    side, stage = st.columns([1, 3.6], gap="medium")
    with side:
        columns = block_slider(MAX_PAGE_BLOCK, "block")
    with stage, st.container(gap="xsmall", key="result"), kit.guard():
        answer = st.container()
        field = plots.field(grid.spins, grid.labels)
        live.plot(field, key="grid", alt=f"The grid: {grid.description}")
        with answer, kit.progress("Fitting") as progress:
            result = kit.remember(
                "lattice",
                (grid, columns),
                lambda: lattice.compare(grid, columns=columns, progress=progress),
            )
        with answer:
            kit.say(result.answer, "answer")
        figure = plots.estimates(result)
        alt = f"Each method's estimates of α and β, with 95% intervals. {result.answer}"
        live.plot(figure, key="estimates", alt=alt, table=result.table)
        kit.show(Section("", table=result.table, notes=result.notes))
        code = ["import markovlik as mk", "", loaded.code]
        code += [f"result = mk.lattice.compare(grid, columns={columns})", "print(result)"]
        with side:
            figures = {"The grid": field, "Estimates with 95% intervals": figure}
            downloads(result, lambda: figures, code, "lattice", title="A lattice", loaded=loaded)
        kit.python(code)
