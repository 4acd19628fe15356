// Lines, markers, bars and cells as Plotly draws them, but on a canvas. See sketch.js.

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
const BAR = 0.4; // half of a bar's width

// A line or markers of one look, on numbers, with no text or error bars. A fill is of the outline.
function isPlainCurve({ mode = "", x, y, line, marker, fill, opacity, error_x, error_y }) {
  const numbers = [x, y].every((values) => values?.every((v) => typeof v !== "string"));
  const lines = !mode.includes("lines") || ((line?.color || line?.width === 0) && (line.shape ?? "hv") === "hv");
  const colour = marker?.color ?? line?.color;
  const alike = typeof colour === "string" && typeof marker?.size === "number";
  const markers = !mode.includes("markers") || (alike && SYMBOLS.includes(marker.symbol ?? "circle"));
  const kind = /^(lines|markers|lines\+markers)$/.test(mode) && (fill ?? "toself") === "toself";
  return kind && numbers && lines && markers && !(opacity || error_x || error_y);
}

// Whether `paintTrace` can stand in for Plotly. Bars and cells say so themselves, by `meta.plain`.
export const isPlain = (trace) => (trace.type === "scatter" ? isPlainCurve(trace) : trace.meta?.plain);

function join(pen, points) {
  pen.beginPath();
  let joined = false;
  for (const [x, y] of points) {
    const known = Number.isFinite(x + y);
    if (known) pen[joined ? "lineTo" : "moveTo"](x, y);
    joined = known;
  }
}

export function stroke(pen, points, { color, width = 2, dash }) {
  Object.assign(pen, { strokeStyle: color, lineWidth: width });
  pen.setLineDash((DASHES[dash] ?? []).map((length) => length * Math.max(width, 3)));
  join(pen, points);
  if (width) pen.stroke();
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
export function crossing(area, along, value) {
  const at = area[along].pixel(value);
  return along === "x" ? [[at, area.bottom], [at, area.top]] : [[area.left, at], [area.right, at]];
}

function fillBox(pen, area, [x0, x1], [y0, y1], colour) {
  const [left, right] = [x0, x1].map((x) => Math.round(area.x.pixel(x)));
  const [top, bottom] = [y0, y1].map((y) => Math.round(area.y.pixel(y)));
  pen.fillStyle = colour;
  pen.fillRect(left, top, right - left, bottom - top);
}

function paintCurve(pen, area, { x, y, mode, line, marker, fill, fillcolor }) {
  const points = Array.from(x, (_, i) => [area.x.pixel(x[i] ?? NaN), area.y.pixel(y[i] ?? NaN)]);
  const steps = () => points.flatMap((point, i) => (i ? [[point[0], points[i - 1][1]], point] : [point]));
  if (mode.includes("lines")) stroke(pen, line.shape ? steps() : points, line);
  if (fill) Object.assign(pen, { fillStyle: fillcolor }).fill();
  if (mode.includes("markers")) for (const point of points) mark(pen, point, { color: line?.color, ...marker });
}

// One bar for each category, in one colour.
function paintBars(pen, area, { y, marker }) {
  y.forEach((height, i) => fillBox(pen, area, [i - BAR, i + BAR], [0, height], marker.color));
}

// Squares of side 1 in two colours.
function paintCells(pen, area, { x, y, z, zmax, colorscale }) {
  const side = (middle) => [middle - 0.5, middle + 0.5];
  for (const [j, row] of z.entries()) {
    for (const [i, value] of row.entries()) {
      const [, colour] = colorscale[value === zmax ? 1 : 0];
      if (Number.isFinite(value)) fillBox(pen, area, side(x[i]), side(y[j]), colour);
    }
  }
}

const PAINTERS = { scatter: paintCurve, bar: paintBars, heatmap: paintCells };

export function paintTrace(pen, area, trace) {
  const spill = trace.cliponaxis === false ? (trace.marker?.size ?? 0) : 0;
  const panel = new Path2D();
  const [left, top] = [area.left - spill, area.top - spill];
  panel.rect(left, top, area.right + spill - left, area.bottom + spill - top);
  pen.save();
  pen.clip(panel);
  PAINTERS[trace.type](pen, area, trace);
  pen.restore();
}
