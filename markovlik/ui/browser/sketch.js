// What stands in for Plotly's traces while a slider is held.
//
// Plotly takes up to a tenth of a second to redraw several panels, and a canvas about a
// millisecond. Plotly's titles, legend and axis lines stay. Where a range changes, the ticks are
// painted too. A frame that changes anything else is left to Plotly.

import { extents, paintTicks, rescaled } from "./axes.js";
import { crossing, isPlain, paintTrace, stroke } from "./curves.js";
import { axisKey, axisOf, rulesOn } from "./panels.js";
import { paintSurface } from "./surfaces.js";

// A line across a panel, as plots/style.py's `rule` makes it.
const isRule = ({ type, xref = "", yref = "" }) =>
  type === "line" && xref.endsWith("domain") !== yref.endsWith("domain");
const isBox = ({ type, xref, yref, fillcolor }) => type === "rect" && !(xref || yref || fillcolor);
const idsOf = (trace) => [axisOf(trace, "x"), axisOf(trace, "y")];

// All of a figure that a sketch cannot change, or null if it cannot be sketched.
function outline(traces, layout, surfaces) {
  const shapes = layout.shapes ?? [];
  if (!traces.length || !(surfaces || traces.every(isPlain))) return null;
  if (!shapes.every((shape) => !surfaces && (isRule(shape) || isBox(shape)))) return null;
  const moving = ["x", "y", "z", "range", "uirevision", "shapes"];
  const kept = (key, value) => (moving.includes(key) ? undefined : value);
  const categories = traces.filter(({ type }) => type === "bar").map(({ x }) => x);
  const looks = JSON.stringify([surfaces ? traces.length : traces, layout], kept);
  return looks + JSON.stringify([layout.annotations, categories]);
}

function paintLines(pen, area, id, layout) {
  const [along, axis] = [id[0], layout[axisKey(id)]];
  if (axis?.zeroline) stroke(pen, crossing(area, along, 0), { color: axis.zerolinecolor, width: 1 });
  for (const rule of rulesOn(layout, id)) stroke(pen, crossing(area, along, rule[`${along}0`]), rule.line);
}

function paintBox(pen, area, { x0, x1, y0, y1, line }) {
  const corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0], [x1, y0]];
  stroke(pen, corners.map(([x, y]) => [area.x.pixel(x), area.y.pixel(y)]), line);
}

export class Sketch {
  // The canvases go in `holder`, over `plot`. `areaOf` gives the panel of two axes.
  constructor(holder, plot, areaOf) {
    Object.assign(this, { holder, plot, areaOf, ranges: {} });
  }

  // Note the figure that Plotly is about to draw. `surfaces`: all of its traces are contours.
  drawnInFull(traces, layout, surfaces) {
    this.outline = outline(traces, layout, surfaces);
    this.extents = this.outline && extents(this.visible(traces), layout);
  }

  // Says whether it could.
  paint(traces, layout, surfaces) {
    if (!this.outline || outline(traces, layout, surfaces) !== this.outline) return false;
    const shown = this.visible(traces);
    const ranges = rescaled(shown, layout, this.extents);
    if (!ranges) return false;
    const whole = !surfaces || Object.keys(ranges).length > 0;
    const canvases = this.show(surfaces ? "surfaces" : "curves", (surfaces ? shown.length : 0) + whole, ranges);
    if (surfaces) shown.forEach((trace, i) => paintSurface(canvases[i], trace, this.areaOf(idsOf(trace))));
    if (whole) this.paintPanels(canvases.at(-1), shown, layout);
    return true;
  }

  clear() {
    this.show("", 0, {});
  }

  // The traces that a click in the legend has not hidden.
  visible(traces) {
    return traces.filter((_, i) => this.plot.data?.[i]?.visible !== "legendonly");
  }

  // Make so many canvases, and have style.css hide those of Plotly's parts that they stand in for.
  show(kind, count, ranges) {
    while (this.holder.children.length > count) this.holder.lastChild.remove();
    while (this.holder.children.length < count) this.holder.append(document.createElement("canvas"));
    const hidden = [kind, ...new Set(Object.keys(ranges).map((id) => id[0]))].join(" ");
    if (hidden !== this.plot.dataset.sketched) this.plot.dataset.sketched = hidden;
    this.ranges = ranges;
    return [...this.holder.children];
  }

  // All but the contours, on a canvas as large as the figure.
  paintPanels(canvas, traces, layout) {
    const [width, height] = [layout.width, layout.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { left: 0, top: 0, width: `${layout.width}px`, height: `${layout.height}px` });
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, layout.width, layout.height);
    for (const panel of new Set(traces.map((trace) => String(idsOf(trace))))) {
      const ids = panel.split(",");
      const area = this.areaOf(ids);
      for (const id of ids) {
        if (this.ranges[id]) paintTicks(pen, area, id, this.ranges[id], layout);
        paintLines(pen, area, id, layout);
      }
      for (const trace of traces.filter(isPlain)) if (String(idsOf(trace)) === panel) paintTrace(pen, area, trace);
    }
    for (const box of (layout.shapes ?? []).filter(isBox)) paintBox(pen, this.areaOf(["x", "y"]), box);
  }
}
