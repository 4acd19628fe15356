// The ranges and ticks that Plotly would give a sketch's axes. See sketch.js.

import { crossing, stroke } from "./curves.js";
import { axisKey, axisOf, rulesOn, spacing, unpack } from "./panels.js";

const MARGIN = 0.05 / 0.9; // of the data's span: what Plotly leaves above and below a line
const TICK_ROOM = { x: 80, y: 40 }; // in pixels, as Plotly has it

// For each axis, its given range or else the extent of what it shows. A log axis has logarithms.
export function extents(traces, layout) {
  const ids = new Set(traces.flatMap((trace) => [axisOf(trace, "x"), axisOf(trace, "y")]));
  const extent = (id) => {
    const [along, own] = [id[0], traces.filter((trace) => axisOf(trace, id[0]) === id)];
    const values = own.flatMap((trace) => [...trace[along], ...(trace.type === "bar" ? [0] : [])]);
    const all = [...values, ...rulesOn(layout, id).map((rule) => rule[`${along}0`])];
    const linear = all.filter(Number.isFinite).map(spacing(layout[axisKey(id)]).linear);
    const known = Float64Array.from(linear.filter(Number.isFinite)).sort();
    return [known[0], known.at(-1)];
  };
  return Object.fromEntries([...ids].map((id) => [id, layout[axisKey(id)]?.range ?? extent(id)]));
}

function hasPlainTicks({ type, dtick, tickvals, ticktext, tickformat }) {
  if (tickvals) return !ticktext;
  return type === "log" ? dtick === "D2" : !(type || dtick || tickformat);
}

// New ranges for every axis in a direction in which an extent has changed. It is null if one of
// them has ticks that cannot be painted or has no extent, or if a label is tied to its values.
export function rescaled(traces, layout, before) {
  const now = extents(traces, layout);
  const changed = Object.keys(now).filter((id) => String(now[id]) !== String(before[id]));
  const ranges = {};
  for (const id of Object.keys(now).filter((id) => changed.some(([along]) => along === id[0]))) {
    const axis = layout[axisKey(id)] ?? {};
    const labelled = layout.annotations?.some((note) => (note[`${id[0]}ref`] ?? id[0]) === id);
    const [low, high] = [axis.rangemode === "tozero" ? Math.min(now[id][0], 0) : now[id][0], now[id][1]];
    if (!hasPlainTicks(axis) || (axis.matches && !axis.range) || labelled || !(low < high)) return null;
    const margin = id[0] === "x" ? 0 : MARGIN * (high - low);
    const fromZero = axis.rangemode || traces.some(({ type }) => type === "bar");
    ranges[id] = axis.range ?? [Math.max(low - margin, fromZero && low >= 0 ? 0 : -Infinity), high + margin];
  }
  return ranges;
}

const counting = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

function ticks({ type, tickvals }, [low, high], count) {
  const { linear } = spacing({ type });
  const inside = (value) => low - 1e-9 <= linear(value) && linear(value) <= high + 1e-9;
  if (tickvals) return Array.from(unpack(tickvals)).filter(inside);
  if (type === "log") {
    const decades = counting(Math.floor(low), Math.floor(high));
    return decades.flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)).filter(inside);
  }
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [2, 5, 10].find((times) => times * power >= rough);
  return counting(Math.ceil(low / step - 1e-6), Math.floor(high / step + 1e-6)).map((i) => i * step);
}

export function paintTicks(pen, area, id, range, layout) {
  const [along, { font, ...template }] = [id[0], layout.template.layout];
  const axis = { ...template[`${along}axis`], ...layout[axisKey(id)] };
  const length = along === "x" ? area.right - area.left : area.bottom - area.top;
  Object.assign(pen, { font: `${axis.tickfont.size}px ${font.family}`, fillStyle: font.color });
  [pen.textAlign, pen.textBaseline] = along === "x" ? ["center", "top"] : ["right", "middle"];
  for (const value of ticks(axis, range, Math.min(Math.max(length / TICK_ROOM[along], 4), 9) + 1)) {
    const [[x, y], far] = crossing(area, along, value);
    const outward = (by) => (along === "x" ? [x, y + by] : [x - by, y]);
    if (axis.showgrid !== false) stroke(pen, [[x, y], far], { color: axis.gridcolor, width: 1 });
    stroke(pen, [[x, y], outward(axis.ticklen)], { color: axis.tickcolor, width: 1 });
    pen.fillText(String(Number(value.toPrecision(12))).replace("-", "−"), ...outward(axis.ticklen + 4));
  }
}
