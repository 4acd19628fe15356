"""Short lessons and a gallery. Only the one that is open is computed."""

import streamlit as st

from markovlik.ui import glyphs, kit
from markovlik.ui.lessons import LESSONS, gallery, memory
from markovlik.ui.lessons.choosing import choose
from markovlik.ui.lessons.exercise import show_exercise
from markovlik.ui.lessons.frame import STYLE, show_step

titles = {name: f"{i} · {lesson.title}" for i, (name, lesson) in enumerate(LESSONS.items(), 1)}
titles["gallery"] = "Gallery"
questions = {name: lesson.question for name, lesson in LESSONS.items()}
questions["gallery"] = gallery.QUESTION

st.html(STYLE)
heading = st.container(horizontal=True, vertical_alignment="center")
name = choose(titles)
with heading:
    kit.header("Lessons", questions[name] if name else "")
    with st.popover("What are ML, PL and QL?", type="tertiary"):
        glyphs.methods()

if name in LESSONS:
    with st.container():  # so that the exercise has the same place in every lesson
        for step in LESSONS[name].steps:
            show_step(step)
    show_exercise(name)
    following = list(titles)[list(titles).index(name) + 1]
    with st.container(horizontal=True, vertical_alignment="center", key="foot"):
        st.button(
            f"Next: {titles[following]}",
            help="Go on to the next lesson.",
            icon=":material/arrow_forward:",
            on_click=kit.go,
            args=({"lesson": following},),
            kwargs={"top": True},
        )
        kit.say(
            "To share this lesson, send its address. That keeps the sliders. Your answers are "
            "kept only in this browser.",
            "note",
        )
        about = "Clear your predictions and answers in every lesson, as on a shared computer."
        st.button("Forget my answers", help=about, type="tertiary", on_click=memory.forget)
elif name:
    gallery.show_gallery()
