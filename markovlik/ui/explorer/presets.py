"""Named settings of the efficiency pages, among them figures 5.1 to 5.5 after Hjort and Varin."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from markovlik.plots import efficiency
from markovlik.plots.style import Figure
from markovlik.ui.explorer import views


@dataclass(frozen=True)
class Preset:
    """`settings` are those of the URL of `page`, as `kit.go` and `kit.link` take them."""

    page: str
    title: str
    about: str
    settings: dict[str, Any]


PAPER = {
    "5.1": Preset(
        "two_state",
        "Figure 5.1: sticky chains",
        "PL's variance over ML's, for α and for β, when the chain seldom switches.",
        {"alpha": 0.05, "beta": 0.1, "measure": "ratio"}
        | {"range.alpha": (0.0, 0.15), "range.beta": (0.0, 0.15)},
    ),
    "5.2": Preset(
        "equicorrelation",
        "Figure 5.2: PL against ρ",
        "Three states with p known. The paper's caption gives no p; here it is (0.3, 0.6, 0.1).",
        {"plot": "curves"},
    ),
    "5.3": Preset(
        "random_walk",
        "Figure 5.3: six states",
        "The efficiency of PL and QL against p in a walk on six states.",
        {"plot": "curves"},
    ),
    "5.4": Preset(
        "random_walk",
        "Figure 5.4: longer walks",
        "PL and QL in walks on 5, 10 and 15 states.",
        {"plot": "curves", "k": 10, "at": [5, 10, 15]},
    ),
    "5.5": Preset(
        "random_walk",
        "Figure 5.5: longer windows",
        "QL of order 2, 3, 4, 10 and 100 in a walk on ten states.",
        {"plot": "curves", "k": 10, "y": "order", "at": [2, 3, 4, 10, 100]},
    ),
}
PRESETS = [
    *PAPER.values(),
    Preset(
        "equicorrelation",
        "When p must be estimated",
        "With p unknown, QL too loses information, about p.",
        {"known": False, "of": "p1"},
    ),
    Preset(
        "kimura",
        "Estimating a transition",
        "The efficiency for γ, over the two transition probabilities.",
        {"x": "gamma", "y": "delta", "of": "gamma"}
        | {"range.gamma": (0.0, 0.9), "range.delta": (0.0, 0.9)},
    ),
    Preset(
        "noisy",
        "Almost no noise",
        "One state in a thousand is misread, yet PL loses far more than with no noise at all.",
        {"theta.error": 0.001},
    ),
    Preset(
        "noisy",
        "No window will do",
        "The chain seldom switches and the noise is heavy, so the information is spread over "
        "many symbols.",
        {"alpha": 0.02, "beta": 0.03, "theta.error": 0.3},
    ),
    Preset(
        "noisy",
        "Wider windows",
        "QL against the error and its own order.",
        {"x": "theta.error", "y": "order", "order": 6},
    ),
]


def paper_figure(number: str) -> tuple[Figure, pd.DataFrame]:
    """One of the figures in `PAPER`, computed as its page computes it, and its numbers."""
    preset = PAPER[number]
    two_state, equicorrelation, *_ = views.defaults()
    walk = views.walk(views.built("reflecting_walk", k=preset.settings.get("k", 6)))
    subject = {"two_state": two_state, "equicorrelation": equicorrelation, "random_walk": walk}
    view = subject[preset.page].view(**preset.settings)
    curves = preset.settings.get("plot") == "curves"
    surface = (view.line() if curves else view.plane()).shared()
    draw = efficiency.curves if curves else efficiency.contours
    return draw(surface, view.estimated, ratio=view.ratio), view.table(surface)
