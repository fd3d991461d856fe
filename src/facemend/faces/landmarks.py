"""The landmarks of a face whose window is roughly known."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from facemend.arrays import Floats, Rgb
from facemend.geometry.crops import crop
from facemend.geometry.face import Face
from facemend.geometry.features import FEATURE_POINTS, VIEW_OF_POINT
from facemend.geometry.picture import Picture
from facemend.geometry.schemes import GAPS, scheme_of
from facemend.geometry.windows import half_side, move
from facemend.models.loader import Models
from facemend.models.networks import Landmarker

MIRROR = np.diag([-1.0, 1.0, 1.0])
# An eye's or a mouth's expected error when read closely, over that when read with the whole face. Past these the close
# view shows too little, as when it is hidden, and its points fade out.
CLOSE_TRUSTED, CLOSE_IGNORED = 1.2, 1.7
CLOSE_SHARE = 0.4  # its say in where the points lie. The gaps are all its own, or a shut eye would reopen.

_FEATURES = np.array(FEATURE_POINTS)
_PART = np.array(VIEW_OF_POINT[: len(FEATURE_POINTS)])
_PART_MEANS = np.equal.outer(range(3), _PART) / np.bincount(_PART)[:, None]
_ACROSS = np.array([np.eye(68)[upper] - np.eye(68)[lower] for part in GAPS for upper, lower in part])[:, _FEATURES]
_TAKEN = CLOSE_SHARE * np.eye(len(_FEATURES)) + (1 - CLOSE_SHARE) * _ACROSS.T @ _ACROSS / 2
"""From the close reading's step at each point to the step that is taken."""


def view(picture: Picture, window: Floats, size: int) -> Rgb:
    """A crop as the landmark network was trained on it."""
    return crop(picture, window, size, kernel=cv2.INTER_LINEAR)


def read(views: Sequence[Rgb], windows: Sequence[Floats], size_wh: tuple[int, int], network: Landmarker) -> list[Face]:
    """One pass of the landmark network over the views through these windows, as a batch.

    Until `rated`, a face's confidence is only this network's chance that its view shows a face.
    """
    if not views:
        return []
    marks, matrices = network(np.array(views)), np.array(windows)
    points, errors = move(matrices, marks.points), marks.errors * half_side(matrices)[:, None]
    return [Face(*each, size_wh) for each in zip(points, errors, marks.covered > 0.5, marks.face.tolist(), strict=True)]


def look(picture: Picture, windows: Sequence[Floats], models: Models) -> list[Face]:
    views = [view(picture, window, models.landmarker.size) for window in windows]
    return read(views, windows, picture.size_wh, models.landmarker)


def read_both_ways(
    views: Sequence[Rgb], windows: Sequence[Floats], size_wh: tuple[int, int], network: Landmarker
) -> list[Face]:
    return with_mirrored(read(views, windows, size_wh, network), views, windows, network)


def with_mirrored(
    plain: Sequence[Face], views: Sequence[Rgb], windows: Sequence[Floats], network: Landmarker
) -> list[Face]:
    """`read_both_ways`, where the plain readings are already at hand."""
    flipped = [cv2.flip(each, 1) for each in views]
    return list(map(_mean, plain, read(flipped, [each @ MIRROR for each in windows], plain[0].picture_wh, network)))


def _mean(plain: Face, mirrored: Face) -> Face:
    """Of a reading and a mirrored reading, whose errors partly cancel."""
    order = list(scheme_of(len(plain.points)).mirror)
    return replace(
        plain,
        points=(plain.points + mirrored.points[order]) / 2,
        errors=(plain.errors + mirrored.errors[order]) / 2,
        covered=plain.covered | mirrored.covered[order],
    )


def with_features(pictures: Sequence[Picture], faces: Sequence[Face], models: Models) -> list[Face]:
    """Each picture's face with its lids, lips and irises read closely, if the models can do that."""
    if models.feature_reader is None:
        return list(faces)
    points, errors = np.array([face.points for face in faces]), np.array([face.errors for face in faces])
    close = models.feature_reader(pictures, points)
    step, close_errors = close.points[:, :-2] - points[:, _FEATURES], close.errors[:, :-2]
    worse = (close_errors @ _PART_MEANS.T) / (errors[:, _FEATURES] @ _PART_MEANS.T)
    trust = np.interp(worse, (CLOSE_TRUSTED, CLOSE_IGNORED), (1, 0))[:, _PART]
    taken = trust[..., None] * (_TAKEN @ step)
    points[:, _FEATURES] += taken
    errors[:, _FEATURES] += trust * CLOSE_SHARE * (close_errors - errors[:, _FEATURES])
    irises = close.points[:, -2:] + _PART_MEANS[:2] @ (taken - step)  # they keep their places between the lids
    return [replace(face, points=points[at], errors=errors[at], irises=irises[at]) for at, face in enumerate(faces)]
