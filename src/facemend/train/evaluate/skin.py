"""Skin tone as a picture shows it: the individual typology angle (ITA) of the cheeks and forehead."""

import cv2
import numpy as np

from facemend.arrays import Points, Rgb
from facemend.geometry.schemes import scheme_of

TONES = {"light": 41, "intermediate": 28, "tan": 10, "brown": -30, "dark": -90}
"""Each bin's lower end in degrees: the usual classes, with "very light" counted as light."""
UNMEASURED = "unmeasured"
_LEAST_YELLOW = 2  # the angle divides by b*, so in a grey or bluish picture it says nothing


def typology_angle(image: Rgb, points: Points) -> float | None:
    """atan((L* - 50) / b*) of the median colour in three patches, so that hair or a highlight in one can't decide."""
    points = points[list(scheme_of(len(points)).as_68)]
    cheeks = points[[2, 31, 41]].mean(0), points[[14, 35, 46]].mean(0)
    forehead = points[[21, 22]].mean(0) + 0.35 * (points[27] - points[30])
    radius = max(round(0.09 * float(np.linalg.norm(points[36] - points[45]))), 1)
    patches = np.zeros(image.shape[:2], np.uint8)
    for x, y in (*cheeks, forehead):
        cv2.circle(patches, (round(x), round(y)), radius, 1, -1)
    if not patches.any():
        return None
    skin = image[patches > 0][None].astype(np.float32) / 255
    lightness, _, yellow = np.median(cv2.cvtColor(skin, cv2.COLOR_RGB2Lab)[0], axis=0)
    return float(np.degrees(np.arctan2(lightness - 50, yellow))) if yellow >= _LEAST_YELLOW else None


def tone_of(angle: float | None) -> str:
    return UNMEASURED if angle is None else next(name for name, low in TONES.items() if angle > low)
