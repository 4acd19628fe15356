// Returns a student to the scroll and the focus at which they left a lesson: after Back, a reload
// or the menu. The place is noted at the events that come before a page changes.

import { storage, store } from "./memory.js";
import { keyOf } from "./typing.js";

const CONTROLS = "a, button, input, summary";
const OWN_MOVES = ["wheel", "touchstart", "pointerdown", "keydown"];
const places = storage("sessionStorage");

let open = null; // the lesson on the screen
let focus = null; // the last control that was used in it
let returning = false; // whether the next lesson comes from Back or Forward
let holding = null; // stops the return to a place

const main = () => document.querySelector("[data-testid=stMain]");
const slot = (lesson) => `markovlik.place.${lesson}`;

// A control is known by the nearest container that has a key, and by its place in that.
function describe(target) {
  const control = target.closest?.(CONTROLS);
  const box = control?.closest("[class*=st-key-]");
  if (!box || !main().contains(box)) return null;
  return { key: keyOf(box), index: [...box.querySelectorAll(CONTROLS)].indexOf(control) };
}

const find = ({ key, index }) =>
  document.getElementsByClassName(key)[0]?.querySelectorAll(CONTROLS)[index];

function note(event) {
  if (!open) return;
  if (event.type === "click") focus = describe(event.target) ?? focus;
  if (!holding) places[slot(open)] = JSON.stringify({ top: main().scrollTop, focus });
  const named = new URLSearchParams(location.search).get("lesson");
  if (named === open) store("place", location.search.slice(1));
  if (event.type === "popstate") returning = named !== open;
}

function release() {
  holding?.();
  holding = null;
}

// Figures and explanations arrive one by one, so the place is held until the student moves.
function restore(place) {
  const content = main().querySelector("[data-testid=stMainBlockContainer]");
  const apply = () => {
    main().scrollTop = place.top;
    const control = place.focus && find(place.focus);
    if (control && !control.closest("[data-stale=true]")) control.focus({ preventScroll: true });
  };
  const [resized, changed] = [new ResizeObserver(apply), new MutationObserver(apply)];
  resized.observe(content);
  // A control that is out of date takes no focus, so the end of that is a change too.
  changed.observe(content, { childList: true, subtree: true, attributeFilter: ["data-stale"] });
  holding = () => (resized.disconnect(), changed.disconnect());
  focus = place.focus;
}

// Moving the focus by any means, as a screen reader does, is also a move.
addEventListener("focusin", ({ target }) => {
  const reached = open && describe(target);
  if (!reached || (holding && focus && target === find(focus))) return;
  release();
  focus = reached;
});
for (const type of OWN_MOVES) addEventListener(type, release, { capture: true, passive: true });
for (const type of ["click", "popstate", "pagehide", "visibilitychange"]) {
  addEventListener(type, note, { capture: true });
}

export function place({ data: lesson }) {
  if (lesson !== open) {
    const saved = places[slot(lesson)];
    release();
    focus = null;
    if (open && !returning) {
      // "Next" is at the foot of a lesson, and the keyboard should go on from the head of the next.
      // A student who has already reached another control stays there.
      const active = document.activeElement;
      if (!describe(active) || active.closest(".st-key-foot")) {
        const tabs = document.querySelector(".st-key-lesson");
        Object.assign(tabs, { tabIndex: -1 }).focus({ preventScroll: true });
      }
    } else if (saved) {
      restore(JSON.parse(saved));
    }
    [open, returning] = [lesson, false];
    store("place", `lesson=${lesson}`);
  }
  return () => {
    release();
    open = null;
  };
}
