"""A path, bytes or an open file as a named stream of bytes, unpacked and within the size limits."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd
from charset_normalizer import from_bytes

from markovlik.common import Progress, silent
from markovlik.errors import DataError, LimitError
from markovlik.limits import ANY_RATIO_BYTES, MAX_MOLECULE_BYTES, MAX_RATIO, MAX_TEXT_BYTES, MB

Source: TypeAlias = str | os.PathLike[str] | bytes | IO[Any] | tuple[str, bytes] | pd.DataFrame
"""A path, a file's content, an open file, (name, content) or a DataFrame."""


class Stream(io.RawIOBase):
    """Bytes that report progress as they are read, and stop at the size limit."""

    def __init__(self, name: str, file: IO[bytes], progress: Progress) -> None:
        self.name, self.file, self.progress = name, file, progress
        self.size = file.seek(0, os.SEEK_END)
        file.seek(0)
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self.content: Any = gzip.GzipFile(fileobj=file) if packed else file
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
        except (OSError, EOFError, zlib.error) as error:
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
        elif isinstance(source, pd.DataFrame):
            unnamed = source.index.names == [None] and source.index.dtype.kind in "iu"
            matrix = not isinstance(source.index, pd.RangeIndex) and source.index.equals(
                source.columns
            )
            name, file = "DataFrame", source.to_csv(index=matrix or not unnamed).encode()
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


def decode(name: str, content: bytes) -> str:
    """A file's text, with every line end as a line feed and without a Markdown code fence."""
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    text = str(match or "")
    start = text[:4096]
    if (
        match is None
        or len(re.findall(r"[\0-\x08\x0e-\x19\ue000-\uf8ff]", start)) > len(start) / 25
    ):
        raise DataError(
            f"{name} is not a text file. Give FASTA, FASTQ, GenBank, CSV, TSV or plain text in "
            "UTF-8, gzipped or not, or an Excel workbook."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text or "\x1b" in text or "\ufeff" in text:
        text = re.sub(r"[\0\ufeff]|\x1b\[[\d;]*m", "", text)
    if start.lstrip().startswith("```"):
        text = re.sub(r"(?m)^```.*", "", text)
    if not text or text.isspace():
        raise DataError(f"{name} is empty. Check that the export finished, and load it again.")
    return text
