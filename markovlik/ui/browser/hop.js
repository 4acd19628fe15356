// Plays back a simulated path, with its counts and estimates, day by day. See lessons/hop.py.

import { DIAGRAM, showChances, showToken } from "./diagram.js";
import { plots, visit } from "./drag.js";

const HOP = 650; // milliseconds for one move
const REST = 200; // between two moves
const LEAP = 1200; // for many days at once
const TAPE = 70; // days, which is more than the widest tape shows
const POINTS = 250; // in a chart
const STATES = ["sun", "rain"];
const CHARTS = [
  { name: "Estimate of α", truth: "true α" },
  { name: "Estimate of β", truth: "true β" },
  { name: "Share of sun", truth: "π" },
];
const calm = matchMedia("(prefers-reduced-motion: reduce)");

const CHART = `<figure><figcaption></figcaption>
  <div><svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
    <line x2="1"/><polyline/>
  </svg><small></small></div>
</figure>`;
const MARKUP = `<div class="hop-top">${DIAGRAM}
  <table>
    <caption></caption>
    <tr><th></th><th scope="col">to sun</th><th scope="col">to rain</th></tr>
    ${STATES.map((name) => `<tr><th scope="row">from ${name}</th><td></td><td></td></tr>`).join("")}
  </table>
  <div class="hop-tape" role="img"><div></div></div>
</div>
<div class="hop-buttons">
  <button></button><button>+1 day</button><button>+100</button><button>+1,000</button>
  <button>Restart</button><span class="hop-status" role="status"></span>
</div>
<div class="hop-charts">${CHART.repeat(CHARTS.length)}</div>`;

const count = (number) => number.toLocaleString("en");
const estimate = ([part, whole]) => (whole ? (part / whole).toFixed(2) : "none yet");

// For each day: the four counts of moves so far, and each chart's estimate as [part, whole].
function tally(record) {
  const { path: written, P, pi } = JSON.parse(record);
  const path = Array.from(written, Number);
  const moves = [0, 0, 0, 0];
  let sunny = 0;
  const days = path.map((state, day) => {
    if (day) moves[2 * path[day - 1] + state] += 1;
    sunny += state === 0;
    const [sunSun, sunRain, rainSun, rainRain] = moves;
    const fractions = [[sunRain, sunSun + sunRain], [rainSun, rainSun + rainRain], [sunny, day + 1]];
    return { counts: [...moves], fractions };
  });
  return { path, P, days, truths: [P[0][1], P[1][0], pi] };
}

// These outlast the figure, so that Back finds it as it was left. Days are counted from 0.
let day = 0;
let playing = !calm.matches;

