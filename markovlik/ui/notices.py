"""Messages for the browser's scripts that take effect as the page is drawn.

A component's script runs some time after its place in the page is drawn, and on a busy computer
that can be a second. A reload in between would lose what the visitor has already seen. A notice is
a hidden element, which browser/notices.js reads in the same step that puts it in the page.
"""

import json
from urllib.parse import quote

import streamlit as st


def post(kind: str, data: object) -> None:
    """Give `data` to the script that takes this kind. One that stays unchanged is read once."""
    # Percent-encoding leaves nothing in users' text that could be taken for markup.
    st.html(f'<i class="mk-notice mk-notice-{kind}" data-json="{quote(json.dumps(data))}"></i>')
