// Keeps one Plotly plot mounted and redraws it in place. See live.py.

import { clicks } from "./clicks.js";
import { Drag, onRelease, onScreen, plots, visit } from "./drag.js";
import { axisKey, crossings, labels, panel, readoutBox, unpack, valueAt, within } from "./panels.js";
import { Sketch } from "./sketch.js";

const NARROW = 520; // below this width in pixels, panels are stacked
const POINTER = { width: 24, height: 24, path: "M5 2l15 11-7 1 4 7-3 1.5-4-7-5 5z" };
const isPoint = ({ name }) => name === "point";
const isMark = ({ name }) => name === "mark";

// Where a host does not pass our own route, Streamlit serves plotly.js beside us. See assets.py.
const SPARE = /\.browser\/plot\.js$/;

let loading;
function loadPlotly() {
  const src = SPARE.test(import.meta.url)
    ? import.meta.url.replace(SPARE, ".plotly/plotly.min.js")
    : new URL("plotly.js", import.meta.url);
  return (loading ??= new Promise((onload, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error(`${src} did not load`));
    };
    add(document.head, "script", { src, onload, onerror });
  }));
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function paint(data, layout, ink, paper) {
  const look = ((layout.template ??= {}).layout ??= {});
  look.font = { ...look.font, color: ink };
  look.hoverlabel = { bgcolor: paper, font: { color: ink } };
  for (const note of layout.annotations ?? []) if (note.bgcolor === "white") note.bgcolor = paper;
  for (const { textfont } of data) if (textfont?.color === "black") textfont.color = ink;
  look.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#85849a", activecolor: ink };
}

function stack(layout) {
  const { rows, columns } = layout.grid;
  layout.height = Math.min(layout.height / rows, 260) * rows * columns;
  layout.grid = { ...layout.grid, rows: rows * columns, columns: 1, ygap: 0.4 };
}

// A legend above the panels' titles needs room for each further row that it wraps into.
function wrapLegend(data, layout, width) {
  const names = data.filter((trace) => trace.name && trace.showlegend !== false);
  const widest = 25 + (layout.legend.itemwidth ?? 30) + 7 * Math.max(...names.map(({ name }) => name.length));
  const room = 24 * (Math.ceil(names.length / Math.max(Math.floor((width - 60) / widest), 1)) - 1);
  layout.margin = { ...layout.margin, t: (layout.margin?.t ?? 36) + Math.max(room, 0) };
  layout.height += Math.max(room, 0);
}

// A zoom is kept for as long as the axes mean the same thing.
function revision(layout) {
  const axes = Object.keys(layout).filter((key) => /^[xy]axis/.test(key));
  return JSON.stringify(axes.map((key) => [layout[key].title, layout[key].range]));
}

// Zoomed axes are written "x~0.1~0.4,y2~0~1". An axis of dates has text for its ends.
const axisId = (key) => key.replace("axis", "");

function readZoom(text) {
  const end = (part) => (/^\d{4}-\d\d/.test(part) ? part : parseFloat(part));
  const axes = text.split(",").map((part) => part.split("~"));
  const usable = ([id, ...ends]) =>
    /^[xy]\d*$/.test(id) && ends.length === 2 && !ends.map(end).some(Number.isNaN);
  return Object.fromEntries(axes.filter(usable).map(([id, ...ends]) => [id, ends.map(end)]));
}

function writeZoom(zoom) {
  // An end keeps the digits that place it to a ten-thousandth of its axis.
  const round = (end, [low, high]) => {
    if (typeof end !== "number") return end;
    const places = 4 - Math.floor(Math.log10(Math.abs(high - low)));
    return Number(end.toFixed(Math.min(Math.max(places, 0), 100)));
  };
  const written = ([id, ends]) => [id, ...ends.map((end) => round(end, ends))].join("~");
  return Object.entries(zoom).map(written).join(",");
}

