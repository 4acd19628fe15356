"""A visitor who takes random steps on a page, and remembers what each control was last set to.

The controls are found in the browser, so the walk needs to know nothing about a page.
"""

import random
import re
from contextlib import suppress
from zlib import crc32

from browser import PATIENCE, clear_storage, send_file, settle
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

TRIES = 6
STARTS_AFRESH = re.compile(r"model|data|file|mode|lesson|k|known|departure|x|y|own-matrix|read_.*")
"""The controls that give others a new meaning, and so put them back to their defaults."""

_CONTROLS = """() => {
  const kinds = {
    stSlider: (box) => [...box.querySelectorAll("input")].map((x) => x.ariaValueText),
    stSelectbox: (box) => box.querySelector("input").value,
    stMultiSelect: (box) => [...box.querySelectorAll("[data-tag]")].map((x) => x.ariaLabel),
    stButtonGroup: (box) => box.querySelector("[aria-checked=true]")?.textContent,
    stRadio: (box) => box.querySelector("input:checked")?.closest("label").textContent,
    stCheckbox: (box) => box.querySelector("input").checked,
    stNumberInput: (box) => box.querySelector("input").value,
    stTextInput: (box) => box.querySelector("input").value,
    stTextArea: (box) => box.querySelector("textarea").value,
  };
  const found = {};
  for (const box of document.querySelectorAll(".stElementContainer[class*=st-key-]")) {
    const key = [...box.classList].find((name) => name.startsWith("st-key-")).slice(7);
    const kind = Object.keys(kinds).find((kind) => box.querySelector(`[data-testid=${kind}]`));
    if (!kind || !box.checkVisibility() || box.closest("details:not([open]), .stForm")) continue;
    const ends = [...box.querySelectorAll("[data-testid=stSliderTickBar], [role=radiogroup]")];
    const offers = ends.map((x) => x.textContent).join();
    found[key] = { kind, value: kinds[kind](box), offers, off: !!box.querySelector(":disabled") };
  }
  return found;
}"""
_FIGURES = """() => Object.fromEntries([...document.querySelectorAll(".live .js-plotly-plot")].map(
  (plot) => [plot.parentElement.dataset.name, JSON.stringify(plot.data.map(({ name, x, y, z }) =>
    [x, y, z].map((values) => values?.bdata ?? values).concat(name)))]))"""


class Runs:
    """Whether the server has finished a run since the last request, read from the connection."""

    def __init__(self, page):
        self.page, self.requests, self.state = page, 0, "finished"
        page.on("websocket", self._listen)

    def _listen(self, socket):
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _sent(self, payload):
        if BackMsg.FromString(payload).HasField("rerun_script"):
            self.requests, self.state = self.requests + 1, "requested"

    def _received(self, payload):
        message = ForwardMsg.FromString(payload)
        if message.HasField("new_session"):
            self.state = "running"
        elif message.HasField("script_finished") and self.state == "running":
            early = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
            self.state = "requested" if early else "finished"


