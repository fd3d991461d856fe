"""A face that has only moved as a whole needs no second close reading: the first one moves with it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facemend.arrays import Floats, Rgb
from facemend.geometry.crops import to_source
from facemend.geometry.windows import alignment, inverse, pixel_window, zoomed_out
from facemend.tracking.reading import Reading

MOST_CHANGE = 0.35  # of the face's contrast, anywhere on it; a glance or the start of a blink makes more
MOST_REUSES = 5  # so that one reading's error doesn't stay
INNER, SIDE = 0.6, 76  # the part of the view that holds brows and lips, and its pixels
_FROM_PIXELS = to_source(zoomed_out(np.eye(3), INNER), SIDE)


def _inner(view: Rgb, window: Floats) -> Rgb:
    """The middle of a window on a view, in grey and free of most noise."""
    matrix = (pixel_window(len(view)) @ window @ _FROM_PIXELS)[:2]
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    return cv2.blur(cv2.warpAffine(grey, matrix, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP), (3, 3))


@dataclass
class Anchor:
    """The last reading that was followed by a close one."""

    reading: Reading
    reuses: int = 0

    @cached_property
    def _seen(self) -> Rgb:
        return _inner(self.reading.view, np.eye(3))

    def motion_to(self, reading: Reading) -> Floats | None:
        """The matrix that takes the face to a later reading's place, or None if anything on it has changed."""
        if self.reuses >= MOST_REUSES:
            return None
        motion = alignment(self.reading.face.points, reading.face.points)
        now = _inner(reading.view, inverse(reading.window) @ motion @ self.reading.window)
        if cv2.norm(self._seen, now, cv2.NORM_INF) > MOST_CHANGE * cv2.meanStdDev(self._seen)[1][0, 0]:
            return None
        self.reuses += 1
        return motion
