// The first lesson's two states and four arrows, and the token that travels along them.

const RADIUS = 33;
const LEFT = [125, 92];
const RIGHT = [255, 92];

// By move, sun→sun first: the four points of its Bézier curve, and the place of its label.
const MOVES = [
  { route: [LEFT, [5, 182], [5, 2], LEFT], label: [46, 50], name: "1 − α" },
  { route: [LEFT, [145, 14], [235, 14], RIGHT], label: [190, 20], name: "α" },
  { route: [RIGHT, [235, 170], [145, 170], LEFT], label: [190, 174], name: "β" },
  { route: [RIGHT, [375, 2], [375, 182], RIGHT], label: [334, 50], name: "1 − β" },
];

function along(route, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  return [0, 1].map((axis) => route.reduce((sum, point, i) => sum + weights[i] * point[axis], 0));
}

const fromState = ([x, y]) => Math.min(...[LEFT, RIGHT].map(([a, b]) => Math.hypot(x - a, y - b)));

// The part of a route that lies clear of both states, with a head at its end.
function arrow({ route, label }) {
  const whole = Array.from({ length: 121 }, (_, i) => along(route, i / 120));
  const points = whole.filter((point) => fromState(point) > RADIUS + 8);
  const tip = points.at(-1);
  const shaft = points.slice(0, points.findLastIndex(([x, y]) => Math.hypot(x - tip[0], y - tip[1]) > 11));
  const neck = shaft.at(-1);
  const angle = (Math.atan2(tip[1] - neck[1], tip[0] - neck[0]) * 180) / Math.PI;
  return `<g class="hop-move">
    <polyline class="hop-arrow" points="${shaft.join(" ")}"/>
    <path class="hop-head" d="M-1 -7.5L14 0L-1 7.5z" transform="translate(${neck}) rotate(${angle})"/>
    <text x="${label[0]}" y="${label[1]}"/>
  </g>`;
}

const state = (centre, name, picture) => `<g transform="translate(${centre})">
  <circle r="${RADIUS}" fill="var(--${name})" opacity="0.2"/>
  <g transform="translate(0 -9)" fill="var(--${name})">${picture}</g>
  <text class="hop-name" y="22">${name}</text>
</g>`;

const RAYS = [0, 1, 2, 3, 4, 5, 6, 7].map(
  (i) => `<rect x="-1.2" y="-17" width="2.4" height="5.5" rx="1.2" transform="rotate(${45 * i})"/>`,
);
const SUN = `<circle r="9"/>${RAYS.join("")}`;
const DROP = `<path d="M0 -16C5 -8 11 -2 11 4A11 11 0 0 1 -11 4C-11 -2 -5 -8 0 -16z"/>`;

export const DIAGRAM = `<svg class="hop-diagram" viewBox="0 4 380 176" role="img">
  ${MOVES.map(arrow).join("")}${state(LEFT, "sun", SUN)}${state(RIGHT, "rain", DROP)}
  <circle class="hop-token"/>
</svg>`;

// An arrow is as thick as it is likely.
export function showChances(svg, P) {
  const labels = P.flat().map((chance, i) => `${MOVES[i].name} = ${chance.toFixed(2)}`);
  svg.querySelectorAll(".hop-move").forEach((move, i) => {
    move.querySelector(".hop-arrow").style.strokeWidth = 0.7 + 7 * P.flat()[i];
    move.querySelector("text").textContent = labels[i];
  });
  svg.ariaLabel = `Sun turns to rain with chance ${labels[1]}, and rain to sun with ${labels[2]}.`;
}

// The token is a ring round its state, and a ball on the way. `done` is the share of the move made.
export function showToken(svg, move, done) {
  const [x, y] = along(MOVES[move].route, (1 - Math.cos(Math.PI * done)) / 2);
  const away = Math.min(fromState([x, y]) / RADIUS, 1);
  const token = svg.querySelector(".hop-token");
  const shape = { cx: x, cy: y, r: RADIUS - away * (RADIUS - 7), "fill-opacity": away ** 2 };
  for (const [name, value] of Object.entries(shape)) token.setAttribute(name, value);
  svg.querySelectorAll(".hop-move").forEach((group, i) => {
    group.classList.toggle("hop-taken", i === move && done > 0 && done < 1);
  });
}