const numbers = (trace) => ({ ...trace, x: unpack(trace.x), y: unpack(trace.y), z: unpack(trace.z) });

// Takes Plotly's own account of the levels off a surface that gets our labels.
function unlabel(trace) {
  trace.contours.showlabels = trace.showscale = false;
}

class Live {
  constructor(parent, name) {
    Object.assign(this, { name, resets: 0, zoom: "", points: [], rules: [], surfaces: [] });
    this.root = add(parent, "div", { className: "live" });
    this.root.dataset.name = name;
    this.plot = add(this.root, "div", { role: "img" });
    const sketches = add(this.root, "div", { className: "live-sketches", ariaHidden: true });
    this.sketch = new Sketch(sketches, this.plot, (ids) => this.area(ids));
    this.levels = add(this.root, "div", { className: "live-levels", ariaHidden: true });
    this.marks = add(this.root, "div", { ariaHidden: true });
    const buttons = add(this.root, "div", { className: "live-tools" });
    this.fold = add(buttons, "button", {
      textContent: "Numbers",
      title: "This figure's numbers, as a table and as CSV",
      onclick: () => this.component.setTriggerValue("fold", true),
    });
    for (const format of ["svg", "png"]) {
      const textContent = format.toUpperCase();
      const title = `Save this figure as ${textContent}`;
      add(buttons, "button", { textContent, title, onclick: () => this.save(format) });
    }
    this.root.addEventListener("pointerdown", (event) => this.press(event));
    this.observer = new ResizeObserver(() => this.draw());
    this.observer.observe(this.root);
    plots.set(name, this);
  }

  async update(component) {
    this.component = component;
    const { data } = component;
    this.plot.ariaLabel = data.alt;
    this.fold.ariaExpanded = data.opened;
    // A rerun that left before the last zoom arrived is older than that zoom.
    const axes = revision(JSON.parse(data.figure).layout);
    if (data.zoom === this.zoom || axes !== this.axes) this.unsent = false;
    if (!this.unsent) [this.zoom, this.axes] = [data.zoom, axes];
    // A rerun for an earlier move is older than the frames.
    if (visit.drag?.drawn.has(this)) return void (visit.drag.overtaken = true);
    [this.figure, this.held] = [data.figure, null];
    this.root.classList.remove("live-stale");
    if (!this.drawn) this.plot.style.minHeight = `${JSON.parse(data.figure).layout.height}px`;
    await loadPlotly();
    this.ready = true;
    this.draw();
    clicks.drawn(this.name, data.asked);
  }

  // Show a frame. A figure that is off the screen waits for the release.
  preview(figure) {
    if (visit.drag && (figure === this.figure || !onScreen(this))) return;
    this.figure = figure;
    if (!visit.drag) this.held = null;
    this.draw();
  }

