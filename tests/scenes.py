"""Pictures for the tests, all made from the packaged portrait."""

import cv2
import numpy as np

from facemend import samples

HEAD = np.s_[20:260, 104:344]
EYES = np.array([[100.0, 81.0], [143.0, 83.0]])  # in `head()`
GREEN = (10, 200, 60)


def head():
    return samples.portrait()[HEAD].copy()


def stroke(shape=(240, 240), points=((92, 104), (148, 110), (95, 124), (146, 134))):
    return cv2.polylines(np.zeros(shape, np.uint8), [np.int32(points)], False, 1, 4) > 0


def inked(image, mask, ink=GREEN):
    return np.where(mask[..., None], np.uint8(ink), image)


def scribbled():
    return inked(head(), stroke())


def stranger():
    """The portrait in other light and mirrored, so that it doesn't look like `head()` a frame later."""
    return cv2.convertScaleAbs(head()[:, ::-1] * np.float32([0.55, 0.8, 1.1]))


def stage(*placed, size_wh=(560, 360)):
    """Pictures at (left, top) on a plain ground, later ones in front."""
    canvas = np.full((*size_wh[::-1], 3), 110, np.uint8)
    for picture, left, top in placed:
        canvas[top : top + len(picture), left : left + picture.shape[1]] = picture
    return canvas


def eyes(points):
    return np.asarray(points)[36:48].reshape(2, 6, 2).mean(1)


def distance(one, other, where=...):
    return np.abs(one[where].astype(float) - other[where]).mean()
