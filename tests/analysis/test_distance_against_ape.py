"""Distances between simulated records, against R's ape. The recipe is tests/data/peers/ape.R."""

import pandas as pd
import pytest
from support import DATA

import markovlik as mk

PEERS = DATA / "peers"


@pytest.mark.parametrize(
    "ape",
    list(pd.read_csv(PEERS / "ape.csv").itertuples()),
    ids=lambda row: f"{row.model} {row.first} {row.second}",
)
def test_distance_and_its_error(ape):
    data = mk.read(PEERS / "aligned.fasta", sites=[ape.first, ape.second])
    found = mk.evolutionary_distance(mk.fit(data, getattr(mk.models, ape.model.lower())()))
    assert (found.distance, found.se) == pytest.approx((ape.distance, ape.se), rel=1e-6)
