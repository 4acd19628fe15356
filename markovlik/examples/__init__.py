"""Real data that ship with the library."""

import io
from dataclasses import replace
from importlib.resources import files

import pandas as pd

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.io.count_tables import counts
from markovlik.io.reading import read


def onegin() -> Data:
    """Markov's counts of vowels and consonants in 20,000 letters of Pushkin's Eugene Onegin.

    >>> onegin()
    <CountTable: counts of 19,999 pairs, 19,999 triples; states 'vowel', 'consonant'>
    """
    data = counts(
        [[1104, 7534], [7534, 3827]],
        [[[115, 989], [4212, 3322]], [[989, 6545], [3322, 505]]],
        states=["vowel", "consonant"],
    )
    credit = "Counted by A. A. Markov (1913) in 20,000 letters of Pushkin's Eugene Onegin."
    return replace(data, notes=[credit])


def mitochondrion() -> Data:
    """The human mitochondrial genome, RefSeq NC_001807.4.

    >>> mitochondrion().description
    '1 record, 16,571 symbols'
    """
    data = read(_file("human_mitochondrion.fasta"))
    credit = "The human mitochondrial genome, RefSeq NC_001807.4, as distributed with R's seqinr."
    return replace(data, notes=[credit])


def seattle() -> Data:
    """Seattle's daily weather from 2012 to 2015, with its dates, rainfall, temperatures and wind.

    >>> seattle()
    <Sequences: 1 record, 1,461 symbols; states 'drizzle', 'fog', 'rain', 'snow', 'sun'>
    """
    data = read(_file("seattle_weather.csv"), time="date", state="weather")
    credit = "Daily weather in Seattle, 2012 to 2015, from NOAA, as prepared by vega-datasets."
    return replace(data, notes=[credit], record_names=["Seattle"])


def endive() -> Array:
    """Footrot ("Y" or "N") in a field of endives. From Besag (1978), as R's agridat gives it.

    >>> endive().shape
    (14, 179)
    """
    plants = pd.read_csv(io.BytesIO(_file("endive.csv")[1]))
    return plants.pivot(index="row", columns="col", values="disease").to_numpy(str)


def _file(name: str) -> tuple[str, bytes]:
    return name, (files(__name__) / name).read_bytes()
