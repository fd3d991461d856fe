"""The landmarks of a face whose window is roughly known."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from facemend.arrays import Floats, Rgb
from facemend.geometry.crops import crop
from facemend.geometry.face import Face
from facemend.geometry.picture import Picture
from facemend.geometry.schemes import scheme_of
from facemend.geometry.windows import half_side, move
from facemend.models.loader import Models

MIRROR = np.diag([-1.0, 1.0, 1.0])


def view(picture: Picture, window: Floats, size: int) -> Rgb:
    """A crop as the landmark network was trained on it."""
    return crop(picture, window, size, kernel=cv2.INTER_LINEAR)


def read(views: Sequence[Rgb], windows: Sequence[Floats], size_wh: tuple[int, int], models: Models) -> list[Face]:
    """One pass of the landmark network over the views through these windows, as a batch."""
    if not views:
        return []
    return [
        Face(move(window, points), errors * half_side(window), covered > 0.5, float(face), size_wh)
        for window, points, errors, covered, face in zip(windows, *models.landmarker(np.stack(views)), strict=True)
    ]


def look(picture: Picture, windows: Sequence[Floats], models: Models) -> list[Face]:
    views = [view(picture, window, models.landmarker.size) for window in windows]
    return read(views, windows, picture.size_wh, models)


def read_both_ways(seen: Rgb, window: Floats, size_wh: tuple[int, int], models: Models) -> Face:
    """The mean of a reading and a mirrored reading, whose errors partly cancel."""
    plain, mirrored = read([seen, seen[:, ::-1]], [window, window @ MIRROR], size_wh, models)
    order = list(scheme_of(len(plain.points)).mirror)
    return replace(
        plain,
        points=(plain.points + mirrored.points[order]) / 2,
        errors=(plain.errors + mirrored.errors[order]) / 2,
        covered=plain.covered | mirrored.covered[order],
    )


def polish(picture: Picture, face: Face, models: Models) -> Face:
    """The face read again, as exactly as the network can."""
    better = read_both_ways(view(picture, face.window, models.landmarker.size), face.window, picture.size_wh, models)
    return replace(better, confidence=face.confidence, id=face.id)
