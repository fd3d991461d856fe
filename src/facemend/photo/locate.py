"""The landmarks of a face whose window is roughly known."""

from collections.abc import Sequence

import cv2
import numpy as np

from facemend.arrays import Floats
from facemend.geometry.crops import crop
from facemend.geometry.face import Face
from facemend.geometry.picture import Picture
from facemend.geometry.schemes import scheme_of
from facemend.geometry.windows import half_side, move
from facemend.models.loader import Models

MIRROR = np.diag([-1.0, 1.0, 1.0])


def look(picture: Picture, windows: Sequence[Floats], models: Models) -> list[Face]:
    """One pass of the landmark network through each window, as a batch."""
    if not windows:
        return []
    network = models.landmarker
    marks = network(np.stack([crop(picture, window, network.size, kernel=cv2.INTER_LINEAR) for window in windows]))
    return [
        Face(move(window, points), errors * half_side(window), covered > 0.5, float(face), picture.size_wh)
        for window, points, errors, covered, face in zip(windows, *marks, strict=True)
    ]


def polish(picture: Picture, face: Face, models: Models) -> Face:
    """The mean of a look and a mirrored look, whose errors partly cancel."""
    plain, mirrored = look(picture, [face.window, face.window @ MIRROR], models)
    order = list(scheme_of(len(plain.points)).mirror)
    return Face(
        points=(plain.points + mirrored.points[order]) / 2,
        errors=(plain.errors + mirrored.errors[order]) / 2,
        covered=plain.covered | mirrored.covered[order],
        confidence=face.confidence,
        picture_wh=face.picture_wh,
        id=face.id,
    )
