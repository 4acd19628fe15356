"""The exercise that ends a lesson: a typed answer is marked, and then the working is shown."""

import streamlit as st

import markovlik as mk
from markovlik.limits import MAX_EXERCISE_SEED
from markovlik.summary import Section
from markovlik.ui import kit
from markovlik.ui.lessons import memory
from markovlik.ui.lessons.frame import glued

_SEED = "Each seed has its own numbers. Use the one that you were given, or try another."
_ANSWER = "A number, or a sum such as 3/8 * (1 - 0.2). You may use ^, sqrt, exp and log."


@kit.fragment
def show_exercise(lesson: str) -> None:
    with st.container(border=True, key="exercise"):
        words, stage = st.columns(2, gap="medium")
        with words:
            with st.container(horizontal=True, vertical_alignment="bottom"):
                kit.show(Section("Exercise"))
                seed = kit.number(
                    "Your seed", 0, MAX_EXERCISE_SEED, 1, key="seed", help=_SEED, width=170
                )
            task = mk.exercise(lesson, seed)
            kit.show(Section("", glued(task.scene), task.data))
        with stage, kit.guard():
            kit.show(Section(glued(task.question)))
            label = f"Your answer. {task.precision}"
            typed = memory.text(label, "Check", key=f"answer.{lesson}.{seed}", help=_ANSWER)
            if not typed.strip():
                return
            mark = task.check(typed)
            kit.say(str(mark), "success" if mark.right else "warning")
            # After a wrong answer the working is folded, so that the student can try again first.
            with st.expander("The working", expanded=mark.right):
                steps = (f"{i}. {glued(step)}" for i, step in enumerate(task.working, 1))
                kit.say("\n".join(steps))
