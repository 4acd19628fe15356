// Curves painted on a canvas, for the frames of a held slider.
//
// Plotly takes up to a tenth of a second to redraw several panels, and this about a millisecond.
// Plotly's titles, legend and axis lines stay. Where a range changes, the ticks are painted too.

import { axisKey } from "./panels.js";

const DASHES = {
  dot: [1, 1],
  dash: [3, 3],
  longdash: [5, 5],
  dashdot: [3, 1, 1, 1],
  longdashdot: [5, 2, 1, 2],
};
const spikes = (count, first, inner) =>
  Array.from({ length: 2 * count }, (_, i) => {
    const [angle, reach] = [first + (i * Math.PI) / count, i % 2 ? inner : 1.4];
    return [reach * Math.cos(angle), reach * Math.sin(angle)];
  });
const CORNERS = {
  square: [[-1, -1], [1, -1], [1, 1], [-1, 1]],
  diamond: [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]],
  "triangle-up": [[-1.15, 0.5], [1.15, 0.5], [0, -1]],
  "triangle-down": [[-1.15, -0.5], [1.15, -0.5], [0, 1]],
  x: spikes(4, Math.PI / 4, 0.55),
  star: spikes(5, -Math.PI / 2, 0.53),
};
const SYMBOLS = ["circle", "circle-open", ...Object.keys(CORNERS)];
const MARGIN = 0.05 / 0.9; // of the data's span: what Plotly leaves above and below a line
const TICK_ROOM = { x: 80, y: 40 }; // in pixels, as Plotly has it

const axisOf = (trace, along) => trace[`${along}axis`] ?? along;

// A line or markers of one look, on numbers, with no fill, text or error bars.
function isPlain({ type, mode = "", x, y, line, marker, fill, opacity, error_x, error_y }) {
  const numbers = [x, y].every((values) => values?.every((v) => typeof v !== "string"));
  const lines = !mode.includes("lines") || (line?.color && !line.shape);
  const colour = marker?.color ?? line?.color;
  const alike = typeof colour === "string" && typeof marker?.size === "number";
  const markers = !mode.includes("markers") || (alike && SYMBOLS.includes(marker.symbol ?? "circle"));
  const kind = type === "scatter" && /^(lines|markers|lines\+markers)$/.test(mode);
  return kind && numbers && lines && markers && !(fill || opacity || error_x || error_y);
}

// A line across a panel, as plots/style.py's `rule` makes it.
const isRule = ({ type, xref = "", yref = "" }) =>
  type === "line" && xref.endsWith("domain") !== yref.endsWith("domain");

// All of a figure that a sketch cannot change, or null if it is not one of plain curves.
export function frameOfCurves(traces, layout) {
  if (!traces.length || !traces.every(isPlain) || !(layout.shapes ?? []).every(isRule)) return null;
  const moving = ["x", "y", "range", "uirevision", "shapes"];
  const looks = JSON.stringify([traces, layout], (key, value) => (moving.includes(key) ? undefined : value));
  return looks + JSON.stringify(layout.annotations);
}

function rulesOn(layout, id) {
  return (layout.shapes ?? []).filter((shape) => shape[`${id[0]}ref`] === id);
}

// For each axis, its given range or else the extent of what it shows.
export function extents(traces, layout) {
  const ids = new Set(traces.flatMap((trace) => [axisOf(trace, "x"), axisOf(trace, "y")]));
  const extent = (id) => {
    const own = traces.filter((trace) => axisOf(trace, id[0]) === id);
    const values = own.flatMap((trace) => [...trace[id[0]]]);
    const ruled = rulesOn(layout, id).map((rule) => rule[`${id[0]}0`]);
    const known = Float64Array.from([...values, ...ruled].filter(Number.isFinite)).sort();
    return [known[0], known.at(-1)];
  };
  return Object.fromEntries([...ids].map((id) => [id, layout[axisKey(id)]?.range ?? extent(id)]));
}

// New ranges for every axis in a direction in which an extent has changed. It is null if one of
// them is logarithmic, has ticks of its own or has no extent, or if a label is tied to its values.
export function rescaled(layout, now, before) {
  const changed = Object.keys(now).filter((id) => String(now[id]) !== String(before[id]));
  const ranges = {};
  for (const id of Object.keys(now).filter((id) => changed.some(([along]) => along === id[0]))) {
    const { range, rangemode, type, dtick, tickvals, tickformat, matches } = layout[axisKey(id)] ?? {};
    const labelled = layout.annotations?.some((note) => (note[`${id[0]}ref`] ?? id[0]) === id);
    const [low, high] = [rangemode === "tozero" ? Math.min(now[id][0], 0) : now[id][0], now[id][1]];
    if (type || dtick || tickvals || tickformat || matches || labelled || !(low < high)) return null;
    const margin = range || id[0] === "x" ? 0 : MARGIN * (high - low);
    const floor = rangemode && low >= 0 ? 0 : -Infinity;
    ranges[id] = range ?? [Math.max(low - margin, floor), high + margin];
  }
  return ranges;
}

