// Filled contours painted pixel by pixel, for the frames of a held slider.
//
// That is several times as quick as Plotly's tracing them as SVG, which the release still does.
// A pixel's height is counted in bands: 1 on the first contour, 2 on the next, and so on.

import { cell } from "./panels.js";

const LINE = { rgb: [29, 23, 51], opacity: 0.4 }; // as plots/efficiency.py draws them
const SHADES = 16;

// For each band, its colour under more and more of a contour's line, as whole pixels.
function palette(colorscale) {
  const bytes = colorscale.flatMap(([, colour]) => {
    const rgb = colour.match(/\d+/g).map(Number);
    const under = (ink) => [...rgb.map((part, i) => part + ink * (LINE.rgb[i] - part)), 255];
    return Array.from({ length: SHADES }, (_, i) => under((LINE.opacity * i) / SHADES)).flat();
  });
  return new Uint32Array(Uint8Array.from(bytes).buffer);
}

// The step of the grid at each of `count` pixels, and how far along it: NaN outside the grid.
function steps(ticks, scale, first, count) {
  const [index, share] = [new Int32Array(count), new Float32Array(count)];
  for (let i = 0; i < count; i++) {
    const [step, along] = cell(ticks, scale.value(first + i + 0.5));
    [index[i], share[i]] = [step, along >= 0 && along <= 1 ? along : NaN];
  }
  return { index, share };
}

// The heights row by row, by linear interpolation across and then up. NaN is blank.
function heights({ x, y, z, contours: { start, size } }, area, width, height) {
  const [across, up] = [steps(x, area.x, area.left, width), steps(y, area.y, area.top, height)];
  const rows = z.map((row) => {
    const known = Float32Array.from(row, (value) => ((value ?? NaN) - start) / size + 1);
    return across.share.map((share, i) => {
      const left = known[across.index[i]];
      return left + share * (known[across.index[i] + 1] - left);
    });
  });
  const all = new Float32Array(width * height);
  for (let j = 0; j < height; j++) {
    const [below, above, share] = [rows[up.index[j]], rows[up.index[j] + 1], up.share[j]];
    for (let i = 0; i < width; i++) all[j * width + i] = below[i] + share * (above[i] - below[i]);
  }
  return all;
}

// A contour darkens the pixels that lie within one of it. `all` has one more row and column.
function fill(pixels, all, colours, width) {
  const top = colours.length / SHADES - 1;
  for (let at = 0, from = 0; at < pixels.length; from++) {
    for (const end = at + width; at < end; at++, from++) {
      const here = all[from];
      if (Number.isNaN(here)) continue;
      const band = here < 0 ? 0 : here > top ? top : here | 0;
      const nearest = here < 1 ? 1 : here > top ? top : (here + 0.5) | 0;
      const gap = Math.abs(here - nearest);
      const slope = Math.abs(all[from + 1] - here) + Math.abs(all[from + width + 1] - here);
      const shade = gap < slope ? ((SHADES - 1) * (1 - gap / slope)) | 0 : 0;
      pixels[at] = colours[band * SHADES + shade];
    }
  }
}

export function paintSurface(canvas, trace, area) {
  const [width, height] = [area.right - area.left, area.bottom - area.top].map(Math.round);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { left: `${area.left}px`, top: `${area.top}px`, width: "", height: "" });
  const [image, all] = [new ImageData(width, height), heights(trace, area, width + 1, height + 1)];
  fill(new Uint32Array(image.data.buffer), all, palette(trace.colorscale), width);
  canvas.getContext("2d").putImageData(image, 0, 0);
}
