"""A page whose controls are cut off by st.stop() or moved, for the tests in a browser."""

import streamlit as st

from markovlik.ui import kit, visits

visits.enter("", [""])
kit.header("Controls", "Do they keep their values?")
if st.toggle("Stop"):
    st.stop()
if refused := kit.url().get("f") == "refused":
    kit.go({"f": None})
if st.toggle("Move") or refused:
    for _ in range(5):
        st.text("A line above the controls")
with st.container():
    values = [
        *(
            kit.choice(k, [1, 2, 3], 2, key=k, kind=k)
            for k in ("menu", "buttons", "radio", "slider")
        ),
        kit.slider("a", 0, 9, 5, key="a"),
        kit.number("b", 0, 9, 5, key="b"),
        kit.interval("c", 0, 9, (2, 3), 1, key="c"),
        kit.choices("d", [1, 2], [2], key="d"),
        kit.toggle("e", True, key="e"),
        kit.text("f", "x", key="f"),
        kit.text("g", "y", key="g", area=True),
    ]
kit.say(f"{values} {st.button('Again')}", "answer")
