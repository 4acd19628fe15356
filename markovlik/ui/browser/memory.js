// Keeps a student's answers, and the lesson that was open, in this browser. See lessons/memory.py.

import { onNotice } from "./notices.js";

const PREFIX = "markovlik.lessons.";

// A browser that is set to block storage throws. Things are then kept until the next reload.
export function storage(kind) {
  try {
    return window[kind] ?? {};
  } catch {
    return {};
  }
}

const kept = storage("localStorage");

export function store(name, text) {
  if (text) kept[PREFIX + name] = text;
  else delete kept[PREFIX + name];
}

function stored() {
  return Object.entries(kept)
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, text]) => [key.slice(PREFIX.length), text]);
}

// The notice of a "Forget" comes again with each lesson. That of a forgotten answer can come again
// too, when Streamlit moves the old page about while it draws the new one.
const forgotten = new Set();

onNotice("forget", (sheets) => {
  if (forgotten.has(sheets.at(-1))) return;
  for (const sheet of sheets) forgotten.add(sheet);
  for (const [name] of stored()) if (name !== "place") store(name, "");
});
onNotice("answer", ({ key, text, sheet }) => {
  if (!forgotten.has(sheet)) store(key, text);
});

// The server is told once for each arrival at the page. With nothing to tell, it is spared a rerun
// unless it is waiting.
export function recall({ data, parentElement, setStateValue }) {
  if (parentElement.told === data.token) return;
  parentElement.told = data.token;
  const notes = stored();
  if (notes.length || data.waiting) {
    setStateValue("told", { token: data.token, notes: Object.fromEntries(notes) });
  }
}