  draw() {
    const width = this.root.clientWidth;
    if (!this.ready || !width) return;
    const style = getComputedStyle(this.root);
    const [ink, paper] = ["text", "background"].map((part) =>
      style.getPropertyValue(`--st-${part}-color`),
    );
    const { data, layout: { meta = {}, ...layout } } = JSON.parse(this.figure);
    const { picks } = this.component.data;
    if (width < NARROW) Object.assign(layout, meta.narrow); // see plots/labels.py
    paint(data, layout, ink, paper);
    if (width < NARROW && layout.grid?.columns > 1) stack(layout);
    if (layout.showlegend !== false && layout.legend?.yref === "container") wrapLegend(data, layout, width);
    Object.assign(layout, { width, uirevision: revision(layout) + this.resets });
    this.magnify(layout);
    if (picks || matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
    this.plot.classList.toggle("live-picks", picks);
    this.meta = meta;
    const traces = this.lift(data, layout);

    const [state, first] = [JSON.stringify([data, layout]), !this.drawn];
    const figure = [traces, layout, this.surfaces.length === data.length];
    const sketched = visit.drag && state !== this.drawn && this.sketch.paint(...figure);
    if (sketched) this.root.dataset.draws = Number(this.root.dataset.draws) + 1;
    else this.sketch.clear();
    if (!sketched && state !== this.drawn) {
      this.drawn = state;
      this.sketch.drawnInFull(...figure);
      Plotly.react(this.plot, data, layout, (this.config ??= this.configure(picks)));
      this.root.dataset.draws = Number(this.root.dataset.draws ?? 0) + 1;
    }
    if (first) {
      this.plot.on("plotly_relayout", (changes) => (this.zoomed(changes), this.overlay()));
      this.plot.on("plotly_doubleclick", () => this.plot.layout.dragmode === false || this.reset());
      this.plot.style.minHeight = "";
    }
    this.overlay();
  }

  // The zoom is a setting, so it is given to Plotly, which would else keep one of its own.
  magnify(layout) {
    const zoom = revision(layout) === this.axes ? readZoom(this.zoom) : {};
    for (const [id, range] of Object.entries(zoom)) {
      layout[axisKey(id)] = { ...layout[axisKey(id)], range, autorange: false };
    }
    const keys = [...Object.keys(layout), "xaxis", "yaxis"].filter((key) => /^[xy]axis/.test(key));
    const uirevision = layout.uirevision + this.zoom;
    for (const key of keys) layout[key] = { ...layout[key], uirevision };
  }

  zoomed(changes) {
    const moved = Object.keys(changes).map((key) => key.match(/^([xy]axis\d*)\.range/)?.[1]);
    const ranges = moved.filter(Boolean).map((key) => [axisId(key), this.plot.layout[key].range]);
    if (ranges.length) this.send(writeZoom({ ...readZoom(this.zoom), ...Object.fromEntries(ranges) }));
  }

  send(zoom) {
    if (zoom === this.zoom) return;
    [this.zoom, this.unsent] = [zoom, true];
    this.component.setTriggerValue("zoom", { ranges: zoom });
  }

  // Plotly would trace every contour again to move a shape, and it spends half of a redraw on
  // placing labels. So on screen the points, a slider's mark and the contours' labels are HTML.
  // Returns the traces with their arrays unpacked.
  lift(data, layout) {
    const readouts = (layout.annotations ?? []).filter(isPoint);
    const isSurface = (trace) => this.meta.levels && trace.contours;
    data.filter(isSurface).forEach(unlabel);
    const traces = data.map(numbers);
    this.points = (layout.shapes ?? []).filter(isPoint).map((dot, i) => ({
      ids: [dot.xref, dot.yref],
      at: [dot.xanchor, dot.yanchor],
      colour: dot.fillcolor,
      text: readouts[i]?.text.replace(/<.*?>/g, "") ?? "",
      trace: traces.find(({ xaxis, name }) => xaxis === dot.xref && name === dot.legendgroup),
    }));
    this.rules = (layout.shapes ?? []).filter(isMark);
    for (const kind of ["shapes", "annotations"]) {
      layout[kind] &&= layout[kind].filter((item) => !isPoint(item) && !isMark(item));
    }
    this.surfaces = traces.filter(isSurface);
    return traces;
  }

  // Plotly has no public way to ask where a panel is. This is the rectangle that takes its drags.
  area(ids) {
    const box = this.plot.querySelector(`.nsewdrag[data-subplot=${ids.join("")}]`);
    const sides = ["x", "y", "width", "height"].map((s) => [s, Number(box.getAttribute(s))]);
    return panel(this.plot.layout, ids, Object.fromEntries(sides), this.sketch.ranges);
  }

  overlay() {
    this.lines = this.surfaces.map((trace) => crossings(trace, this.area([trace.xaxis, trace.yaxis])));
    this.place();
  }

  // The points are where the server put them, unless the visitor holds them elsewhere.
  moved(point) {
    if (!this.held) return point;
    const at = point.at.map((value, i) => this.held[i] ?? value);
    if (String(at) === String(point.at) || !point.trace) return { ...point, at };
    const value = valueAt(point.trace, ...at);
    if (!point.trace.z) return { ...point, at: [at[0], value] };
    const text = Number.isFinite(value) ? `≈ ${Number(value.toPrecision(3))}` : "no value";
    return { ...point, at, text };
  }

  place() {
    if (!this.root.isConnected) return; // it has left the page while its point is held
    const readouts = {};
    this.marks.replaceChildren();
    for (const { xref, yref, x0 } of this.rules) {
      const area = this.area([xref, yref.replace(" domain", "")]);
      const [x, top, tall] = [area.x.pixel(x0), area.top, area.bottom - area.top];
      if (!within(area, x, top, -1)) continue;
      const { style } = add(this.marks, "div", { className: "live-rule" });
      Object.assign(style, { left: `${x}px`, top: `${top}px`, height: `${tall}px` });
    }
    for (const { ids, at, colour, text } of this.points.map((point) => this.moved(point))) {
      const area = this.area(ids);
      const [x, y] = [area.x.pixel(at[0]), area.y.pixel(at[1])];
      if (!within(area, x, y, -1)) continue;
      const dot = add(this.marks, "div", { className: "live-point" });
      dot.dataset.subplot = ids.join("");
      Object.assign(dot.style, { left: `${x}px`, top: `${y}px`, background: colour });
      if (!text) continue;
      const textContent = this.picking ? `${text}\nat ${at.join(", ")}` : text;
      const box = (readouts[ids[0]] = readoutBox(area, x, y, textContent));
      const { style } = add(dot, "span", { textContent });
      style[box.leftward ? "right" : "left"] = style[box.upward ? "bottom" : "top"] = "100%";
    }
    this.levels.replaceChildren();
    this.surfaces.forEach((trace, i) => {
      for (const { x, y, angle, colour, text } of labels(trace, this.lines[i], readouts[trace.xaxis])) {
        const look = { left: `${x}px`, top: `${y}px`, rotate: `${angle}rad`, background: colour };
        Object.assign(add(this.levels, "span", { textContent: text }).style, look);
      }
    });
  }

  // `layout.meta.keys` names the sliders of the axes, which move the point without the server.
  slide(key, value) {
    const axis = this.meta?.keys?.indexOf(key) ?? -1;
    if (axis < 0 || this.held?.[axis] === value) return;
    this.held = Object.assign([], { [axis]: value });
    this.place();
  }

  // Plotly's own reset goes back to the ranges of the first figure that it drew.
  reset() {
    this.resets += 1;
    this.send("");
    this.draw();
  }

  configure(picks) {
    const click = (plot) => Plotly.relayout(plot, { dragmode: false });
    const move = { name: "move", title: "Move the point", icon: POINTER, click };
    const home = { name: "home", title: "Reset axes", icon: Plotly.Icons.home };
    const tools = ["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", { ...home, click: () => this.reset() }];
    return {
      modeBarButtons: [picks ? [move, ...tools] : tools],
      displaylogo: false,
      showSendToCloud: false,
      showTips: false,
      doubleClick: false,
    };
  }

  // The figure as zoomed and labelled, in black on white whatever the theme, with its caption.
  save(format) {
    const { data, layout } = JSON.parse(this.figure);
    for (const [key, axis] of Object.entries(this.plot.layout)) {
      if (/^[xy]axis/.test(key) && axis.range && !axis.autorange) {
        layout[key] = { ...layout[key], range: axis.range, autorange: false };
      }
    }
    paint(data, layout, "#111111", "#ffffff");
    Object.assign(layout, { paper_bgcolor: "#ffffff", plot_bgcolor: "#ffffff" });
    // An image lacks the page's font, and a legend is cut to the width measured for its text.
    layout.template.layout.font.family = "Arial, Helvetica, sans-serif";
    for (const trace of data) trace.name &&= `${trace.name}\u2003`;
    const width = Math.max(this.root.clientWidth, 720);
    for (const trace of data.filter(({ contours }) => this.meta.levels && contours)) {
      unlabel(trace);
      layout.annotations.unshift(...this.written(numbers(trace), layout, width));
    }
    if (layout.meta?.caption) {
      const place = { yref: "container", y: 0, yanchor: "bottom", pad: { b: 10 } };
      layout.title = { text: layout.meta.caption, font: { size: 13 }, ...place };
      layout.margin = { ...layout.margin, b: 78 };
      layout.height += 30;
    }
    const size = { width, height: layout.height, scale: format === "png" ? 3 : 1 };
    Plotly.downloadImage({ data, layout }, { format, filename: this.name, ...size });
  }

  // A surface's labels as annotations, for a panel of about the size that the saved figure has.
  written(trace, layout, width) {
    const [ids, { rows, columns }] = [[trace.xaxis, trace.yaxis], layout.grid];
    const size = { width: (0.92 * (width - 72)) / columns, height: layout.height / rows - 84 };
    const area = panel(layout, ids, { x: 0, y: 0, ...size });
    const point = this.points.find(({ ids: [across] }) => across === trace.xaxis);
    const readout =
      point && readoutBox(area, area.x.pixel(point.at[0]), area.y.pixel(point.at[1]), point.text);
    return labels(trace, crossings(trace, area), readout).map(({ x, y, angle, colour, text }) => ({
      text,
      xref: ids[0],
      yref: ids[1],
      x: area.x.linear(area.x.value(x)),
      y: area.y.linear(area.y.value(y)),
      textangle: (angle * 180) / Math.PI,
      bgcolor: colour,
      borderpad: 0,
      font: trace.contours.labelfont,
    }));
  }

  // A click or a drag moves the point here at once, and sets the sliders on release.
  press(event) {
    const box = event.target.closest(".nsewdrag, .live-point");
    const { picks } = this.component.data;
    if (!box || event.button || !picks || this.plot.layout.dragmode !== false) return;
    const area = this.area(box.dataset.subplot.split(/(?=y)/));
    const corner = this.plot.getBoundingClientRect();
    const follow = ({ clientX, clientY }) => {
      const x = area.x.value(Math.min(Math.max(clientX - corner.left, area.left), area.right));
      const y = area.y.value(Math.min(Math.max(clientY - corner.top, area.top), area.bottom));
      this.held = this.snap([x, y]);
      this.place();
    };
    const { keys } = this.meta;
    const served = JSON.parse(this.component.data.figure).layout.shapes?.find(isPoint);
    const at = () => this.held ?? [served?.xanchor, served?.yanchor];
    const read = () => ({ point: Object.fromEntries(keys.map((key, i) => [key, [at()[i]]])) });
    this.held = null;
    const drag = keys && new Drag(this.root, read);
    this.picking = true;
    follow(event);
    onRelease((last) => {
      this.picking = false;
      if (last.type === "pointercancel") {
        this.held = null;
        this.place();
      } else {
        follow(last);
        this.component.setTriggerValue("pick", this.held);
      }
      drag?.end();
    }, follow);
  }

  // `layout.meta.steps` gives each axis the lowest value, the highest and the step of its slider.
  snap(point) {
    return point.map((value, i) => {
      if (!this.meta.steps) return value;
      const [low, high, step] = this.meta.steps[i];
      const stepped = Number((Math.round(value / step) * step).toPrecision(12));
      return Math.min(Math.max(stepped, low), high);
    });
  }

  remove() {
    if (plots.get(this.name) === this) plots.delete(this.name);
    this.observer.disconnect();
    if (this.drawn) Plotly.purge(this.plot);
    this.root.remove();
  }
}

export function plot(component) {
  const parent = component.parentElement;
  (parent.live ??= new Live(parent, component.data.name)).update(component);
  return () => {
    parent.live?.remove();
    delete parent.live;
  };
}
