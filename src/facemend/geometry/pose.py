"""Head pose from landmarks, in OpenFace's conventions."""

import math
from typing import NamedTuple

import numpy as np

from facemend.arrays import Points
from facemend.geometry.schemes import scheme_of

# The points that expressions move least, on a mean head in millimetres: x right, y down, z away from the camera.
# They come from a rigid factorisation of 300-W's training labels, scaled to 90 mm between the outer eye corners.
# fmt: off
_HEAD = {
    17: (-60, -34, 16), 26: (60, -34, 16), 21: (-12, -38, -20), 22: (12, -38, -20),
    27: (0, -22, -20), 28: (0, -10, -28), 29: (0, 3, -37), 30: (0, 15, -46),
    31: (-15, 24, -22), 33: (0, 29, -29), 35: (15, 24, -22),
    36: (-45, -21, 8), 39: (-19, -19, 1), 42: (19, -19, 1), 45: (45, -21, 8),
    48: (-28, 47, 5), 51: (0, 43, -22), 54: (28, 47, 5),
    0: (-74, -19, 69), 16: (74, -19, 69), 1: (-73, 0, 65), 15: (73, 0, 65),
}
# fmt: on
_SOLVE = np.linalg.pinv(np.array([(*place, 1) for place in _HEAD.values()], float))


class HeadPose(NamedTuple):
    """Where the head is, in millimetres from the camera, and how it is turned, in radians: R = Rx Ry Rz.

    The position assumes an average head and OpenFace's default lens. The turn is measured from the line of sight.
    """

    x: float
    y: float
    z: float
    pitch: float
    """Positive looking down."""
    yaw: float
    """Positive looking towards the picture's left."""
    roll: float
    """Positive clockwise on the screen."""


def head_pose(points: Points, picture_wh: tuple[int, int]) -> HeadPose:
    """Fits a scaled orthographic camera, which has a closed form and so no wrong minimum to fall into."""
    as_68 = scheme_of(len(points)).as_68
    camera = _SOLVE @ points[[as_68[number] for number in _HEAD]]
    left, scales, right = np.linalg.svd(camera[:3].T, full_matrices=False)
    (xx, xy, xz), (yx, yy, yz) = (left @ right).tolist()
    (width, height), scale, (u, v) = picture_wh, max(float(scales[0] + scales[1]) / 2, 1e-9), camera[3].tolist()
    focal_length = 250 * (width / 640 + height / 480)
    return HeadPose(
        x=(u - (width - 1) / 2) / scale,
        y=(v - (height - 1) / 2) / scale,
        z=focal_length / scale,
        pitch=math.atan2(-yz, xx * yy - xy * yx),
        yaw=math.asin(max(-1.0, min(1.0, xz))),
        roll=math.atan2(-xy, xx),
    )
