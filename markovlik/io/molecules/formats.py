"""FASTA, FASTQ, GenBank and alignments as named records of capitals, a byte to a letter."""

import io
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, takewhile
from typing import IO

import numpy as np

from markovlik.common import Array
from markovlik.errors import DataError, LimitError, MarkovlikError
from markovlik.limits import MAX_RECORDS, MAX_TEXT_BYTES, MB
from markovlik.text import listed

END, INVALID = b">", b"!"
BLANKS, DIGITS = string.whitespace.encode(), string.digits.encode()
_KEPT = (string.ascii_letters + string.digits + "-.*?>").encode()
UPPER = bytes(byte if byte in _KEPT else INVALID[0] for byte in range(256)).upper()
GENES = {"gene", "CDS", "mRNA", "tRNA", "rRNA", "ncRNA", "tmRNA"}
CHUNK = 1 << 20
ALIGNMENTS = {
    "clustal": rb"CLUSTAL|MUSCLE \(",
    "nexus": rb"(?i)#NEXUS",
    "stockholm": rb"# STOCKHOLM",
    "phylip": rb"\d+[ \t]+\d+[ \t]*\n\s*\S.*?[A-Za-z?-]{10}",
}
"""How each begins."""


@dataclass(frozen=True, eq=False)
class Molecules:
    """Records end to end in `letters`, each closed by ">". `genes` marks annotated positions."""

    layout: str
    names: list[str]
    letters: bytes | bytearray
    genes: Array | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def ends(self) -> Array:
        return positions(np.frombuffer(self.letters, np.uint8), END[0])

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.ends, prepend=-1) - 1

    def record(self, i: int) -> Array:
        return np.frombuffer(self.letters, np.uint8)[self.ends[i] - self.lengths[i] : self.ends[i]]

    def select(self, chosen: Sequence[int]) -> "Molecules":
        spans = [slice(self.ends[i] - self.lengths[i], self.ends[i] + 1) for i in chosen]
        letters = b"".join(memoryview(self.letters)[span] for span in spans)
        genes = None if self.genes is None else np.concatenate([self.genes[x] for x in spans])
        return Molecules(self.layout, [self.names[i] for i in chosen], letters, genes, self.notes)


def positions(codes: Array, value: int) -> Array:
    """Where a value occurs, found in chunks so that no mask of the whole is made."""
    chunks = range(0, len(codes) + 1, CHUNK)
    return np.concatenate([at + np.flatnonzero(codes[at : at + CHUNK] == value) for at in chunks])


def sniff(head: bytes) -> str | None:
    """The format that these first bytes announce, if it is one of these.

    >>> sniff(b">r1\\nACGT\\n"), sniff(b"@q\\nAC\\n+\\nII\\n"), sniff(b">10\\n<5\\n>10\\n")
    ('fasta', 'fastq', None)
    """
    head = head.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    for kind, opening in ALIGNMENTS.items():
        if re.match(opening, head.lstrip()):
            return kind
    start = re.match(rb"(?:\s|[;#].*\n)*+(.*)\n?((?s:.*))", head)
    assert start
    first, rest = start[1], start[2][:4096]
    if re.search(rb"(?m)^LOCUS {2,}\S+.*\d+ (bp|aa)", head[:4096]) or first.startswith(b"LOCUS   "):
        return "genbank"
    if first.startswith(b"@") and re.match(rb"[A-Za-z.\-\n ]*(\n\+|\Z)", rest) and rest.strip():
        return "fastq"
    lines = [line for line in rest.split(b"\n") if line.strip() and line[:1] not in b">;"]
    classes = re.match(rb">=?\s?\d", first) and (
        first in rest.split(b"\n") or any(re.search(rb"[<,]|\d-\d", x) for x in lines)
    )
    return "fasta" if first.startswith(b">") and not classes else None


def parse(name: str, reader: IO[bytes], layout: str) -> Molecules:
    """Read a file of the given format, and check that it holds nothing but sequence."""
    if layout == "fasta":
        found = _fasta(name, reader)
    else:
        handle = io.TextIOWrapper(reader, "utf-8", errors="replace")  # only titles can hold others
        try:
            read = {"fastq": _fastq, "genbank": _genbank}.get(layout, partial(_alignment, layout))
            found = read(name, handle)
        except MarkovlikError:
            raise
        except Exception as error:  # Biopython's parsers fail in many ways on a damaged file
            raise DataError(
                f"{name} is not valid {layout.upper()}: {str(error)[:200].rstrip('.')}. Check that "
                "the file is whole."
            ) from error
        finally:
            handle.detach()
    if len(found.letters) == len(found.names):
        raise DataError(f"{name} holds no sequence. Check that it is a whole {layout} file.")
    if (at := found.letters.find(INVALID)) >= 0 or len(found.ends) != len(found.names):
        i = min(int(np.searchsorted(found.ends, at)), len(found.names) - 1)
        raise DataError(
            f"{name}, record {listed([found.names[i]])}: position "
            f"{max(at - found.ends[i] + found.lengths[i], 0) + 1:,} holds a character that is no "
            "letter or gap. Remove it, and check that the file is whole."
        )
    return found


