"""Sample files with known readings, public data, molecules and text."""

import gzip
import io
import json
from itertools import groupby

import numpy as np
import pytest
from support import DATA, INPUTS, public, reference

from markovlik.errors import DataError, LimitError
from markovlik.io import ChoiceError, UnevenTimesError, as_data, read, source
from markovlik.io.molecules import formats as molecules

EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
del EXPECTED["_about"]
READABLE = [x for x, y in EXPECTED.items() if y["kind"] in ("sequence", "counts") and "pairs" in y]
ASKED = [
    "at_risk_rows_a.csv",
    "event_log_order_a.csv",
    "negative_code_a.txt",
    "negative_code_d.csv",
    "nested_sequences_a.csv",
    "nested_sequences_d.csv",
    "pattern_counts_unnamed_a.csv",
    "process_log_columns_a.csv",
    "question_omits_column_a.csv",
    "spells_a.csv",
    "start_state_end_event_a.csv",
    "start_stop_log_a.csv",
]
"""The first answer to each one's question must give the right reading. No other file is asked."""
RNG = np.random.default_rng(1)


def bases(n):
    return "".join(RNG.choice(list("ACGT"), n))


def fasta(**records):
    return "".join(f">{name} a title\n{letters}\n" for name, letters in records.items()).encode()


def runs(data):
    stretches = groupby(data.codes.tolist(), lambda code: code < len(data.states))
    return [[data.states[code] for code in run] for seen, run in stretches if seen]


def spelled(data):
    return ["".join(run) for run in runs(data)]


@pytest.mark.parametrize("name", READABLE)
def test_sample_files(name):
    expected, content = EXPECTED[name], (INPUTS / name).read_bytes()
    options = expected.get("options", {})
    if name in ASKED:
        with pytest.raises(ChoiceError) as asked:
            read(content, **options)
        assert all(
            word in str(asked.value) for word in expected.get("or_ask") or expected["or_note"]
        )
        options = {**options, **asked.value.answers[0].options}
    upload = io.BytesIO(content)
    upload.name = name
    for given in (INPUTS / name, str(INPUTS / name), content, upload, (name, content)):
        data = read(given, **options)
        if "runs" not in expected:
            assert sorted(data.states) == sorted(expected["states"])
            data = data.with_states(expected["states"])
        assert data.states == expected["states"]
        assert data.counts(2).tolist() == expected["pairs"]
        assert data.n_missing == expected.get("n_missing", data.n_missing)
        assert len(data.starts) == expected.get("subjects", len(data.starts))
        assert expected.get("columns", {}).items() <= data.detected.items()
        if "runs" in expected:
            assert sorted(spelled(data)) == sorted(x.replace(" ", "") for x in expected["runs"])
    assert not upload.closed


@pytest.mark.parametrize(
    "name",
    [x for x, y in EXPECTED.items() if "refuse" in y and y["kind"] != "panel" and ".csv" in x],
)
def test_sample_files_that_must_not_be_read_unasked(name):
    with pytest.raises(ChoiceError, match=EXPECTED[name]["must_name"][0]):
        read(INPUTS / name)


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("dna_aligned_gaps.fasta", "Removed 5 alignment gaps"),
        ("column_header_missing.csv", "'NA' as missing"),
        ("long_skipped_year.csv", "skipped"),
        ("title_rows.csv", "above line 4"),
        ("long_mixed_cells.xlsx", "not 'notes'"),
    ],
)
def test_policies_are_reported(name, says):
    assert says in " ".join(read(INPUTS / name).notes)


@pytest.mark.parametrize("name", [name for name, x in EXPECTED.items() if x["kind"] == "panel"])
def test_panels_are_sent_on(name):
    with pytest.raises(UnevenTimesError, match="read_panel"):
        read(INPUTS / name)


def test_public_tables():
    holson = reference("tables")["holson"]
    assert read(public("holson.csv")).counts(2).tolist() == holson["counts"]
    rain = read(public("rain.csv"))
    assert (rain.states, rain.n_pairs) == (["0", "1-5", "6+"], 1095)
    assert read(public("craigsendi.csv")).counts(2)[0].tolist() == [682, 33, 25]
    for name in ("cav.csv", "psor.csv"):
        with pytest.raises(UnevenTimesError):
            read(public(name))


def test_woodmouse_down_the_sites_gives_the_distance_that_ape_gives():
    assert read(public("woodmouse.fasta")).names == ["No305"]
    table = read(public("woodmouse.fasta"), sites=("No305", "No304")).counts(2)
    distance = -0.75 * np.log(1 - 4 / 3 * (1 - np.trace(table) / table.sum()))
    assert distance == pytest.approx(reference("tables")["woodmouse"]["JC69"], rel=1e-9)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("chunk", [23, 64, 1 << 20])
