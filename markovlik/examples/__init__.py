"""Real data that ship with the library."""

from dataclasses import replace
from importlib.resources import files

from markovlik.data.dataset import Data
from markovlik.io.objects import counts
from markovlik.io.reading import read


def onegin() -> Data:
    """Markov's counts of vowels and consonants in 20,000 letters of Pushkin's Eugene Onegin.

    >>> onegin()
    <Data: counts of 19,999 pairs, 19,999 triples; states 'vowel', 'consonant'>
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
    name = "human_mitochondrion.fasta"
    data = read((name, (files(__name__) / name).read_bytes()))
    credit = "The human mitochondrial genome, RefSeq NC_001807.4, as distributed with R's seqinr."
    return replace(data, notes=[credit])
