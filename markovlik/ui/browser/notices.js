// Reads the server's notices before the browser shows what came with them. See notices.py.

const readers = new Map(); // by kind
const read = new WeakSet();

function look() {
  for (const [kind, reader] of readers) {
    for (const notice of [...document.getElementsByClassName(`mk-notice-${kind}`)]) {
      if (read.has(notice)) continue;
      read.add(notice);
      reader(JSON.parse(decodeURIComponent(notice.dataset.json)));
    }
  }
}

// Notices that come together are read in the order in which their kinds were named here.
export function onNotice(kind, reader) {
  readers.set(kind, reader);
  look();
}

new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
