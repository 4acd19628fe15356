// The geometry of a figure's panels: scales, values between grid points, and places for labels.

const LEAST_SPACING = 8; // of contours, in pixels: where they are closer, a label would cover several

// An array as plots/style.py packs it, as numbers: in rows if it has two dimensions.
export function unpack(values) {
  if (!values?.bdata) return values;
  const bytes = Uint8Array.from(atob(values.bdata), (letter) => letter.charCodeAt(0));
  const flat = new (values.dtype === "f4" ? Float32Array : Float64Array)(bytes.buffer);
  const [length, width] = values.shape.split(",").map(Number);
  return width ? Array.from({ length }, (_, i) => flat.subarray(i * width, (i + 1) * width)) : flat;
}

export const axisKey = (id) => `${id[0]}axis${id.slice(1)}`;
export const axisOf = (trace, along) => trace[`${along}axis`] ?? along;

// The lines that cross a panel at a value of this axis.
export const rulesOn = (layout, id) => (layout.shapes ?? []).filter((shape) => shape[`${id[0]}ref`] === id);

// To the measure in which an axis is evenly spaced, and back. Plotly gives its range in that one.
export const spacing = (axis) =>
  axis?.type === "log" ? { linear: Math.log10, back: (x) => 10 ** x } : { linear: (x) => x, back: (x) => x };

// Between an axis's values and pixels, which run from `from` to `to`.
function scale(axis, from, to) {
  const [{ linear, back }, [low, high]] = [spacing(axis), axis.range];
  const unit = (to - from) / (high - low);
  return {
    linear,
    pixel: (value) => from + (linear(value) - low) * unit,
    value: (pixel) => back(low + (pixel - from) / unit),
  };
}

// The panel of the axes "x2" and "y2", say, in a box of pixels. `ranges` overrule the layout's.
export function panel(layout, ids, { x, y, width, height }, ranges = {}) {
  const axis = (id) => {
    const own = ranges[id] ? { type: layout[axisKey(id)].type, range: ranges[id] } : layout[axisKey(id)];
    return own.matches ? axis(own.matches) : own;
  };
  const [across, up] = ids.map(axis);
  const box = { left: x, right: x + width, top: y, bottom: y + height };
  return { ...box, x: scale(across, x, x + width), y: scale(up, y + height, y) };
}

export const within = (box, x, y, margin = 0) =>
  Math.min(x - box.left, box.right - x, y - box.top, box.bottom - y) >= margin;

// Which step of a grid holds a value, and how far along that step it lies.
export function cell(ticks, value) {
  const next = ticks.findIndex((tick) => tick > value);
  const i = next < 0 ? ticks.length - 2 : Math.max(next - 1, 0);
  return [i, (value - ticks[i]) / (ticks[i + 1] - ticks[i])];
}

const between = (row, [i, share]) => (1 - share) * (row[i] ?? NaN) + share * (row[i + 1] ?? NaN);

// What a height stands for: a surface of variance ratios is drawn in rungs of `meta.ladder`.
function meaning({ meta }, height) {
  if (!meta?.ladder) return height;
  const rung = Math.min(Math.floor(height), meta.ladder.length - 2);
  return meta.ladder[rung] * (meta.ladder[rung + 1] / meta.ladder[rung]) ** (height - rung);
}

// A curve's value at x, or a surface's at (x, y), by linear interpolation; NaN where it is blank.
export function valueAt(trace, x, y) {
  const across = cell(trace.x, x);
  if (!trace.z) return between(trace.y, across);
  const [j, share] = cell(trace.y, y);
  const rows = [j, j + 1].map((row) => between(trace.z[row], across));
  return meaning(trace, between(rows, [0, share]));
}

// Where a point's readout goes: on the side that faces the middle of the panel.
export function readoutBox(area, x, y, text) {
  const lines = text.split("\n");
  const [wide, tall] = [24 + 8 * Math.max(...lines.map((l) => l.length)), 14 + 18 * lines.length];
  const [leftward, upward] = [2 * x > area.left + area.right, 2 * y > area.top + area.bottom];
  const [left, top] = [x - (leftward ? wide : 9), y - (upward ? tall : 9)];
  return { leftward, upward, left, top, right: left + wide + 9, bottom: top + tall + 9 };
}

// For each level, the places where its contour crosses the grid, those near its middle first.
export function crossings({ x, y, z, contours: { start, end, size } }, area) {
  const [across, up] = [Array.from(x, area.x.pixel), Array.from(y, area.y.pixel)];
  const lines = Array.from({ length: Math.round((end - start) / size) + 1 }, () => []);
  for (let j = 0; j + 1 < up.length; j++) {
    for (let i = 0; i + 1 < across.length; i++) {
      const [here, right, above] = [z[j][i], z[j][i + 1], z[j + 1][i]].map((v) => v ?? NaN);
      const [wide, tall] = [across[i + 1] - across[i], up[j + 1] - up[j]];
      const angle = Math.atan(-((right - here) / wide) / ((above - here) / tall));
      const apart = size / Math.hypot((right - here) / wide, (above - here) / tall);
      if (Number.isNaN(angle + (z[j + 1][i + 1] ?? NaN)) || apart < LEAST_SPACING) continue;
      for (const [there, dx, dy] of [[right, wide, 0], [above, 0, tall]]) {
        const first = Math.max(Math.ceil((Math.min(here, there) - start) / size), 0);
        for (let k = first; k < lines.length && start + k * size < Math.max(here, there); k++) {
          const share = (start + k * size - here) / (there - here);
          const spot = { band: k, x: across[i] + share * dx, y: up[j] + share * dy, angle };
          if (within(area, spot.x, spot.y, 13)) lines[k].push(spot);
        }
      }
    }
  }
  return lines.map((line) => {
    const off = new Map(line.map((spot, i) => [spot, Math.abs(i - line.length / 2)]));
    return line.sort((a, b) => off.get(a) - off.get(b));
  });
}

// A label for each contour, clear of the others and of the readout, in the colour under it.
export function labels(trace, lines, readout) {
  const { contours, colorscale } = trace;
  const spots = [];
  const free = ({ x, y }) =>
    !(readout && within(readout, x, y, -14)) && spots.every((s) => Math.hypot(s.x - x, s.y - y) > 30);
  for (const line of lines) spots.push(...line.filter(free).slice(0, 1));
  return spots.map(({ band, ...spot }) => {
    const [below, above] = [band, band + 1].map((i) => colorscale[i][1].match(/\d+/g));
    const colour = `rgb(${below.map((part, i) => (Number(part) + Number(above[i])) >> 1)})`;
    const text = String(Number(meaning(trace, contours.start + band * contours.size).toPrecision(7)));
    return { ...spot, colour, text };
  });
}
