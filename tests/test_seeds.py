import pytest

import markovlik as mk

RECORDS = [list("aabab" * 4), list("abbba" * 4), list("aaabb" * 4)]
JOBS = {
    "groups": lambda rng: mk.check_groups({"x": RECORDS, "y": RECORDS[::-1]}, rng=rng).pvalue,
    "goodness": lambda rng: mk.goodness_of_fit(mk.fit("ACGTTGCAAC" * 3, "jc69"), rng=rng).pvalue,
    "order": lambda rng: mk.select_order("AABAB" * 20, 2, confirm=True, rng=rng).to_json(),
    "panel": lambda rng: mk.simulate_panel([[0, 1], [2, 0]], [[0, 1, 2]] * 5, rng=rng).to_csv(),
    "example": lambda rng: mk.panel.example.cohort_table(subjects=5, rng=rng).to_csv(),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_seed_repeats_its_result_and_a_bad_one_is_named(job):
    assert job(3) == job(3)
    for seed in (-1, "three", 0.5):
        with pytest.raises(mk.MarkovlikError, match="rng must be a whole number"):
            job(seed)
