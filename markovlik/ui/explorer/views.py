"""What the explorer looks at, apart from the controls that choose it. No Streamlit is needed.

A `Subject` is a model with its dials, and a `View` is one setting of everything on the page.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from markovlik import models
from markovlik.common import Array
from markovlik.limits import (
    MAX_PAGE_METHOD_ORDER,
    MAX_PAGE_PL_ORDER,
    MAX_PAGE_WALK_STATES,
    MAX_PAGE_WINDOW,
)
from markovlik.models import BaseModel, HiddenModel, Model
from markovlik.models.base import symbol
from markovlik.plots import efficiency, style
from markovlik.plots.style import Figure
from markovlik.theory.comparison import Comparison, compare_methods
from markovlik.theory.surface import ORDERS, Surface
from markovlik.ui.explorer.jobs import Job

PLAIN_KEY = r"(alpha|beta|gamma|delta|rho|p)\d*"


def theta_key(parameter: str) -> str:
    """A parameter's name in the URL, set apart if it could be that of another control."""
    return parameter if re.fullmatch(PLAIN_KEY, parameter) else f"theta.{parameter}"


def slider_range(low: float, high: float) -> tuple[float, float, float]:
    """The ends and the round step of a slider that stays strictly between `low` and `high`."""
    step = 10.0 ** math.floor(math.log10((high - low) / 200))
    first, last = math.floor(low / step + 1e-6) + 1, math.ceil(high / step - 1e-6) - 1
    return float(f"{first * step:.12g}"), float(f"{last * step:.12g}"), step


def order_ranges(model: BaseModel | None) -> tuple[tuple[int, int], tuple[int, int]]:
    """The lowest and highest orders of QL, and of PL."""
    if isinstance(model, HiddenModel):
        widest = min(MAX_PAGE_WINDOW, model.widest)
        return (model.ql_order, widest), (1, widest - 2)
    return (2, MAX_PAGE_METHOD_ORDER), (1, MAX_PAGE_PL_ORDER)


@lru_cache(maxsize=256)
def built(name: str, *given: Any, **options: Any) -> Any:
    """A built-in model, made once."""
    return getattr(models, name)(*given, **options)


@dataclass(frozen=True)
class Dial:
    """Something that can be an axis: a parameter, an order, or a setting of the model.

    `key` is its name in the URL. A setting of the model has `family`, which makes the model from
    its value, and `code`, the same in Python.
    """

    name: str
    key: str
    label: str
    value: float
    low: float
    high: float
    step: float
    family: Callable[..., Model] | None = None
    code: str = ""

    @property
    def whole(self) -> bool:
        return isinstance(self.step, int)

    @property
    def span(self) -> tuple[float, float]:
        """The widest range of the axis, which for a parameter ends on its bounds."""
        beyond = 0 if self.whole else self.step
        return round(self.low - beyond, 12), round(self.high + beyond, 12)

    def ticks(self, ends: Sequence[float], count: int) -> Array:
        """A grid between `ends`. Whole numbers thin out, since a long walk costs k³."""
        low = min(max(ends[0], self.low), self.high - self.step)
        high = max(min(ends[1], self.high), low + self.step)
        if self.whole:
            return np.unique(np.geomspace(low, high, min(count, 16)).round().astype(int))
        return np.linspace(low, high, count)


