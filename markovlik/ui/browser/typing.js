// Lets a visitor go on typing in a box that a run moves.
//
// Streamlit places containers by number. When a run draws more or less above one, its boxes are
// made anew, without the focus and without text that was not yet confirmed.

export const BOX = ":is(.stTextInput, .stTextArea, .stNumberInput) :is(input, textarea)";
export const keyOf = (element) =>
  [...element.classList].find((name) => name.startsWith("st-key-"));

let writing = null; // the box that has the focus, or had it when it was removed

function onFocus({ target }) {
  const name = target.matches(BOX) && keyOf(target.closest(".stElementContainer"));
  writing = name ? { box: target, name, unconfirmed: false } : null;
}

// Removing a box can also take its focus, but the box is then gone by the end of that script.
function onBlur({ target }) {
  queueMicrotask(() => {
    if (writing?.box === target && target.isConnected) writing = null;
  });
}

function onInput() {
  if (writing) writing.unconfirmed = true;
}

// Where Enter only begins a line, an input event follows.
function onKey({ key }) {
  if (writing?.box.isConnected && key === "Enter") writing.unconfirmed = false;
}

// A visitor who turns to something else while the box is away is not called back to it.
function onTurn() {
  if (!writing?.box.isConnected) writing = null;
}

function follow() {
  if (!writing || writing.box.isConnected) return;
  const { box: old, name, unconfirmed } = writing;
  const box = document.getElementsByClassName(name)[0]?.querySelector(BOX);
  if (!box) return;
  box.focus({ preventScroll: true });
  if (unconfirmed && box.value !== old.value) {
    box.select();
    document.execCommand("insertText", false, old.value); // Streamlit takes this as typing
  }
  if (old.selectionStart !== null) box.setSelectionRange(old.selectionStart, old.selectionEnd);
}

addEventListener("focusin", onFocus, { capture: true });
addEventListener("focusout", onBlur, { capture: true });
addEventListener("input", onInput, { capture: true });
addEventListener("keydown", onKey, { capture: true });
addEventListener("pointerdown", onTurn, { capture: true });
addEventListener("popstate", onTurn);
new MutationObserver(follow).observe(document.body, { childList: true, subtree: true });
