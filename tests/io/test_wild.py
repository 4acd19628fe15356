"""Whatever another program exports is read rightly or asked about, and never misread in silence."""

import pytest
from test_read_tables import pairs_of, true_pairs
from wild import WILD

from markovlik import read
from markovlik.errors import DataError
from markovlik.io import ChoiceError

BACKWARD = "bed_cores_by_depth"
"""Deeper beds are older, which the file does not say."""
MENDED_BY = {
    "attendance_with_totals": {"layout": "wide", "missing": range(21)},
    "brands_bought": {"state": "choice", "subject": "hh"},
    "calendar_of_wet_days": {"layout": "wide"},
    "development_indicators": {"missing": ".."},
    "eye_tracker_fixations": {"state": "AOI", "subject": "Participant + Stimulus"},
    "innings": {"subject": "game_id + inning"},
    "issue_tracker_history": {"where": "Field=status"},
    "melted_measures": {"where": "variable=income"},
    "rating_actions": {"step": "event", "subject": "Issuer"},
    "sleep_annotations": {"duration": "Duration", "step": 30},
    "weather_service": {"state": "PRCP", "cut": 0},
}


@pytest.mark.parametrize("name", [x for x in WILD if x != BACKWARD])
def test_no_export_is_misread_in_silence(name):
    file, truth = WILD[name]
    try:
        data = read(file)
    except DataError as error:
        assert str(error).endswith(".")
    else:
        assert truth is not None and pairs_of(data) == true_pairs(truth)


@pytest.mark.parametrize("name", MENDED_BY)
def test_options_put_it_right(name):
    file, truth = WILD[name]
    assert pairs_of(read(file, **MENDED_BY[name])) == true_pairs(truth)


def test_firms_are_not_merged_into_one_line_of_time():
    with pytest.raises(ChoiceError, match="blocks by 'Issuer'"):
        read(WILD["rating_actions"][0], step="event")


def test_a_rising_column_is_said_to_be_the_time():
    assert "time 'Depth_m'" in " ".join(read(WILD[BACKWARD][0]).notes)
