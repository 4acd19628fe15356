"""Which lesson is open. The address always names it, so that a link means the same to everyone."""

from collections.abc import Mapping

import streamlit as st

from markovlik.ui import controls, kit, visits
from markovlik.ui.lessons import memory

UNNAMED = "onegin"
"""The lesson of a link that names none."""


def choose(titles: Mapping[str, str]) -> str | None:
    """A row of the lessons, and the name of the open one; None while the browser is being asked.

    The menu leads to the lesson that this browser last had open, or else to the first.
    """
    visit = visits.current()
    named = visit.settings.get("lesson")
    from_menu = named is None and visit.tops > 1
    place = memory.recall(waiting=from_menu)
    if from_menu:
        if place is None:
            return None
        kit.go(place if place.get("lesson") in titles else {"lesson": next(iter(titles))})
    elif named not in titles:
        if named is not None:
            st.toast("This link names a lesson that does not exist, so another is shown.")
        kit.go({"lesson": UNNAMED})

    options = {"options": list(titles), "format_func": titles.get, "required": True}
    options |= {"label_visibility": "collapsed", "wrap": False}
    name = controls.bound(st.segmented_control, "Lesson", "", str, "lesson", options)
    visit.views.add("lesson")
    memory.mark_place(name)
    return name
