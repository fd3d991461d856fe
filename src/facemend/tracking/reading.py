"""A face as the networks read it in a frame as filmed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from facemend.arrays import Floats, Rgb
from facemend.faces.landmarks import read, view
from facemend.faces.sharpen import gauge_closely, gauge_view
from facemend.geometry.crops import bounds
from facemend.geometry.face import Face, with_windows
from facemend.geometry.picture import Picture
from facemend.geometry.windows import half_side, inverse
from facemend.models.loader import Models
from facemend.tracking.likeness import appearance

CLEAR_UNCERTAINTY = 0.022  # most sharp, bare faces are read more surely than this
CLEAR_COVERED = 0.1  # of the points
MOST_UNCERTAINTY = 0.07  # past this the points no longer stay on a face
SMALLEST_WIDTH = 10  # pixels
LARGEST_WIDTH = 3  # of the frame's longer side
OFF_CENTRE = 0.06  # of the window's half side; past this the face is read again
USUAL_EXPOSURE = 0.7  # of the time between frames, and so of a step; a face streaked by less gets a closer look
CLOSE_STREAK = 0.06  # in the window's coordinates, the least that a closer look is believed for
ALONG = 0.9  # the cosine between a streak and the motion that made it
QUICK_STEP = 0.015  # of the face's width in a frame
RUNAWAY = 2  # half sides; a reading that far from its window is of nothing


@dataclass(eq=False)
class Reading:
    face: Face
    view: Rgb
    window: Floats
    """The one that the view was cut through."""
    score: float = 0
    """The detector's latest opinion of this person."""
    step: float = 0
    """The difference in appearance from the frame before."""
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    """In pixels a frame."""
    streak: Floats | None = None
    """As gauged in the view, once the reading is known to be wanted."""

    @cached_property
    def appearance(self) -> Floats:
        return appearance(self.view)

    @cached_property
    def clear(self) -> bool:
        covered = int(np.count_nonzero(self.face.covered)) / len(self.face.points)
        return self.face.uncertainty < CLEAR_UNCERTAINTY and covered < CLEAR_COVERED

    @cached_property
    def holds(self) -> bool:
        """Whether the landmark network still has a face in view."""
        face = self.face
        (x, y), (width, height) = face.centre.tolist(), face.picture_wh
        in_view = 0 <= x < width and 0 <= y < height
        sized = SMALLEST_WIDTH < face.width < LARGEST_WIDTH * max(width, height)
        return in_view and sized and face.confidence > 0.5 and face.uncertainty < MOST_UNCERTAINTY

    @property
    def quick(self) -> bool:
        return math.hypot(*self.velocity) > QUICK_STEP * self.face.width

    @property
    def streak_length(self) -> float:
        """In the window's coordinates."""
        return 0 if self.streak is None else math.hypot(*self.streak)

    @property
    def streak_pixels(self) -> float:
        return self.streak_length * float(half_side(self.window))

    @property
    def stride(self) -> Floats:
        """The velocity in the window's coordinates."""
        return inverse(self.window)[:2, :2] @ self.velocity


def measure_streaks(seen: Sequence[tuple[Picture, Reading]], models: Models) -> None:
    def gauged_view(picture: Picture, reading: Reading) -> Rgb:
        box = bounds(reading.window)
        reusable = len(reading.view) == models.streak_gauge.size and box == box.within(picture.size_wh)
        return reading.view if reusable else gauge_view(picture, reading.window, models)

    for (_, reading), streak in zip(seen, models.streak_gauge([gauged_view(*pair) for pair in seen]), strict=True):
        reading.streak = streak
    _look_closer([(picture, reading) for picture, reading in seen if reading.quick], models)


def _look_closer(moving: Sequence[tuple[Picture, Reading]], models: Models) -> None:
    """A sharp background hides the streak of a face that moves before it. It must lie along the motion."""

    def least(reading: Reading) -> float:
        return max(reading.streak_length, CLOSE_STREAK)

    doubtful = [(picture, each) for picture, each in moving if USUAL_EXPOSURE * math.hypot(*each.stride) > least(each)]
    streaks = gauge_closely([(picture, reading.window) for picture, reading in doubtful], models)
    for (_, reading), streak in zip(doubtful, streaks, strict=True):
        length = math.hypot(*streak)
        if length > least(reading) and abs(streak @ reading.stride) > ALONG * length * math.hypot(*reading.stride):
            reading.streak = streak


def read_at(picture: Picture, windows: Sequence[Floats], models: Models, rounded: bool = False) -> list[Reading]:
    views = [view(picture, window, models.landmarker.size) for window in windows]
    faces = read(views, windows, picture.size_wh, models.quick_landmarker if rounded else models.landmarker)
    return [Reading(*found) for found in zip(with_windows(faces), views, windows, strict=True)]


def centred(picture: Picture, reading: Reading, models: Models, rounded: bool = False) -> Reading:
    """Read again, up to twice, if the face was not where it was looked for."""
    for _ in range(2):
        off = np.abs(reading.face.window - reading.window).max() / half_side(reading.window)
        if not OFF_CENTRE < off < RUNAWAY:
            break
        (reading,) = read_at(picture, [reading.face.window], models, rounded)
    return reading


def close_pairs(readings: Sequence[Reading]) -> list[tuple[Reading, Reading]]:
    """The faces whose views overlap, each pair in both orders."""
    if len(readings) < 2:
        return []
    centres = np.array([reading.face.centre for reading in readings]) @ (1, 1j)
    widths = np.array([reading.face.width for reading in readings])
    close = np.abs(centres - centres[:, None]) < np.maximum(widths, widths[:, None]) * 1.2
    return [(readings[one], readings[other]) for one, other in np.argwhere(close).tolist() if one != other]
