"""A face that was found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from facemend.arrays import Floats, Points
from facemend.geometry.measures import MEASURES
from facemend.geometry.picture import Box
from facemend.geometry.pose import HeadPose, head_poses
from facemend.geometry.schemes import CORNERS, GAPS, WFLW
from facemend.geometry.windows import FACE_MARGIN, half_side, move, upright

SAME_PLACE, SAME_PLACE_UPSIDE_DOWN = 0.5, 0.95  # widths between two centres; even cheek to cheek, faces are 0.7 apart

_SPANS = np.array([np.eye(68)[one] - np.eye(68)[other] for part in (*CORNERS, *GAPS) for one, other in part])
_PART_OF_SPAN = np.array([number for number, part in enumerate((*CORNERS, *GAPS)) for _ in part])
_SPAN_MEANS = (np.equal.outer(range(6), _PART_OF_SPAN) / np.bincount(_PART_OF_SPAN)[:, None]).reshape(2, 3, -1)
"""From the spans' lengths to the width and the gap of each eye and of the mouth."""


@dataclass(frozen=True, eq=False)
class Face:
    """All lengths are pixels of the picture as displayed; (0, 0) is the centre of its top-left pixel."""

    points: Points
    """[68, 2] of (x, y) in iBUG's order, or [98, 2] in WFLW's with weights trained for that."""
    errors: Floats
    """[68]: how far each point is expected to lie from the truth."""
    covered: Floats
    """bool [68]: the points that something hides."""
    confidence: float
    """The chance that this is a face and that its points are right."""
    picture_wh: tuple[int, int]
    id: int = 0
    """In a photo, the face's place from the left, from 0. In a video, its person's number."""
    irises: Points | None = None
    """[2, 2]: the centres of the irises, the picture's left one first. None if the models can't read them."""
    streak: float | None = None
    """The length of the face's motion blur. None if it wasn't measured."""
    focal_length: float | None = None
    """The camera's, if it is known."""

    def __post_init__(self) -> None:
        count = len(self.points)
        if (self.points.shape, self.errors.shape, self.covered.shape) != ((count, 2), (count,), (count,)):
            raise ValueError("a face has one (x, y), one error and one covered flag for each point")

    @cached_property
    def window(self) -> Floats:
        """The upright window: a 3 x 3 matrix from a level square around the face, -1 to 1, to the picture."""
        return upright(self.points)

    @cached_property
    def width(self) -> float:
        """The side of the level square around the points."""
        return float(half_side(self.window)) * 2 / FACE_MARGIN

    @cached_property
    def centre(self) -> Floats:
        return self.window[:2, 2]

    @property
    def box(self) -> Box:
        return Box.around(self.points)

    @cached_property
    def _poses(self) -> tuple[HeadPose, HeadPose]:
        return head_poses(self.points, self.picture_wh, self.focal_length)

    @property
    def pose(self) -> HeadPose:
        """With the angles from the line of sight: they are 0 for a head that faces the lens, wherever it is."""
        return self._poses[0]

    @property
    def camera_pose(self) -> HeadPose:
        """With the angles from the camera's axes, as OpenFace gives them."""
        return self._poses[1]

    @cached_property
    def _openings(self) -> list[float]:
        spans = _SPANS @ (self.points if len(self.points) == 68 else self.points[list(WFLW.as_68)])
        widths, gaps = _SPAN_MEANS @ np.hypot(spans[:, 0], spans[:, 1])
        return (gaps / np.maximum(widths, 1e-9)).tolist()

    @property
    def eye_openings(self) -> tuple[float, float]:
        """The gap between the lids over the eye's width: about 0.3 open, under 0.15 shut. The left one is first."""
        return self._openings[0], self._openings[1]

    @property
    def mouth_opening(self) -> float:
        """The gap between the lips over the width between their inner corners."""
        return self._openings[2]

    def to_dict(self) -> dict[str, Any]:
        """As in a JSON table: plain lists and numbers, rounded."""
        return {measure.key: measure.plain(self) for measure in MEASURES}

    @cached_property
    def uncertainty(self) -> float:
        """The points' mean expected error as a share of the face's width."""
        return float(self.errors.sum()) / len(self.errors) / self.width

    def moved(self, matrix: Floats) -> "Face":
        """With its points and irises taken through a 3 x 3 matrix."""
        irises = None if self.irises is None else move(matrix, self.irises)
        return replace(self, points=move(matrix, self.points), irises=irises)

    def level_with(self, other: "Face") -> bool:
        """Whether the two are rolled within 60 degrees of each other."""
        cosine = self.window[:2, 0] @ other.window[:2, 0] / (half_side(self.window) * half_side(other.window))
        return bool(cosine > 0.5)

    def overlaps(self, other: "Face") -> bool:
        """Whether the two are too close to be different people.

        A face can also be misread upside down, with the same eyes and its hair for a mask, which reaches farther.
        """
        apart = math.dist(self.centre, other.centre) / max(self.width, other.width)
        return bool(apart < SAME_PLACE or (apart < SAME_PLACE_UPSIDE_DOWN and not self.level_with(other)))


def with_windows(faces: Sequence[Face]) -> Sequence[Face]:
    """The same faces, each with its `window` ready. For more than a few, that is quicker than one by one."""
    if len(faces) > 2:
        for face, window in zip(faces, upright(np.array([face.points for face in faces])), strict=True):
            vars(face)["window"] = window
    return faces
