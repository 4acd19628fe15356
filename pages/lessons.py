"""Short lessons and a gallery. Only the one that is open is computed."""

import streamlit as st

from markovlik.ui import glyphs, kit
from markovlik.ui.lessons import LESSONS, gallery
from markovlik.ui.lessons.frame import show_step

titles = {name: f"{i} · {lesson.title}" for i, (name, lesson) in enumerate(LESSONS.items(), 1)}
titles["gallery"] = "Gallery"

heading = st.container(horizontal=True, vertical_alignment="center")
name = kit.tabs(titles, key="lesson")
with heading:
    kit.header("Lessons", LESSONS[name].question if name in LESSONS else gallery.QUESTION)
    with st.popover("What are ML, PL and QL?", type="tertiary"):
        glyphs.methods()

if name in LESSONS:
    for step in LESSONS[name].steps:
        show_step(step)
    following = list(titles)[list(titles).index(name) + 1]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Next: {titles[following]}",
            help="Go on to the next lesson.",
            icon=":material/arrow_forward:",
            on_click=kit.go,
            args=({"lesson": following},),
            kwargs={"top": True},
        )
        share = "To share this lesson, send its address. That keeps the sliders, not your answers."
        kit.say(share, "note")
else:
    gallery.show_gallery()