def _fasta(name: str, reader: IO[bytes]) -> Molecules:
    """Chunks of whole lines go through `bytes.translate`, several times faster than a parser."""
    names: list[bytes] = []
    letters, held = bytearray(), b""
    while chunk := held + (fresh := reader.read(CHUNK)):
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r", b"\n")
        cut = chunk.rfind(b"\n") + 1
        unfinished = fresh and (b">" in chunk[cut:] or chunk[cut : cut + 1] in (b";", b"#"))
        chunk, held = (chunk[:cut], chunk[cut:]) if unfinished else (chunk, b"")
        if len(held) > CHUNK:
            raise DataError(f"{name} has a title of over 1 MB. Put the sequence on the next line.")
        if b";" in chunk or b"#" in chunk:
            chunk = re.sub(rb"\n[;#].*", b"", b"\n" + chunk)
        if END in chunk:
            parts = re.split(rb">[ \t]*(\S{0,200}).*", chunk)
            names += parts[1::2]
            _check_records(name, len(names))
            chunk = END.join(parts[::2])
        letters += chunk.translate(UPPER, BLANKS)
    if not letters.startswith(END):
        raise DataError(f"{name} is not FASTA: its first line must begin with '>' and a name.")
    del letters[0]
    letters += END
    return Molecules("fasta", b"\n".join(names).decode(errors="replace").split("\n"), letters)


def _check_records(name: str, count: int) -> None:
    if count > MAX_RECORDS:
        raise LimitError(f"{name} has over {MAX_RECORDS:,} records, the limit. Read a part of it.")


def from_text(layout: str, records: list[str]) -> Molecules:
    """Unnamed records of bases, as in a text file."""
    letters = ">".join([*records, ""]).encode().translate(UPPER, BLANKS + DIGITS)
    return Molecules(layout, [str(i + 1) for i in range(len(records))], letters)


def _fastq(name: str, handle: IO[str]) -> Molecules:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    names, letters = [], bytearray()
    for title, bases, _ in FastqGeneralIterator(handle):
        names.append(title.partition(" ")[0])
        _check_records(name, len(names))
        letters += bases.encode() + END
    return Molecules("fastq", names, letters.translate(UPPER))


def _alignment(layout: str, name: str, handle: IO[str]) -> Molecules:
    from Bio import AlignIO

    text = handle.read(MAX_TEXT_BYTES + 1).lstrip()
    if len(text) > MAX_TEXT_BYTES:
        raise LimitError(f"{name} is over {MAX_TEXT_BYTES // MB} MB. Save it as FASTA.")
    records = AlignIO.read(io.StringIO(text), _phylip(text) if layout == "phylip" else layout)
    letters = b"".join(bytes(record.seq) + END for record in records).translate(UPPER)
    return Molecules(layout, [record.id for record in records], letters)


def _phylip(text: str) -> str:
    """Which of PHYLIP's dialects this is. In the strict one, a name has exactly ten characters."""
    top, *lines = filter(str.strip, text[: 10 * MB].split("\n"))
    lines = lines[: int(top.split()[0])]
    relaxed = {len("".join(line.split()[1:])) for line in lines}
    strict = {len("".join(line[10:].split())) for line in lines}
    if len(relaxed) == 1 and 0 not in relaxed:
        return "phylip-relaxed"
    return "phylip" if len(strict) == 1 else "phylip-sequential"


def _genbank(name: str, handle: IO[str]) -> Molecules:
    from Bio import SeqIO

    names, letters, masks = [], bytearray(), [np.zeros(0, bool)]
    for entry in _entries(name, handle):
        record = SeqIO.read(io.StringIO(entry), "genbank")
        names.append(record.id)
        letters += bytes(record.seq).translate(UPPER) + END
        masks.append(np.zeros(len(record.seq) + 1, bool))
        for feature in record.features:
            if feature.type in GENES and feature.location is not None:
                for part in feature.location.parts:
                    masks[-1][:-1][int(part.start) : int(part.end)] |= not part.ref
    genes = np.concatenate(masks)
    return Molecules("genbank", names, letters, genes if genes.any() else None)


def _entries(name: str, handle: IO[str]) -> Iterator[str]:
    """The text of each record, which must end with // and have as many letters as it declares."""
    while lines := list(takewhile(lambda line: not line.startswith("//"), chain(handle, ["\0"]))):
        entry = "".join(lines)
        if not (locus := re.search(r"(?m)^LOCUS +(\S*)(?:.*?(\d+) (?:bp|aa))?", entry)):
            if "ORIGIN" in entry:
                raise DataError(
                    f"{name} is damaged: a record has no LOCUS line. Download it again."
                )
            return
        origin = re.search(r"(?m)^ORIGIN.*", entry)
        found = (
            len(entry[origin.end() :].encode().translate(None, BLANKS + DIGITS)) if origin else 0
        )
        if entry.endswith("\0") or (found and locus[2] and found != int(locus[2])):
            raise DataError(f"{name} is cut short or damaged, in {locus[1]}. Download it again.")
        if not found:
            raise DataError(
                f"{name}: the record {locus[1]} holds no bases, only annotation. Download it as "
                "'GenBank (full)' or as FASTA."
            )
        yield entry + "//\n"
