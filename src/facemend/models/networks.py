"""One typed wrapper a network. Pictures are uint8 RGB, channels last; points are in crop coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from facemend.arrays import Floats, Mask, Points, Rgb
from facemend.geometry.crops import crops
from facemend.geometry.features import VIEW_OF_POINT, feature_windows
from facemend.geometry.picture import Picture
from facemend.geometry.windows import half_side, move
from facemend.models.engine import Infer

_VIEW_OF_POINT = np.array(VIEW_OF_POINT)
PARTS = ("hands", "objects", "glasses")
"""The planes of the parts network."""


def sigmoid(logit: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logit / 2)


class Detections(NamedTuple):
    centres: Floats
    """[N, 2] in pixels."""
    sides: Floats
    """[N]: the side of the square around a face's landmarks."""
    scores: Floats


@dataclass(frozen=True)
class Detector:
    run: Infer
    CLOSE_SIDE: ClassVar[int] = 96
    """Of a view of one face, which is half as wide."""

    def __call__(self, image: Rgb, at_least: float) -> Detections:
        """Every cell that scores `at_least`; one face lights several."""
        height, width = image.shape[:2]
        padded = np.zeros((1, height + -height % 32, width + -width % 32, 3), np.uint8)
        padded[0, :height, :width] = image
        cells = self.run({"image": padded})[0][0]
        rows, columns = np.nonzero(cells[0] > np.log(at_least / (1 - at_least)))
        logit, right, down, log_side = cells[:, rows, columns].astype(np.float64)
        sides = 64 * np.exp(log_side)
        centres = np.column_stack([columns * 8 + right * sides, rows * 8 + down * sides]) + 3.5
        return Detections(centres, sides, sigmoid(logit))


class Marks(NamedTuple):
    points: Floats
    """[N, P, 2]"""
    errors: Floats
    """[N, P]: the expected distance to the true point."""
    covered: Floats
    """[N, P]: the chance that the point is hidden."""
    face: Floats
    """[N]: the chance that the crop shows a face."""


@dataclass(frozen=True)
class Landmarker:
    run: Infer
    size: int

    def __call__(self, crops: Rgb) -> Marks:
        """`crops` is [N, size, size, 3], each a face in its upright window."""
        points, log_error, covered, face = self.run({"image": crops})
        return Marks(points.astype(np.float64), np.exp(log_error), sigmoid(covered), sigmoid(face))


class Features(NamedTuple):
    points: Floats
    """[N, 34, 2] in the picture's pixels: those of `FEATURE_POINTS`, then the left and the right iris."""
    errors: Floats
    """[N, 34], in pixels."""


@dataclass(frozen=True)
class FeatureReader:
    run: Infer
    size: int

    def __call__(self, pictures: Sequence[Picture], points: Points) -> Features:
        """Lids, lips and irises, read closely where `points`, [N, 68, 2], put each picture's eyes and mouth."""
        windows = feature_windows(points)
        views = [crops(*pair, self.size, cv2.INTER_LINEAR) for pair in zip(pictures, windows, strict=True)]
        found, log_error = self.run({"views": np.reshape(views, (len(views), -1, self.size, 3))})
        own = windows[:, _VIEW_OF_POINT]
        return Features(move(own, found[:, :, None])[:, :, 0], np.exp(log_error) * half_side(own))


@dataclass(frozen=True)
class MaskDetector:
    run: Infer
    outline: Infer | None = None

    def __call__(self, portrait: Rgb) -> Floats:
        """The chance that each pixel of a 256 px portrait is covered."""
        (logit,) = self.run({"image": portrait[None]})
        if self.outline:
            (logit,) = self.outline({"image": portrait[None], "logit": logit})
        return sigmoid(logit[0])


@dataclass(frozen=True)
class PartFinder:
    run: Infer
    size: int

    def __call__(self, view: Rgb) -> Floats:
        """The chance of each of `PARTS`, [size / 2, size / 2, 3], in a face's parts window."""
        return self.run({"image": view[None]})[0][0]


@dataclass(frozen=True)
class ScratchFinder:
    run: Infer
    size: ClassVar[int] = 384

    def __call__(self, tile: Rgb) -> Floats:
        """The chance that each pixel of a square of a print is damaged."""
        return sigmoid(self.run({"image": tile[None]})[0][0])


@dataclass(frozen=True)
class Inpainter:
    run: Infer

    def __call__(self, image: Rgb, hole: Mask, edges: Floats) -> Floats:
        """The image with its hole filled, in float levels. 8 divides its sides; `edges` is half its size."""
        filled = self.run({"image": image[None], "hole": hole[None].astype(np.uint8), "edges": edges[None]})[0][0]
        return np.where(hole[..., None], np.clip(filled * 127.5 + 127.5, 0, 255), image)


@dataclass(frozen=True)
class StreakGauge:
    run: Infer
    size: int

    def __call__(self, crops: Sequence[Rgb]) -> list[Floats]:
        """The motion blur of each face in its upright window, as (x, y) from end to end; its sign means nothing."""
        return [self._streak(*row) for row in self.run({"image": np.array(crops)})[0].tolist()] if crops else []

    @staticmethod
    def _streak(length: float, cos: float, sin: float) -> Floats:
        angle = math.atan2(sin, cos) / 2
        # Softness without a direction is defocus or low resolution, which the deblurrer can't undo.
        whole = 2 * max(min(length, 1.5 * math.hypot(cos, sin)), 0)
        return np.array([whole * math.cos(angle), whole * math.sin(angle)])


@dataclass(frozen=True)
class StructurePredictor:
    run: Infer

    def __call__(self, older: Floats, newer: Floats) -> Floats:
        """The next edge map, from the last two."""
        return self.run({"older": older[None], "newer": newer[None]})[0][0]


@dataclass(frozen=True)
class Deblurrer:
    run: Infer
    size: int
    margin: float
    """The window that it was trained on, in squares around the points."""
    widths: tuple[int, ...]
    guided: bool
    SHUTTER: ClassVar[float] = 0.7
    """The share of a frame's motion that it expects to find as blur."""

    @staticmethod
    def coarser(size: int) -> int:
        """The side at which the same window costs about half as much, and still gives as good points."""
        return 16 * round(0.75 * size / 16)

    @property
    def coarse_size(self) -> int:
        """Predicted edges have only one size."""
        return self.size if self.guided else self.coarser(self.size)

    def __call__(
        self, frames: list[Rgb], edges: Floats | None, streak: Floats, state: Floats | None
    ) -> tuple[Floats, Floats]:
        """What to add, in levels, to the last of three crops, and the state for the next call.

        The crops may be of any side that 8 divides. `streak` is (x, y) in their pixels.
        """
        side = len(frames[0])
        feed = {
            "frames": cv2.merge(frames)[None],
            "edges": np.zeros((1, side // 2, side // 2), np.float32) if edges is None else edges[None],
            "motion": np.array([4 * streak / (self.size * self.SHUTTER)], np.float32),
            "state": np.zeros((1, self.widths[-1], *[side >> len(self.widths)] * 2), np.float32)
            if state is None
            else state,
            "carry": np.array([state is not None], np.float32),
        }
        change, state = self.run(feed)
        return change[0] * 127.5, state
