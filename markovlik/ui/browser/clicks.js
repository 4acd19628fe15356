// Holds back a click until what it takes away, or leads to, is made from what the boxes show.
//
// Streamlit sends a box's text when the box is left, and until the server has answered, links, code
// and figures are those of the old text. So such a click is stopped, and the server is asked a
// numbered question, which travels with the text. It answers once it has drawn what the click needs
// (`reach` in visits.py), and the click is then made again. Nothing depends on how long that takes.

import { BOX } from "./typing.js";

const FIGURE = ".live-tools button";
const LINK = ".stPageLink a[href*='?']"; // its settings can be out of date after any change
const CODE = ".stCode button";
const CLICKED = `a[href], .stButton button, ${FIGURE}, ${CODE}`;

let asked = 0; // the number of the last question
let typed = 0; // the first question that will carry all that has been typed
let answered = 0;
let waiting = []; // the clicks that are held back
let passing = false;

const pageOf = (link) => new URL(link.href).pathname.split("/").pop() || "start";

// The part of the page that must be drawn anew. A button or a menu needs only the settings.
function needs(target) {
  if (target.matches(LINK)) return `link to ${pageOf(target)}`;
  if (target.matches(FIGURE)) return `figure ${target.closest(".live").dataset.name}`;
  return target.matches(CODE) ? "the whole page" : "settings";
}

// The run may have put another element in the place of the one that was clicked.
function find({ target, words, part }) {
  const alike = (other) => other.textContent === words && needs(other) === part;
  return [target, ...document.querySelectorAll(CLICKED)].find((x) => x.isConnected && alike(x));
}

function hold(held) {
  waiting = held;
  document.body.classList.toggle("mk-waiting", waiting.length > 0);
}

function release(ready) {
  const going = waiting.filter(ready);
  hold(waiting.filter((click) => !ready(click)));
  passing = true;
  for (const click of going) find(click)?.click();
  passing = false;
}

export const clicks = {
  ask: null, // set by address.js
  // A figure is redrawn by a script of its own, so it reports for itself.
  answer(count) {
    answered = count;
    release((click) => click.count <= count && !click.part.startsWith("figure "));
  },
  drawn(name, count) {
    release((click) => click.count <= count && click.part === `figure ${name}`);
  },
};

function onClick(event) {
  const target = event.target.closest?.(CLICKED);
  if (!target || passing || !clicks.ask || target.download) return;
  if (answered >= typed && !target.matches(LINK)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (document.activeElement.matches(BOX)) document.activeElement.blur();
  const click = { target, words: target.textContent, part: needs(target), count: ++asked };
  hold([...waiting.filter((earlier) => earlier.target !== target), click]);
  clicks.ask({ count: click.count, needs: click.part });
}

// A visitor who turns to something else no longer waits to be led away.
function onTurn() {
  hold(waiting.filter(({ target, part }) => !target.href && part !== "the whole page"));
}

function onInput({ target }) {
  if (target.matches(BOX) && !target.closest(".stForm")) typed = asked + 1;
}

addEventListener("click", onClick, { capture: true });
addEventListener("input", onInput, { capture: true });
addEventListener("pointerdown", onTurn, { capture: true });
addEventListener("popstate", () => hold([]));