def test_fasta_is_the_same_wherever_the_chunks_fall(monkeypatch, chunk, end):
    monkeypatch.setattr(molecules, "CHUNK", chunk)
    records = [bases(n) for n in (90, 1, 37, 200)]
    lines = ["; a comment"]
    for i, record in enumerate(records):
        lines += [f">r{i} cat; tag > 1", ";GATTACA >x", record[:50].lower(), record[50:]]
    data = read(end.join(lines).encode())
    assert spelled(data) == records
    assert data.names == ["r0", "r1", "r2", "r3"]


def test_a_genome_agrees_with_biopython():
    from Bio import SeqIO

    genome = str(SeqIO.read(DATA / "lambda_phage.fasta", "fasta").seq)
    shares = []
    data = read(DATA / "lambda_phage.fasta", progress=shares.append)
    assert (data.counts(3) == as_data(genome).counts(3)).all()
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        (b">p\nMKVLAETGWXQRSN*\n", {}, ["MKVLAETGW", "QRSN"]),
        (b">w\nWWDSBWN\n", {}, ["WWDSBWN"]),
        (b">b\n0110\n>c\n10\n", {}, ["0110", "10"]),
        (b">m\nACGTACGU\n", {}, ["ACGTACGT"]),
        (b">n\n 1 acgtacgtac gg\n13 tt\n", {}, ["ACGTACGTACGGTT"]),
        (b">n\nACGNTA\n", {"states": list("ACGTN")}, ["ACGNTA"]),
        (b">g\nACG--TA\n", {"missing": "-"}, ["ACG", "TA"]),
        (b">g\nACGTA\n", {"merge": {"R": ["A", "G"], "Y": ["C", "T"]}}, ["RYRYR"]),
        (b">a\nACGT\n>b\nGGA\n", {"records": ["b"]}, ["GGA"]),
        (b"\xef\xbb\xbf>a\nACGT\n", {}, ["ACGT"]),
        (">a\nACGT\n".encode("utf-16"), {}, ["ACGT"]),
        (b"acgtacgtnnACGTTGCA\n", {}, ["ACGTACGT", "ACGTTGCA"]),
        (b"  1 gatcacaggt ctatcaccct\n 21 attaa\n", {}, ["GATCACAGGTCTATCACCCTATTAA"]),
        (b"AABAB\nBBA\nABBBBA\n", {}, ["AABAB", "BBA", "ABBBBA"]),
        (b"AABAB\nBBA\n", {"layout": "text"}, ["AABABBBA"]),
        (b"0110100\n1101001\n0001011\n", {}, ["0110100", "1101001", "0001011"]),
        (b"WD" * 30 + b"\n" + b"DW" * 30 + b"\nWW\n", {}, ["WD" * 30 + "DW" * 30 + "WW"]),
        (b"id,sequence\n1,AABAB\n2,BBAA\n", {}, ["AABAB", "BBAA"]),
        (b"HHT?TH", {}, ["HHT", "TH"]),
        (b"++-+--", {}, ["++-+--"]),
    ],
)
def test_letters(file, options, expected):
    assert spelled(read(file, **options)) == expected


def test_near_identical_records_are_not_pooled_unasked():
    first = bases(300)
    second = "N-" + first[2:280] + bases(20)
    for given in (fasta(a=first, b=second), [fasta(a=first), fasta(b=second)]):
        data = read(given)
        assert spelled(data) == [first]
        assert "only the first, 'a'" in data.notes[0]
        assert data.choices["sites"] == data.choices["records"] == ["a", "b"]
        assert "not independent" in read(given, pool=True).notes[0]
        assert spelled(read(given, pool=True)) == [first, second[2:]]
        down = read(given, sites=("b", "a"))
        assert spelled(down) == [b + a for a, b in zip(first[2:], second[2:], strict=True)]
        assert (down.sites, down.n_missing) == (("b", "a"), 2)
    assert len(read(fasta(**{f"r{i}": bases(40) for i in range(50)})).starts) == 50
    with pytest.raises(DataError, match="not aligned"):
        read(fasta(a=first, b=first[1:]), sites=("a", "b"))