@dataclass(frozen=True)
class Subject:
    """A model as the explorer shows it.

    `settings` are the model's own dials, `bounds` the sliders' if not the model's, and `ranges`
    the plot's at first. Only a subject that is `shared` has its surfaces cached for all visitors.
    """

    model: BaseModel
    settings: Sequence[Dial] = ()
    start: Sequence[float] | None = None
    bounds: Sequence[tuple[float, float]] | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    shared: bool = False
    shares: Sequence[str] = ()
    """The parameters that must sum to less than 1."""

    def dials(self, theta: Sequence[float], ql_order: int, pl_order: int) -> dict[str, Dial]:
        """The parameters, then the model's settings, then the orders of QL and PL, by URL key."""
        model = self.model
        bounds = model.bounds.tolist() if self.bounds is None else self.bounds
        dials = [
            Dial(name, theta_key(name), sign, value, *slider_range(*ends))
            for name, sign, value, ends in zip(
                model.parameters, model.symbols, theta, bounds, strict=True
            )
        ]
        dials += self.settings
        of_ql, of_pl = order_ranges(model)
        orders = [
            Dial("ql_order", "order", ORDERS["ql_order"], ql_order, *of_ql, 1),
            Dial("pl_order", "pl_order", ORDERS["pl_order"], pl_order, *of_pl, 1),
        ]
        dials += [dial for dial in orders if dial.name not in model.parameters]
        return {dial.key: dial for dial in dials}

    def view(self, **settings: Any) -> "View":
        """The view that these URL settings give, with defaults for the rest."""
        names = self.model.parameters
        start = self.model.example.tolist() if self.start is None else self.start
        theta = [settings.get(theta_key(n), v) for n, v in zip(names, start, strict=True)]
        orders = settings.get("order", self.model.ql_order), settings.get("pl_order", 1)
        dials = self.dials(theta, *orders)
        x = dials[settings.get("x", next(iter(dials)))]
        y = dials[settings.get("y", next(key for key in dials if key != x.key))]
        across, up = (
            settings.get(f"range.{d.key}", self.ranges.get(d.key, d.span)) for d in (x, y)
        )
        estimated = settings.get("of", next(iter(self.estimands())))
        chosen = names if estimated == "*" else [estimated]
        ratio, at = settings.get("measure") == "ratio", tuple(settings.get("at", ()))
        return View(self, tuple(theta), *orders, x, y, across, up, chosen, ratio, at)

    def estimands(self) -> dict[str, str]:
        """What can be estimated, the default first. Where QL's panel is free, two fit at once."""
        model = self.model
        each = dict(zip(model.parameters, model.symbols, strict=True))
        if len(each) != 2:
            return each
        return {"*": "both"} | each if len(model.states) == 2 else each | {"*": "both"}


@dataclass(frozen=True)
class View:
    """Everything that decides the explorer's figures. `at` lists values of y to draw curves for."""

    subject: Subject
    theta: tuple[float, ...]
    ql_order: int
    pl_order: int
    x: Dial
    y: Dial
    x_range: Sequence[float]
    y_range: Sequence[float]
    estimated: Sequence[str]
    ratio: bool = False
    at: tuple[float, ...] = ()

    @property
    def dials(self) -> dict[str, Dial]:
        return self.subject.dials(self.theta, self.ql_order, self.pl_order)

    def compare(self) -> Comparison:
        orders: dict[str, Any] = {"ql_order": self.ql_order, "pl_order": self.pl_order}
        return compare_methods(self.subject.model, self.theta, **orders)

    def plane(self, moved: Set[str] = frozenset()) -> Job:
        """The grid of the contours: as fine as can be recomputed while a slider moves.

        A family of models costs more, so its grid is coarser while `moved` sliders change it.
        """
        d, k = len(self.theta), len(self.subject.model.states)
        work, fewest = 40 + d * k * k * (1 if self.y.key == "pl_order" else self.pl_order), 15
        if hidden := isinstance(self.subject.model, HiddenModel):
            work, fewest = 480 + k**self.ql_order + k ** (self.pl_order + 2), 11
        count = max(int(math.sqrt(1.5e5 / work)), fewest) | 1
        across, up = (51, min(count, 25)) if self.y.family or self.y.whole else (count, count)
        if hidden:
            up += 1  # keeps the grid off the line α = β, where PL fails, so no wide band is blank
        if self.y.family:
            changing = moved - {self.x.key, self.y.key, "order"}
            across, up = (15, 6) if changing and self.y.whole else (across, 16)
        axes = {self.x: self.x.ticks(self.x_range, across)}
        return self._job(axes | {self.y: self.y.ticks(self.y_range, up)})

    def line(self) -> Job:
        """The grid of the curves."""
        count = 101 if len(self.subject.model.states) <= 25 else 51
        axes = {self.x: self.x.ticks(self.x_range, count)}
        return self._job(axes | ({self.y: np.array(self.at)} if self.at else {}))

    def contours(self, surface: Surface, here: Comparison | None, **options: Any) -> Figure:
        point = (self.x.value, self.y.value)
        figure = efficiency.contours(
            surface, self.estimated, ratio=self.ratio, point=point, here=here, **options
        )
        steps = [[d.low, d.high, d.step] for d in (self.x, self.y)]
        meta = {"steps": steps, "keys": [self.x.key, self.y.key], "caption": self._caption(surface)}
        return style.amend(figure, meta=meta)

    def curves(self, surface: Surface, here: Comparison | None, **options: Any) -> Figure:
        figure = efficiency.curves(surface, self.estimated, ratio=self.ratio, here=here, **options)
        return style.amend(figure, meta={"keys": [self.x.key], "caption": self._caption(surface)})

    def table(self, surface: Surface) -> pd.DataFrame:
        """The surface's numbers, and then a column for each setting that it holds fixed."""
        fixed = {dial.name: dial.value for dial in self._fixed(surface)}
        table = surface.table(ratio=self.ratio)
        return table.join(
            pd.DataFrame(fixed | {"model name": self.subject.model.name}, table.index)
        )

    def _fixed(self, surface: Surface) -> list[Dial]:
        return [dial for dial in self.dials.values() if dial.name not in surface.axes]

    def _caption(self, surface: Surface) -> str:
        """What a saved figure says of the settings that are on no axis."""
        fixed = [f"{dial.label} = {dial.value:g}" for dial in self._fixed(surface)]
        return style.text("; ".join([f"Model: {self.subject.model.name}", *fixed]))

    def _job(self, axes: dict[Dial, Array]) -> Job:
        """What lies on an axis is blanked, so that moving along it asks for the same job."""
        model, names = self.subject.model, [dial.name for dial in axes]
        pairs = zip(model.parameters, self.theta, strict=True)
        family = self.y.family if self.y in axes else None
        return Job(
            self.y.code if family else model.code,
            tuple(0.0 if name in names else value for name, value in pairs),
            tuple((dial.name, tuple(ticks.tolist())) for dial, ticks in axes.items()),
            2 if any(dial.key == "order" for dial in axes) else self.ql_order,
            1 if any(dial.key == "pl_order" for dial in axes) else self.pl_order,
            family or model,
            model.name,
        )


