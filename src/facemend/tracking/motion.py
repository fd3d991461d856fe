"""Where a face will be in the next frame. One that is found off centre has to be read again."""

import numpy as np

from facemend.arrays import Floats

MOMENTUM = 0.7  # of the last step, expected again until the face has shown how it moves
TELLING_STEP = 0.02  # of the face's width; smaller steps are mostly noise, and teach little
MEMORY = 0.9  # the weight that a step keeps from one frame to the next


class Forecast:
    """The next step as a mix of the last two, fitted to the steps so far. Such a mix continues any steady swing."""

    def __init__(self) -> None:
        self._steps = np.zeros((2, 2))
        """The newest first."""
        self._products = np.zeros((2, 3))
        """Of the two steps with each other, and with what momentum alone missed of the step after them."""
        self.step: Floats = np.zeros(2)

    def observe(self, step: Floats, width: float) -> None:
        missed = step - MOMENTUM * self._steps[0]
        self._products = MEMORY * self._products + self._steps @ np.array([*self._steps, missed]).T
        (a, b, first), (_, d, second) = self._products.tolist()
        ridge = (TELLING_STEP * width) ** 2
        a, d = a + ridge, d + ridge
        mix = MOMENTUM + (d * first - b * second) / (a * d - b * b), (a * second - b * first) / (a * d - b * b)
        self._steps = np.array([step, self._steps[0]])
        self.step = mix @ self._steps
