"""What a lesson is made of: steps, each with a prediction, a live figure and an explanation."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from markovlik.ui import kit
from markovlik.ui.lessons import memory

STYLE = f"<style>{Path(__file__).with_name('lessons.css').read_text(encoding='utf-8')}</style>"
HEIGHT = 300
"""Of a lesson's figure, which must fit on a projector under its controls."""


@dataclass(frozen=True)
class Onward:
    """The full page that opens on a figure's settings, and the Python for its numbers."""

    page: str
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    python: Sequence[str] = ()


@dataclass(frozen=True)
class Step:
    """`options[right]` is the true prediction. `draw` shows the figure with its controls.

    It follows a held slider, as `kit.follow` describes, unless it `simulates` many chains.
    """

    key: str
    scene: str
    prediction: str
    options: tuple[str, ...]
    right: int
    explanation: str
    draw: Callable[[], Onward]
    simulates: bool = False


@dataclass(frozen=True)
class Lesson:
    title: str
    question: str
    steps: tuple[Step, ...]


@kit.fragment
def show_step(step: Step) -> None:
    """The explanation appears once a prediction has been made."""
    with st.container(border=True):
        words, stage = st.columns([1, 1.65], gap="medium")
        with words:
            kit.say(glued(step.scene))
            guess = _predict(step)
            if guess is not None:
                right = guess == step.right
                verdict = "Yes." if right else f"The answer is “{step.options[step.right]}”."
                kit.say(f"{verdict} {glued(step.explanation)}", "success" if right else "info")
        with stage, st.container(gap="xsmall"), kit.guard():
            onward = step.draw() if step.simulates else kit.follow(step.draw)
            with st.container(horizontal=True, vertical_alignment="center", key=f"on_{step.key}"):
                kit.link(onward.page, onward.label, onward.settings, icon=":material/open_in_full:")
                with st.popover("Python", icon=":material/code:", type="tertiary"):
                    st.code("\n".join(["import markovlik as mk", *onward.python]), wrap_lines=True)


def glued(words: str) -> str:
    """Keep an equation on one line."""
    return re.sub(" ([=−]) ", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", words)


def _predict(step: Step) -> int | None:
    about = "Choose one to see the explanation, then try it in the figure."
    label = f"**Predict.** {glued(step.prediction)}"
    return memory.choice(label, step.options, key=f"guess.{step.key}", help=about)
