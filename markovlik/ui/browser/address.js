// Keeps the URL in step with the server's settings, and tells it of Back and Forward. See visits.py.

import { clicks } from "./clicks.js";
import { visit } from "./drag.js";
import { storage } from "./memory.js";
import { onNotice } from "./notices.js";

let listener; // the component through which the server is told
let last = null; // the server's last message that was written
let arrival = 0; // a message from before the server heard of the last arrival is out of date
const ended = new Set(); // the tokens of visits that the server has lost

const pageAt = (path) => listener.data.find((page) => page && path.endsWith(`/${page}`)) ?? "";
const here = () => ({ page: pageAt(location.pathname), query: location.search.slice(1) });

function arrive() {
  listener.setStateValue("arrived", { count: ++arrival, ...here() });
}

// While the line is cut the server may lose the visit, and the page would then only look alive.
// Set at the cut, this goes with the first request after it. Set at the end, it asks for a run.
new MutationObserver(() => {
  listener?.setStateValue("resumed", { arrival: last?.arrival ?? 0, ...here() });
}).observe(document.querySelector("[data-testid=stApp]"), {
  attributeFilter: ["data-test-connection-state"],
});

// Streamlit tells the server of another page, but not that a rerun of this one comes from Back.
addEventListener("popstate", () => last && pageAt(location.pathname) === last.page && arrive());

// Streamlit stores the theme under the path that the tab was opened on, so give it to every page.
addEventListener("pagehide", () => {
  if (!listener) return; // left while still loading, so the pages are not known yet
  const opened = new URL(performance.getEntriesByType("navigation")[0].name).pathname;
  const base = opened.slice(0, opened.length - pageAt(opened).length);
  const stored = storage("localStorage");
  const prefix = `stActiveTheme-${opened}-`;
  for (const key of Object.keys(stored).filter((name) => name.startsWith(prefix))) {
    for (const page of listener.data) {
      stored[`stActiveTheme-${base}${page}-${key.slice(prefix.length)}`] = stored[key];
    }
  }
});

export function listen(component) {
  listener = component;
  clicks.ask = (question) => component.setStateValue("asked", question);
  onNotice("address", write);
}

function write(data) {
  if (ended.has(data.token)) return;
  visit.token = data.token;
  if (last && last.token !== data.token) {
    ended.add(last.token);
    last = { ...data, messages: 0 };
  }
  const stale = data.messages <= last?.messages || data.arrival !== arrival;
  if (stale || data.page !== pageAt(location.pathname)) return;
  if (data.query !== location.search.slice(1)) {
    // A quick visitor can take a step before the first message is written.
    const step = last ? data.page === last.page && data.steps !== last.steps : data.steps > 0;
    const address = location.pathname + (data.query && `?${data.query}`);
    history[step ? "pushState" : "replaceState"](null, "", address);
  }
  if (last && data.tops !== last.tops) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
  last = data;
  clicks.answer(data.answered);
}