class Walker:
    """Takes the steps. `files` are the uploads to choose from, as Playwright's payloads."""

    def __init__(self, runs, seed, files):
        self.page, self.rng, self.files = runs.page, random.Random(seed), files
        self.runs, self.file, self.steps = runs, None, []
        self.wanted = {}  # by key, each control as it was last set
        self.entries = {}  # by place in the browser's history, `wanted` when that was left

    def do(self, action):
        """Do something that makes the page run, and wait until it is at rest."""
        before = self.runs.requests
        action()
        for _ in range(2 * PATIENCE // 25):
            if self.runs.requests > before and self.runs.state == "finished":
                settle(self.page, 150)
                if self.runs.state == "finished":
                    return
            self.page.wait_for_timeout(25)
        raise TimeoutError(f"The page did not come to rest after {self.steps}")

    def open(self, url):
        """Arrive by a link as a new visitor, and give it the file that it asks for."""
        self.page.goto("about:blank")
        clear_storage(self.page, url)
        self.do(lambda: self.page.goto(url))
        if "upload=" in url:
            self.do(lambda: send_file(self.page, self.file))

    def controls(self):
        """Every control on the page, with those in its popovers, which are closed again."""
        found = self.page.evaluate(_CONTROLS)
        for button in self._popovers():
            self.do(button.click)
            inside = self.page.evaluate(_CONTROLS)
            found |= {key: inside[key] | {"behind": button} for key in inside.keys() - found.keys()}
            self._close_popover()
        return {key: found[key] for key in sorted(found) if not key.startswith("guess")}

    def screen(self):
        """What a visitor reads off the page. A figure is given as a checksum of its points.

        The menu of data and the fold for their reading are left out: a link opens neither.
        """
        controls = {key: control["value"] for key, control in self.controls().items()}
        figures = self.page.evaluate(_FIGURES)
        return {
            "controls": {key: x for key, x in controls.items() if not re.match("data$|read_", key)},
            "answers": self.page.locator(".mk-say.answer, .mk-say.error").all_text_contents(),
            "tables": self.page.locator(".mk-section table:visible").all_text_contents(),
            "figures": {name: crc32(points.encode()) for name, points in figures.items()},
        }

    def walk(self, count):
        controls = self.controls()
        for _ in range(count):
            self.entries[self._place()] = self._seen(controls)
            steps = {self.change: 8 * bool(controls), self.reload: 1}
            steps[self.back] = 3 * (self._place(-1) in self.entries)
            steps[self.switch_view] = 3 * bool(self._views(controls))
            steps[self.preset] = int(self._presets().count() > 0)
            steps[self.upload] = 2 * self.page.locator("input[type=file]").count()
            self.rng.choices(list(steps), list(steps.values()))[0](controls)
            controls = self.eventually(self._checked_controls)

    def eventually(self, check):
        """The browser draws a finished run in its own time, so a check has a few tries."""
        for _ in range(TRIES - 1):
            with suppress(AssertionError):
                return check()
            settle(self.page, 1000)
        return check()

    def change(self, controls, key=None):
        key = key or self.rng.choice([key for key, x in controls.items() if not x["off"]])
        control, box = controls[key], self.page.locator(f".st-key-{key}").first
        self.steps.append(key)
        if "behind" in control:
            self.do(control["behind"].click)
        box.scroll_into_view_if_needed()
        settle(self.page, 100)  # scrolling would close a menu
        value = getattr(self, f"_{control['kind']}")(box, control["value"])
        self.steps[-1] = f"{key} = {value!r}"
        if "behind" in control:
            self._close_popover()
        if STARTS_AFRESH.fullmatch(key):
            self.wanted = {}
        if key == "data":
            self.entries = {}  # Back does not change the data
        self.wanted[key] = control | {"value": value}

    def switch_view(self, controls):
        self.change(controls, self.rng.choice(self._views(controls)))

    def preset(self, controls):
        button = self.rng.choice(self._presets().all())
        self.steps.append(button.locator("p").inner_text())
        self.do(button.click)
        self.wanted = {}

    def upload(self, controls):
        self.file = self.rng.choice(self.files)
        self.steps.append(self.file["name"])
        self.do(lambda: send_file(self.page, self.file))
        self.wanted, self.entries = {}, {}
        named = self.page.evaluate(_CONTROLS)["data"]["value"]
        self.file = next((file for file in self.files if file["name"] in named), self.file)

    def back(self, controls):
        self.steps.append("Back")
        self.do(self.page.go_back)
        self.wanted = self.entries[self._place()]

    def reload(self, controls):
        self.steps.append("reload")
        self.do(self.page.reload)
        if "upload=" in self.page.url:
            self.do(lambda: send_file(self.page, self.file))
            self.entries = {}
        self.wanted = self._seen(controls)

    def _seen(self, controls):
        """What must come back: the controls that were set, and are on the screen."""
        return {key: x for key, x in controls.items() if key in self.wanted}

    def _checked_controls(self):
        """A control whose range or buttons have changed may be unable to show its setting."""
        controls = self.controls()
        for key in self.wanted.keys() & controls.keys():
            now, wanted = controls[key], self.wanted[key]
            if now["offers"] == wanted["offers"]:
                assert now["value"] == wanted["value"], f"{key} after {self.steps}"
        return controls

    def _place(self, offset=0):
        entry = "offset => navigation.entries()[navigation.currentEntry.index + offset]?.key"
        return self.page.evaluate(entry, offset)

    def _views(self, controls):
        return [key for key in ("view", "more", "topic", "lesson") if key in controls]

    def _presets(self):
        return self.page.locator(".stButton button:visible").filter(has_text="bookmark")

    def _popovers(self):
        """Those of `kit.popover`, which have keys."""
        return self.page.locator(
            "[class*=st-key-] > .stPopover button[aria-haspopup]:visible"
        ).all()

    def _close_popover(self):
        if (body := self.page.get_by_test_id("stPopoverBody")).count():
            self.do(self.page.locator("h1").click)
            body.wait_for(state="detached")

    # Each of these changes one kind of control, and returns the value that it must then have.

    def _stSlider(self, box, value):
        thumb = self.rng.choice(box.locator("input").all())
        at, low, high = map(float, thumb.evaluate("x => [x.value, x.min, x.max]"))
        keys = ["ArrowLeft"] * (at > low) + ["ArrowRight"] * (at < high)
        shown = []

        def press():
            thumb.press(self.rng.choice(keys))
            shown.extend(box.locator("input").evaluate_all("xs => xs.map(x => x.ariaValueText)"))

        if keys and len(set(value)) == len(value):
            self.do(press)
        return shown or value

    def _stSelectbox(self, box, value):
        if (option := self._option(box, [value])) is None:
            return value
        text = option.text_content()
        self.do(option.click)
        return text

    def _stMultiSelect(self, box, value):
        if value and self.rng.random() < 0.5:
            gone = self.rng.choice(value)
            self.do(box.get_by_role("button", name=f"Remove {gone}", exact=True).click)
            return [item for item in value if item != gone]
        if (option := self._option(box, value)) is None:
            return value
        text = option.text_content()
        self.do(option.click)
        self.page.keyboard.press("Escape")
        return [*value, text]

    def _option(self, box, taken):
        """Open a menu, and give one of its first options. Later ones can be slow to compute."""
        box.get_by_role("button", name="Open").click()
        self.page.get_by_role("listbox").wait_for()
        offered = self.page.get_by_role("option").all()[:10]
        special = re.compile(r"Select (all|\d)|No (results|options)|You can only")
        texts = [option.text_content() for option in offered]
        if new := [i for i, x in enumerate(texts) if x not in taken and not special.match(x)]:
            return offered[self.rng.choice(new)]
        self.page.keyboard.press("Escape")
        return None

    def _stButtonGroup(self, box, value):
        return self._one_of(box.locator("button[role=radio][aria-checked=false]"), value)

    def _stRadio(self, box, value):
        return self._one_of(box.locator("[role=radiogroup] label:not(:has(:checked))"), value)

    def _one_of(self, others, value):
        if not others.count():
            return value
        button = self.rng.choice(others.all())
        text = button.text_content()
        self.do(button.click)
        return text

    def _stCheckbox(self, box, value):
        self.do(lambda: box.locator("input").press("Space"))
        return not value

    def _stNumberInput(self, box, value):
        field = box.locator("input")
        step, high = map(float, field.evaluate("x => [x.step, x.max]"))
        new = float(value or 0) + step
        return self._type(field, f"{new if new <= high else new - 2 * step:.10g}")

    def _stTextInput(self, box, value):
        return self._type(box.locator("input"), f"{value} " if value else "1")

    def _stTextArea(self, box, value):
        return self._type(box.locator("textarea"), value.replace(" ", "  ", 1) or "1 2")

    def _type(self, field, text):
        if text != field.input_value():
            field.fill(text)
            self.do(field.blur)
        return text
