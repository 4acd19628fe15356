"""A path, bytes or an open file as a named stream of bytes, unpacked and within the size limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd

from markovlik.common import Progress, silent
from markovlik.errors import DataError, LimitError
from markovlik.io.questions import ChoiceError
from markovlik.limits import ANY_RATIO_BYTES, MAX_MOLECULE_BYTES, MAX_RATIO, MAX_TEXT_BYTES, MB

Source: TypeAlias = str | os.PathLike[str] | bytes | IO[Any] | tuple[str, bytes] | pd.DataFrame
"""A path, a file's content, an open file, (name, content) or a DataFrame."""
PACKINGS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
ENCODINGS = {
    "utf-8": "",
    "utf-16-le": "",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "mac-roman": "old Macintosh",
    "shift-jis": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
}
"""Those offered. Any that Python knows may be given."""


class Stream(io.RawIOBase):
    """Bytes that report progress as they are read, and stop at the size limit."""

    def __init__(self, name: str, file: IO[bytes], progress: Progress) -> None:
        self.name, self.file, self.progress = name, file, progress
        self.size = file.seek(0, os.SEEK_END)
        file.seek(0)
        start = file.read(10)
        packed = [unpack for magic, unpack in PACKINGS.items() if re.match(magic, start)]
        file.seek(0)
        self.content: Any = packed[0](file) if packed else file
        self.limit = unpacked_limit(self.size) if packed else MAX_MOLECULE_BYTES
        self.check(self.size)

    def check(self, size: int) -> None:
        if size > self.limit:
            raise LimitError(
                f"{self.name} holds more than {self.limit // MB:,} MB. The limits, after "
                f"unpacking, are {MAX_MOLECULE_BYTES // MB:,} MB for FASTA, FASTQ and GenBank, "
                f"{MAX_TEXT_BYTES // MB} MB for tables and text, and past "
                f"{ANY_RATIO_BYTES // MB} MB, {MAX_RATIO} times the packed size. Read a part of it."
            )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self.content.readinto(buffer)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise DataError(
                f"{self.name} is damaged or cut short ({error}). Copy or download it again."
            ) from error
        self.check(self.content.tell())
        self.progress(self.file.tell() / max(self.size, 1))
        return count


def unpacked_limit(size: int) -> int:
    return min(MAX_MOLECULE_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * size))


@dataclass(frozen=True)
class File:
    """An open source. `head` is its first bytes, which `reader` has not yet consumed."""

    name: str
    head: bytes
    reader: IO[bytes]
    stream: Stream

    def content(self) -> bytes:
        """All the bytes of a table or a text."""
        self.stream.limit = min(self.stream.limit, MAX_TEXT_BYTES)
        self.stream.check(self.stream.size)
        return b"".join(iter(lambda: self.reader.read(MB), b""))


@contextmanager
def opened(source: Source, progress: Progress = silent) -> Iterator[File]:
    """Open a source from its beginning. A file that the caller opened is left open."""
    name = "input"
    with ExitStack() as stack:
        file: Any = source
        if isinstance(source, tuple) and len(source) == 2:
            name, file = source
        elif isinstance(source, str | os.PathLike):
            name = Path(source).name or str(source)
            file = stack.enter_context(_open(source))
        elif isinstance(getattr(source, "name", None), str):
            name = Path(file.name).name
        if hasattr(file, "read") and (isinstance(file, io.TextIOBase) or not file.seekable()):
            file = file.read()
            file = file.encode() if isinstance(file, str) else file
        if isinstance(file, bytes | bytearray | memoryview):
            file = io.BytesIO(file)
        if not hasattr(file, "readinto"):
            raise DataError(
                f"Give mk.read a path, bytes, an open file or a DataFrame, not the type "
                f"{type(source).__name__}. Lists and arrays of states go straight to mk.fit."
            )
        stream = Stream(name, file, progress)
        reader = io.BufferedReader(stream, 1 << 16)
        yield File(name, reader.peek(), reader, stream)


def _open(path: str | os.PathLike[str]) -> IO[bytes]:
    try:
        file = Path(path).expanduser().open("rb")
    except (OSError, ValueError, RuntimeError) as error:
        why = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot open '{str(path)[:200]}': {why}. Check the path.") from error
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read(MAX_MOLECULE_BYTES + 1))


def decode(name: str, content: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """A file's text, and a note if its encoding was assumed.

    Every line end becomes a line feed, and a Markdown code fence is removed.
    """
    from bs4.dammit import UnicodeDammit

    notes = []
    if encoding is None:
        found = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        text, used = found.unicode_markup or "", found.original_encoding or "utf"
        sure = used.startswith(("utf", "cp1252")) and not found.contains_replacement_characters
        if used == "cp1252":
            notes.append("The file is not UTF-8, and was read as Windows-1252 (option encoding).")
    else:
        try:
            text, sure = content.decode(encoding), True
        except (LookupError, UnicodeError, TypeError) as error:
            question = f"{name} cannot be read as {encoding!r}: {error}."
            raise ChoiceError(question, "encoding", ENCODINGS) from error
    start = text[:4096]
    if len(re.findall(r"[\0-\x08\x0e-\x19\ue000-\uf8ff]", start)) > len(start) / 25:  # controls
        raise DataError(
            f"{name} is not a text file. Give CSV, plain text, FASTA or the like, or a file of "
            "Excel, Stata, SPSS, R, Parquet or NumPy. If it is text, set encoding."
        )
    if text and not sure:
        raise ChoiceError(
            f"{name} is not a text file in UTF-8 or Windows-1252.", "encoding", ENCODINGS
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text or "\x1b" in text or "\ufeff" in text:
        text = re.sub(r"[\0\ufeff]|\x1b\[[\d;]*m", "", text)
    if start.lstrip().startswith("```"):
        text = re.sub(r"(?m)^```.*", "", text)
    if not text or text.isspace():
        raise DataError(f"{name} is empty. Check that the export finished, and load it again.")
    return text, notes