class Player {
  constructor(parent, name) {
    this.name = name;
    this.root = Object.assign(document.createElement("div"), { className: "hop", innerHTML: MARKUP });
    parent.append(this.root);
    this.diagram = this.find(".hop-diagram");
    this.buttons = this.root.querySelectorAll("button");
    const skips = [1, 100, 1000].map((days) => () => this.skip(days));
    [() => this.toggle(), ...skips, () => this.restart()].forEach((press, i) => {
      this.buttons[i].onclick = press;
    });
    // Off the screen it waits, so that a reader misses nothing and a phone's battery is spared.
    this.observer = new IntersectionObserver((entries) => {
      this.seen = entries.at(-1).isIntersecting;
      this.wake();
    });
    this.observer.observe(this.root);
    this.listeners = new AbortController();
    calm.addEventListener("change", () => calm.matches && playing && this.toggle(), this.listeners);
    plots.set(name, this);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  get last() {
    return this.record.path.length - 1;
  }

  update({ record }) {
    // A rerun for an earlier move is older than the frames.
    if (visit.drag?.drawn.has(this)) visit.drag.overtaken = true;
    else this.preview(record);
  }

  // New chances replay the same dice up to the same day. drag.js calls this with each frame.
  preview(record) {
    this.record = tally(record);
    showChances(this.diagram, this.record.P);
    this.show();
    this.wake();
  }

  slide() {}

  toggle() {
    if (day === this.last) day = 0;
    playing = !playing;
    this.finish();
  }

  restart() {
    [day, this.trip] = [0, null];
    this.finish();
  }

  // One day is a step to look at, so it also pauses.
  skip(days) {
    const from = this.trip?.asked ? this.trip.to : day;
    if (days === 1) playing = false;
    if (from === this.last) return;
    day = from;
    this.trip = { from, to: Math.min(from + days, this.last), start: performance.now(), asked: true };
    if (calm.matches) return this.finish();
    this.show();
    this.wake();
  }

  // End what a button began, and tell a screen reader where that leaves things.
  finish() {
    if (this.trip?.asked) day = this.trip.to;
    this.trip = null;
    this.show();
    const { fractions } = this.record.days[day];
    const estimates = CHARTS.map(({ name }, i) => `${name}: ${estimate(fractions[i])}.`);
    const today = `Day ${count(day + 1)}: ${STATES[this.record.path[day]]}.`;
    this.find(".hop-status").textContent = [today, ...estimates].join(" ");
    this.wake();
  }

  wake() {
    if (this.record && this.seen && (playing || this.trip)) {
      this.request ??= requestAnimationFrame((now) => this.tick(now));
    }
  }

  tick(now) {
    this.request = null;
    if (playing) this.trip ??= { from: day, to: day + 1, start: now + REST };
    if (!this.trip) return;
    const { from, to, start, asked } = this.trip;
    const done = Math.max(now - start, 0) / (to - from > 1 ? LEAP : HOP);
    if (done >= 1 && asked) {
      this.finish();
    } else if (done >= 1) {
      [day, this.trip] = [to, null];
      this.show();
    } else if (to - from > 1) {
      day = Math.round(from + done * (to - from));
      this.show();
    } else if (!calm.matches) {
      showToken(this.diagram, this.move(to), done);
    }
    this.wake();
  }

  // The number of the move that ends on a day. The first day counts as one that stays.
  move(end) {
    const { path } = this.record;
    return 2 * path[Math.max(end - 1, 0)] + path[end];
  }

  show() {
    const { path, days } = this.record;
    if (day === this.last) playing = false;
    // In a leap the token, the tape and the marked cell would flicker, so they wait for its end.
    const leaping = this.trip && this.trip.to - this.trip.from > 1;
    this.root.querySelectorAll("td").forEach((cell, i) => {
      cell.textContent = count(days[day].counts[i]);
      cell.classList.toggle("hop-taken", !leaping && day > 0 && i === this.move(day));
    });
    this.root.querySelectorAll("figure").forEach((figure, i) => this.chart(figure, i));
    this.find("caption").textContent = `Moves counted by day ${count(day + 1)}`;
    this.buttons[0].textContent = playing ? "Pause" : day === this.last ? "Replay" : "Play";
    for (const i of [1, 2, 3]) this.buttons[i].ariaDisabled = day === this.last;
    this.root.dataset.draws = Number(this.root.dataset.draws ?? 0) + 1;

    const today = leaping ? this.trip.from : day;
    const recent = path.slice(Math.max(today + 1 - TAPE, 0), today + 1).map((state) => STATES[state]);
    this.find(".hop-tape div").innerHTML = recent.map((name) => `<i class="hop-${name}"></i>`).join("");
    this.find(".hop-tape").ariaLabel = `The latest days: ${recent.slice(-10).join(", ")}.`;
    showToken(this.diagram, this.move(today), 1);
  }

  // An estimate from the first day until today, between 0 and 1, and dotted what it tends to.
  chart(figure, i) {
    const fraction = (at) => this.record.days[at].fractions[i];
    const [span, stride] = [Math.max(day, 20), Math.ceil((day + 1) / POINTS)];
    const points = [];
    for (let at = day; at >= 0; at -= stride) {
      const [part, whole] = fraction(at);
      if (whole) points.push([at / span, 1 - part / whole]);
    }
    figure.querySelector("polyline").setAttribute("points", points.join(" "));
    const sum = points.length ? `${fraction(day).join("/")} = ` : "";
    const caption = `${CHARTS[i].name}<span>${sum}<b>${estimate(fraction(day))}</b></span>`;
    figure.querySelector("figcaption").innerHTML = caption;

    const [truth, label] = [this.record.truths[i], figure.querySelector("small")];
    for (const end of ["y1", "y2"]) figure.querySelector("line").setAttribute(end, 1 - truth);
    label.textContent = `${CHARTS[i].truth} = ${truth.toFixed(2)}`;
    label.style.top = `${100 - 100 * truth}%`;
    label.style.translate = truth > 0.5 ? "0 20%" : "0 -120%";
  }

  remove() {
    if (plots.get(this.name) === this) plots.delete(this.name);
    cancelAnimationFrame(this.request);
    this.observer.disconnect();
    this.listeners.abort();
    this.root.remove();
  }
}

export function hop({ parentElement: parent, data }) {
  (parent.player ??= new Player(parent, data.name)).update(data);
  return () => {
    parent.player?.remove();
    delete parent.player;
  };
}
