"""Which data a page shows. A file, its reading and its settings live and die together.

The URL names the data that its settings belong to: `data=onegin`, or `data=own` with a mark of the
file as `upload`. When the data change, their settings go with them. An `Upload` keeps its own for
each page, and a link for a file that is not here waits for it.
"""

import gc
import threading
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import streamlit as st

from markovlik.limits import MAX_FILES, MAX_UPLOAD
from markovlik.ui import kit, visits

NamedBytes = tuple[str, bytes]
Settings = dict[str, str]

OWN = "own"
PASTED = "pasted.txt"
READING = "read."
"""Goes before an option of the reader in the URL."""
LASTING = {"view", "mode", "level", "interval", "method", "order", "pl_order", "seed"}
"""Settings that mean the same for any data, and so outlive them. So does a typed model's text."""
SWEEPER = "markovlik sweeper"
_SHORT_PASTE = 2000
"""Bytes of pasted text that the Python lines still spell out."""


@dataclass(eq=False)
class Upload:
    """A visitor's files, with all that belongs to them.

    Attributes
    ----------
    options : how to read them, as the text of each option that the visitor has set.
    readings : by reading function, what it last made of them.
    settings : by page, the settings that it last had for these files.
    read : whether some page has been able to read them.
    accepted : whether the visitor has accepted their reading, or has moved on from it.
    first_seen : the page and its settings when the reading was first shown.
    """

    files: list[NamedBytes]
    options: Settings = field(default_factory=dict)
    readings: dict[Any, Any] = field(default_factory=dict)
    settings: dict[str, Settings] = field(default_factory=dict)
    read: bool = False
    accepted: bool = False
    first_seen: tuple[str, Settings] | None = None

    @cached_property
    def mark(self) -> str:
        """Six digits of a checksum: enough to tell files apart, too few to tell what they hold."""
        return f"{sum(zlib.crc32(content) for _, content in self.files) % 16**6:06x}"

    @property
    def pasted(self) -> bool:
        return [name for name, _ in self.files] == [PASTED]

    @property
    def label(self) -> str:
        return "Your pasted text" if self.pasted else ", ".join(x for x, _ in self.files)[:80]


@dataclass
class Desk:
    """One visitor's data.

    Attributes
    ----------
    uploads : by mark, the oldest first.
    arriving : the one that has just come, and has yet to be tried.
    chosen : the upload or the example's key, which follows the visitor from page to page.
    awaited : by page, the settings of a link for a file that is not here.
    serial : rises when files come or go, so that boxes keyed with it are emptied.
    refusal : why the last files or text were not loaded.
    new : files for a model of the chosen data to score.
    """

    uploads: dict[str, Upload] = field(default_factory=dict)
    arriving: Upload | None = None
    chosen: Upload | str = ""
    awaited: dict[str, Settings] = field(default_factory=dict)
    serial: int = 0
    refusal: str = ""
    new: list[NamedBytes] = field(default_factory=list)

    @property
    def latest(self) -> Upload | None:
        """The last upload that could be read, or else the last."""
        uploads = list(self.uploads.values())
        return next(reversed([x for x in uploads if x.read] or uploads), None)


def desk() -> Desk:
    found: Desk = st.session_state.setdefault("_desk", Desk())
    return found


def receive(files: list[NamedBytes]) -> None:
    """Take new files on trial. Those that are held already stay, with all their settings."""
    mine, upload = desk(), Upload(files)
    if known := mine.uploads.get(upload.mark):
        known.files = files
        return show(known)
    if mine.awaited.get(_page(), {}).get("upload", upload.mark) == upload.mark:
        _adopt(upload)
    mine.uploads[upload.mark] = mine.arriving = upload
    _make_room(upload, [x for x in mine.uploads.values() if not x.read])


def accept(upload: Upload) -> None:
    """These files have been read, so earlier ones may have to make room for them."""
    mine = desk()
    if not upload.read:
        if any(x.read for x in mine.uploads.values()) or not unapplied(upload):
            mine.awaited = {}
        upload.read = True
        _make_room(upload, sorted(mine.uploads.values(), key=lambda x: x.read))
        _free()


def _make_room(newest: Upload, spare: list[Upload]) -> None:
    """Drop these uploads in turn, until the rest are within the limits."""
    uploads = desk().uploads
    for old in (x for x in spare if x is not newest):
        sizes = [len(content) for x in uploads.values() for _, content in x.files]
        if len(sizes) > MAX_FILES or sum(sizes) > MAX_UPLOAD:
            _empty(uploads.pop(old.mark))


def is_new(upload: Upload) -> bool:
    """Whether the visitor has neither accepted the reading, nor changed a setting or the page."""
    here = _page(), {key: x for key, x in kit.url().items() if not _names_data(key)}
    upload.first_seen = upload.first_seen or here
    upload.accepted = upload.accepted or here != upload.first_seen
    return not upload.accepted