def two_state() -> Subject:
    return Subject(built("two_state"), start=(0.2, 0.3), shared=True)


def noisy() -> Subject:
    ranges = {"alpha": (0.0, 0.4), "beta": (0.0, 0.4)}
    return Subject(built("noisy_two_state"), start=(0.05, 0.1, 0.2), ranges=ranges, shared=True)


def walk(model: Model) -> Subject:
    size = Dial("k", "k", "number of states", len(model.states), 3, MAX_PAGE_WALK_STATES, 1)
    family = replace(
        size, family=lambda k: built("reflecting_walk", k=k), code="mk.models.reflecting_walk"
    )
    return Subject(model, [family], shared=True)


def equicorrelation(model: Model) -> Subject:
    """With p known, each share but the last is a dial, and the last state has the rest."""
    k = len(model.states)
    bounds = [(-1 / (k - 1), 1.0), *model.bounds[1:].tolist()]
    subject = Subject(model, bounds=bounds, ranges={"rho": (0.0, 1.0)}, shared=True)
    if len(model.parameters) > 1:
        return replace(subject, shares=model.parameters[1:])
    law = model.matrix([0])[0].tolist()
    return replace(subject, settings=[_share(law, i) for i in range(k - 1)])


def kimura(model: Model) -> Subject:
    return Subject(model, ranges={"alpha": (0.0, 0.2), "beta": (0.0, 0.2)}, shared=True)


def defaults() -> list[Subject]:
    """What the efficiency pages open on."""
    known = built("equicorrelation", p=(0.3, 0.6, 0.1))
    walker = walk(built("reflecting_walk", k=6))
    return [two_state(), equicorrelation(known), walker, kimura(built("kimura4")), noisy()]


def _share(law: list[float], i: int) -> Dial:
    name, room = f"p{i + 1}", round(law[i] + law[-1], 12)
    before, after = law[:i], law[i + 1 : -1]

    def family(**given: float) -> Model:
        return models.equicorrelation(p=[*before, given[name], *after, room - given[name]])

    shares = ", ".join(map(str, [*before, name, *after, f"{room} - {name}"]))
    code = f"lambda {name}: mk.models.equicorrelation(p=[{shares}])"
    low, high = (0.01, round(room - 0.01, 12)) if room > 0.025 else (room / 4, 3 * room / 4)
    return Dial(name, name, symbol(name), law[i], low, high, min(0.01, room / 4), family, code)
