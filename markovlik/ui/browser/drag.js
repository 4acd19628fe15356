// Asks the server for frames while a slider or a figure's point is held. See frames.py.

export const visit = { token: "", drag: null };
export const plots = new Map(); // by name

export function onScreen(plot) {
  const { top, bottom } = plot.root.getBoundingClientRect();
  return top <= innerHeight && bottom >= 0;
}

// Each frame is asked for once the last has arrived, so a busy server is asked for fewer.
export class Drag {
  // `source` is the held element, and `read` gives the request for where it is now.
  constructor(source, read) {
    Object.assign(this, { source, read, keys: [], drawn: new Set() });
    this.start = this.asked = JSON.stringify(read());
    visit.drag?.end();
    visit.drag = this;
    this.tick();
  }

  tick() {
    if (visit.drag !== this) return;
    const { values } = this.read();
    if (values) for (const plot of plots.values()) plot.slide(this.keys[0], values[0]);
    this.ask();
    requestAnimationFrame(() => this.tick());
  }

  async ask() {
    const request = this.read();
    const wanted = JSON.stringify(request);
    if (this.busy || wanted === this.asked) return;
    [this.busy, this.asked] = [true, wanted];
    const seen = [...plots.values()].filter((plot) => onScreen(plot) || this.drawn.has(plot));
    const body = JSON.stringify({ token: visit.token, seen: seen.map(({ name }) => name), ...request });
    const frame = await fetch(new URL("frame", import.meta.url), { method: "POST", body })
      .then((reply) => reply.status === 200 && reply.json())
      .catch(() => null);
    if (!frame) return; // it stays busy: this drag is answered on its release
    this.busy = false;
    if (visit.drag === this || this.undoing) this.ask();
    const last = this.undoing && wanted === this.asked && frame.query === location.search.slice(1);
    if (visit.drag === this || last) this.show(frame);
  }

  show({ keys, figures, headline }) {
    this.keys = keys;
    document.body.classList.toggle("mk-held", visit.drag === this);
    for (const [name, figure] of Object.entries(figures)) {
      if (plots.has(name)) this.drawn.add(plots.get(name));
      if (figure) plots.get(name)?.preview(figure);
    }
    for (const plot of this.drawn) plot.root.classList.toggle("live-stale", !figures[plot.name]);
    if (!headline) return;
    let [around, place] = [this.source, null];
    while (!place && (around = around.parentElement)) place = around.querySelector("[data-frames]");
    const look = { textContent: headline.words, className: `mk-say ${headline.kind}` };
    if (place) Object.assign(place, look);
  }

  // A release brings a new figure, unless the value is the one that Streamlit last drew. Then
  // one more frame must undo the others.
  end() {
    if (visit.drag !== this) return;
    visit.drag = null;
    document.body.classList.remove("mk-held");
    this.undoing = this.overtaken || JSON.stringify(this.read()) === this.start;
    if (this.undoing) this.ask();
  }
}

// Call `end` once, with the event by which this pointer lets go.
export function onRelease(end, move = () => {}) {
  const listeners = new AbortController();
  const options = { signal: listeners.signal, capture: true };
  addEventListener("pointermove", move, options);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => (listeners.abort(), end(event)), options);
  }
}

function press({ target, button }) {
  const slider = target.closest?.(".stSlider");
  if (!slider || button) return;
  const inputs = [...slider.querySelectorAll("input[type=range]")];
  const classes = [...slider.closest(".stElementContainer").classList];
  const values = () => inputs.map((input) => input.valueAsNumber);
  const drag = new Drag(slider, () => ({ classes, label: inputs[0].ariaLabel, values: values() }));
  // The last move reaches the slider's input with the next frame of the display.
  onRelease(() => requestAnimationFrame(() => drag.end()));
}

addEventListener("pointerdown", press, { capture: true });