def test_genbank_has_genes_and_what_lies_between():
    from Bio import SeqIO
    from Bio.Seq import Seq
    from Bio.SeqFeature import SeqFeature, SimpleLocation
    from Bio.SeqRecord import SeqRecord

    genome = bases(200)
    record = SeqRecord(Seq(genome), "TOY1", annotations={"molecule_type": "DNA"})
    spans = [("source", 0, 200), ("gene", 10, 50), ("CDS", 40, 80), ("tRNA", 150, 200)]
    record.features = [SeqFeature(SimpleLocation(a, b), kind) for kind, a, b in spans]
    SeqIO.write(record, out := io.StringIO(), "genbank")
    data = read(gzip.compress(out.getvalue().encode()))
    assert spelled(data) == [genome]
    assert spelled(data.regions["genes"]) == [genome[10:80], genome[150:]]
    assert spelled(data.regions["intergenic"]) == [genome[:10], genome[80:150]]
    with pytest.raises(DataError, match="cut short"):
        read(out.getvalue()[:-80].encode())
    with pytest.raises(DataError, match="TOY00001"):
        read(INPUTS / "genbank_no_bases.gb")


PROSE = "It was late, and the café was shut.\nNobody spoke of it, though; it wasn't news.\n"


def test_prose():
    letters = "itwaslateandthecaféwasshutnobodyspokeofitthoughitwasntnews"
    assert spelled(read(PROSE.encode())) == [letters]
    assert runs(read(PROSE.encode(), coding="words"))[0][-4:] == ["though", "it", "wasn't", "news"]
    vowels = read(PROSE.encode(), coding="vowels")
    assert vowels.states == ["vowel", "consonant"]
    assert runs(vowels) == [["vowel" if x in "aeioué" else "consonant" for x in letters]]


def test_cyrillic_vowels():
    line = "Мой дядя самых честных правил,\nКогда не в шутку занемог, день"
    data = read(line.encode(), coding="vowels")
    expected = "cvv cvcv cvcvc cvcccvc ccvcvc cvccv cv c cvccv cvcvcvc cvc".replace(" ", "")
    assert "".join(state[0] for state in runs(data)[0]) == expected
    for wrong in (line.encode("cp1251"), "春眠不觉晓，处处闻啼鸟".encode()):
        with pytest.raises(DataError, match="Cyrillic"):
            read(wrong, coding="vowels")


@pytest.mark.parametrize(
    ("file", "says"),
    [
        (b"", "empty"),
        (b" \r\n\n", "empty"),
        (bytes(range(256)) * 4, "not a text file"),
        (RNG.bytes(4000), "not a text file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + RNG.bytes(100), "not a text file"),
        (bytes(1000), "not a text file"),
        (b"A", "no two symbols"),
        (b"AAAAAAAA\n", "only one state"),
        (b">a\n>b\n", "no sequence"),
        (b">a\nNNNN\n", "no symbols"),
        (b">a\nACGT\n>b\nAC<html>\n", "character that is no letter"),
        (b"@q\nACGT\n+\nII\n", "not valid FASTQ"),
        (gzip.compress(fasta(a=bases(500)))[:-30], "cut short"),
        (b"#mega\n#a ACGT\n#b ACGA\n", "alignment"),
        (b'[{"id": 1, "state": "a"}]', "JSON"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_unreadable_files_get_a_message_with_their_name(file, says):
    with pytest.raises(DataError, match=says) as error:
        read(("upload.dat", file))
    assert "upload.dat" in str(error.value)


def test_wrong_paths_and_options(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(DataError, match="Cannot open"):
            read(path)
    with pytest.raises(DataError, match="Pairs need two columns"):
        read(INPUTS / "column_1_vs_1.0.csv", layout="pairs")
    with pytest.raises(DataError, match="sites does not apply"):
        read(INPUTS / "long_unsorted.csv", sites=(0, 1))
    with pytest.raises(ChoiceError, match=r"'id' .*, 'time' .*, 'state' "):
        read(INPUTS / "long_unsorted.csv", state="stat")
    with pytest.raises(ChoiceError, match=r"'data' .*, 'notes'"):
        read(INPUTS / "long_mixed_cells.xlsx", sheet="other")


@pytest.mark.parametrize("start", [b">a\n", b"state\n", b"@q\n"])
def test_a_small_gzip_that_unpacks_hugely_is_stopped_early(monkeypatch, start):
    monkeypatch.setattr(source, "ANY_RATIO_BYTES", 2 * source.MB)
    packed = gzip.compress(start) + gzip.compress(b"AC" * 500_000) * 30
    shares = []
    with pytest.raises(LimitError, match="after unpacking"):
        read(packed, progress=shares.append)
    assert max(shares) < 0.5