def unapplied(upload: Upload) -> bool:
    """Whether this page awaited a file with settings, and got another."""
    link = desk().awaited.get(_page(), {})
    return link.get("upload", upload.mark) != upload.mark and bool(
        _reading(link) | _particular(link)
    )


def apply_link(upload: Upload) -> None:
    """Use those settings all the same, as for a later version of the file."""
    _adopt(upload)
    _turn(upload.settings[_page()] | naming(upload))
    desk().awaited = {}


def forget() -> None:
    """Drop the files, and all that was typed or computed for them."""
    _turn({})
    visits.current().left.clear()
    for upload in desk().uploads.values():
        _empty(upload)
    st.session_state["_desk"] = Desk(serial=desk().serial + 1)
    _free()


def show(source: Upload | str, given: Settings | None = None) -> None:
    """Turn the page to an upload or an example, with the `given` settings or else its own."""
    mine = desk()
    mine.chosen, mine.refusal, mine.new = source, "", []
    for other in mine.uploads.values():
        if isinstance(source, Upload) and other is not source:
            other.readings.clear()  # which take many times the memory of the files
    _file(_page(), kit.url())
    if isinstance(source, Upload):
        _turn((given or source.settings.get(_page(), {})) | naming(source))
    else:
        mine.awaited.clear()
        _turn(naming(source))


def naming(source: Upload | str) -> Settings:
    """The settings that name these data in a URL."""
    if isinstance(source, str):
        return {"data": source}
    reading = {READING + name: text for name, text in source.options.items()}
    return {"data": OWN, "upload": source.mark, **reading}


def current(examples: list[str], default: str) -> Upload | str | None:
    """The page's data, which its URL is made to name. None if they are a file that is not here."""
    mine, url = desk(), kit.url()
    while visits.current().left:
        _file(*visits.current().left.popitem())
        mine.refusal = ""
    named, uploads = url.get("data"), mine.uploads
    latest = mine.chosen if isinstance(mine.chosen, Upload) else mine.latest
    if named in examples:
        mine.chosen = named
    elif named == OWN and url.get("upload") in uploads:
        mine.chosen = uploads[url["upload"]]
        _rename(mine.chosen)
    elif named == OWN and latest is None:
        mine.awaited = {_page(): url}
        return None
    elif latest is not None and (named == OWN or mine.chosen not in examples):
        # Settings that were written for other data, as after Back, are not applied to these.
        show(latest, _particular(url) if named == OWN and "upload" not in url else None)
    elif mine.chosen in examples and (uploads or mine.chosen != default):
        _rename(mine.chosen)
    else:
        if named is not None:
            kit.go({"data": None})
        return default
    return mine.chosen


def python(files: list[NamedBytes]) -> str:
    """The first argument of a reading function."""
    names = [name for name, _ in files]
    if names == [PASTED] and len(content := files[0][1]) <= _SHORT_PASTE:
        return repr(content)
    return repr(names[0] if len(names) == 1 else names)


def _page() -> str:
    return str(visits.current().page)


def _names_data(key: str) -> bool:
    return key in ("data", "upload") or key.startswith(READING)


def _lasts(key: str) -> bool:
    return key in LASTING or key.startswith("own.")


def _particular(url: Settings) -> Settings:
    """The settings that mean something only for the data that the URL names."""
    return {key: text for key, text in url.items() if not _lasts(key) and not _names_data(key)}


def _reading(url: Settings) -> Settings:
    return {key.removeprefix(READING): x for key, x in url.items() if key.startswith(READING)}


def _adopt(upload: Upload) -> None:
    """Give an upload the reading and the settings of the link that awaited a file."""
    link = desk().awaited.get(_page(), {})
    upload.options.update(_reading(link))
    upload.settings[_page()] = _particular(link)


def _file(page: str, url: Settings) -> None:
    """Keep a page's settings with the upload that they name."""
    if upload := desk().uploads.get(url.get("upload", "")):
        upload.settings[page] = _particular(url)


def _turn(settings: Settings) -> None:
    kit.go({key: None for key in kit.url() if not _lasts(key)} | settings)


def _rename(source: Upload | str) -> None:
    old = {key: text for key, text in kit.url().items() if _names_data(key)}
    if old != naming(source):
        kit.go(dict.fromkeys(old) | naming(source))


def _empty(upload: Upload) -> None:
    """Streamlit keeps the last run's callbacks, and through them an upload, until this one ends."""
    upload.files.clear()
    upload.readings.clear()
    upload.options.clear()


def _free() -> None:
    """Drop the results, and sweep them up once Streamlit has let go of the last run's parts.

    Results refer to one another, and would else hold the data until some later collection.
    """
    kit.forget()
    run = threading.current_thread()

    def sweep() -> None:
        run.join()
        gc.collect()

    threading.Thread(target=sweep, name=SWEEPER, daemon=True).start()
