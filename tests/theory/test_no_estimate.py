"""The chance that PL has no estimate, against a closed form and against simulation."""

import numpy as np
import pytest

import markovlik as mk
from markovlik.theory.departures import second_order, unequal_transitions, varying_walk


def test_in_two_states_it_is_the_chance_of_no_visit_of_one_step():
    alpha, beta = 0.02, 0.05
    result = mk.robustness(mk.models.two_state(), [alpha, beta], second_order, [0])
    # Having stayed in the first state, having just come to it, and the same for the second.
    stays = [
        [1 - alpha, 0, 0, alpha],
        [1 - alpha, 0, 0, 0],
        [0, beta, 1 - beta, 0],
        [0, 0, 1 - beta, 0],
    ]
    lasting = np.abs(np.linalg.eigvals(stays)).max()
    assert result.no_estimate(1000)[:, 0] == pytest.approx([0, lasting**1000, 0], rel=0.05)


@pytest.mark.parametrize(
    ("model", "theta", "departure", "epsilon", "n", "pl_order"),
    [
        (mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14], unequal_transitions, 0.1, 100, 1),
        (mk.models.two_state(), [0.05, 0.1], second_order, -1, 1000, 1),
        (mk.models.two_state(), [0.05, 0.1], second_order, 0.5, 80, 2),
        (mk.models.reflecting_walk(k=8), [0.27], varying_walk, 0.1, 1000, 1),
    ],
)
def test_it_is_near_the_simulated_share(model, theta, departure, epsilon, n, pl_order):
    result = mk.robustness(model, theta, departure, [epsilon], pl_order=pl_order)
    truth, options = departure(model, theta, epsilon), {"methods": ["PL"], "pl_order": pl_order}
    study = mk.study(model, None, n, 300, rng=1, truth=truth, **options)
    simulated = study.table.no_estimate["PL"].max() / 300
    assert result.no_estimate(n)[1, 0] == pytest.approx(simulated, abs=0.08)
    assert ("PL is left out" in result.rmse_sentence(epsilon, n)) == (simulated > 0.05)