function ticks([low, high], count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [2, 5, 10].find((times) => times * power >= rough);
  const [first, last] = [Math.ceil(low / step - 1e-6), Math.floor(high / step + 1e-6)];
  return Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

function stroke(pen, points, { color, width = 2, dash }) {
  Object.assign(pen, { strokeStyle: color, lineWidth: width });
  pen.setLineDash((DASHES[dash] ?? []).map((length) => length * Math.max(width, 3)));
  pen.beginPath();
  let joined = false;
  for (const [x, y] of points) {
    const known = Number.isFinite(x + y);
    if (known) pen[joined ? "lineTo" : "moveTo"](x, y);
    joined = known;
  }
  pen.stroke();
}

function mark(pen, [x, y], { symbol, size, color, line, opacity = 1 }) {
  Object.assign(pen, { globalAlpha: opacity, strokeStyle: color, fillStyle: color, lineWidth: line?.width ?? 1 });
  pen.setLineDash([]);
  pen.beginPath();
  if (!CORNERS[symbol]) pen.arc(x, y, size / 2, 0, 2 * Math.PI);
  for (const [across, up] of CORNERS[symbol] ?? []) pen.lineTo(x + (across * size) / 2, y + (up * size) / 2);
  pen[symbol === "circle-open" ? "stroke" : "fill"]();
}

// The line from one side of a panel to the other, where the coordinate `along` has this value.
function crossing(area, along, value) {
  const at = area[along].pixel(value);
  return along === "x" ? [[at, area.bottom], [at, area.top]] : [[area.left, at], [area.right, at]];
}

function paintTicks(pen, area, id, range, layout) {
  const [along, { font, ...template }] = [id[0], layout.template.layout];
  const axis = { ...template[`${along}axis`], ...layout[axisKey(id)] };
  const length = along === "x" ? area.right - area.left : area.bottom - area.top;
  Object.assign(pen, { font: `${axis.tickfont.size}px ${font.family}`, fillStyle: font.color });
  [pen.textAlign, pen.textBaseline] = along === "x" ? ["center", "top"] : ["right", "middle"];
  for (const value of ticks(range, Math.min(Math.max(length / TICK_ROOM[along], 4), 9) + 1)) {
    const [[x, y], far] = crossing(area, along, value);
    const outward = (by) => (along === "x" ? [x, y + by] : [x - by, y]);
    if (axis.showgrid !== false) stroke(pen, [[x, y], far], { color: axis.gridcolor, width: 1 });
    stroke(pen, [[x, y], outward(axis.ticklen)], { color: axis.tickcolor, width: 1 });
    pen.fillText(String(value).replace("-", "−"), ...outward(axis.ticklen + 4));
  }
}

function paintTrace(pen, area, { x, y, mode, line, marker, cliponaxis }) {
  const points = Array.from(x, (_, i) => [area.x.pixel(x[i] ?? NaN), area.y.pixel(y[i] ?? NaN)]);
  const spill = cliponaxis === false ? (marker?.size ?? 0) : 0;
  const panel = new Path2D();
  const [left, top] = [area.left - spill, area.top - spill];
  panel.rect(left, top, area.right + spill - left, area.bottom + spill - top);
  pen.save();
  pen.clip(panel);
  if (mode.includes("lines")) stroke(pen, points, line);
  if (mode.includes("markers")) for (const point of points) mark(pen, point, { color: line?.color, ...marker });
  pen.restore();
}

// `areaOf` gives the panel of two axes, on the new `ranges` where there are any.
export function paintCurves(canvas, traces, layout, ranges, areaOf) {
  const [width, height] = [layout.width, layout.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { left: 0, top: 0, width: `${layout.width}px`, height: `${layout.height}px` });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, layout.width, layout.height);
  const panelOf = (trace) => `${axisOf(trace, "x")} ${axisOf(trace, "y")}`;
  for (const name of new Set(traces.map(panelOf))) {
    const ids = name.split(" ");
    const area = areaOf(ids);
    for (const id of ids) {
      if (ranges[id]) paintTicks(pen, area, id, ranges[id], layout);
      for (const rule of rulesOn(layout, id)) stroke(pen, crossing(area, id[0], rule[`${id[0]}0`]), rule.line);
    }
    for (const trace of traces) if (panelOf(trace) === name) paintTrace(pen, area, trace);
  }
}
