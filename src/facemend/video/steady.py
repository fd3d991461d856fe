"""Holds still points still, and lets moving ones go without lag."""

import numpy as np

from facemend.arrays import Points

# Steps, as shares of the face's width, at which half of a step is taken at once. Noise is well below them.
HEAD_STEP, PART_STEP = 0.006, 0.012
LEAST_GAIN = 0.08  # so that a slow drift is always caught up with


def _gain(step: np.ndarray, half_way: float) -> np.ndarray:
    size = (step / half_way) ** 2
    return LEAST_GAIN + (1 - LEAST_GAIN) * size / (1 + size)


def steadied(last: Points, seen: Points, width: float) -> Points:
    """The head's rigid motion, which all points share, is measured far more exactly than any one point's own.

    So the two are filtered apart, each with a gain that rises from near 0 at the noise to 1 at real motion.
    """
    before, now = last @ (1, 1j), seen @ (1, 1j)
    centred = before - before.mean()
    rigid = now.mean() + centred * (np.vdot(centred, now) / np.vdot(centred, centred)) - before
    own = now - before - rigid
    head_gain = _gain(np.abs(rigid).mean() / width, HEAD_STEP)
    # In a moving head the noise doesn't show and the shape changes fast, so the parts are trusted more too.
    part_gain = _gain(np.abs(own) / width, PART_STEP)
    result = before + head_gain * rigid + (part_gain + (1 - part_gain) * head_gain * MOVING_TRUST) * own
    return np.column_stack([result.real, result.imag])


MOVING_TRUST = 0.3
