"""The optimiser on objectives whose shape is known."""

import numpy as np
import pytest

from markovlik.engine.objective import Single
from markovlik.engine.optimise import maximise
from markovlik.engine.region import Free


class Capped(Single):
    """−(θ − 3)², but level from θ = 1 on, of which its derivatives know nothing."""

    region, terms, evaluations = Free(1), 1, 0

    def evaluate(self, theta):
        self.evaluations += 1
        x = min(theta[0], 1)
        return -((x - 3) ** 2), np.array([-2 * (x - 3)]), np.array([[-2.0]])


def test_a_climb_that_meets_a_kink_gives_up_at_once():
    objective = Capped()
    _, value, converged = maximise(objective, np.zeros((1, 1)))
    assert value == pytest.approx([-4]) and not converged[0]
    assert objective.evaluations < 30
