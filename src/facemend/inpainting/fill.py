"""TDRefine's step: from a portrait with a hole to the filled portrait."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from facemend.arrays import Floats, Mask, Points, Rgb
from facemend.faces.landmarks import read_both_ways, view
from facemend.geometry.crops import crop, to_source
from facemend.geometry.edges import edge_map
from facemend.geometry.face import Face
from facemend.geometry.picture import ArrayPicture, Picture
from facemend.geometry.windows import PORTRAIT_SIZE, into, inverse, pixel_window
from facemend.inpainting.borrow import Borrower
from facemend.inpainting.regions import depth
from facemend.inpainting.translucent import see_through
from facemend.models.loader import Models

SIZE = PORTRAIT_SIZE
FINER_DEPTH = 12  # pixels into a hole that detail is drawn, at twice the size
FINER_CONTEXT = 32
COARSE_SIGMA = 3


class View(NamedTuple):
    """What a window sees of a picture with holes in it."""

    window: Floats
    seen: Rgb
    """Made only of pixels that aren't covered."""
    hole: Mask
    wanted: Mask
    """The part of the hole that is this window's to fill."""


def masked_face(portrait: Rgb, hole: Mask, window: Floats, models: Models) -> Face:
    """The landmarks of the face with its hole painted white (equation 3), in its upright `window`."""
    masked = ArrayPicture(cv2.max(portrait, cv2.cvtColor(hole.astype(np.uint8) * 255, cv2.COLOR_GRAY2RGB)))
    network = models.landmarker
    return read_both_ways([view(masked, window, network.size)], [window], masked.size_wh, network)[0]


def fill(portrait: Rgb, hole: Mask, points: Points | None, models: Models) -> Floats:
    """The portrait in float levels with its hole filled, along the face that has these points, if there is one.

    The network always sees the whole window: from a strip around a bar it can't tell that eyes belong there.
    """
    if not hole.any():
        return portrait.astype(np.float32)
    half = len(hole) // 2
    edges = np.zeros((half, half), np.float32) if points is None else edge_map(into(pixel_window(SIZE), points), half)
    return models.inpainter(portrait, hole, edges)


def fill_face(picture: Picture, face: Face, view: View, models: Models, borrower: Borrower | None = None) -> Floats:
    """The face's portrait with its hole filled. In a video, `borrower` brings what the other frames show."""
    window, seen, hole, wanted = view
    upright = inverse(to_source(window, SIZE)) @ face.window

    def invented(portrait: Rgb = seen, hidden: Mask = hole) -> Floats:
        return fill(portrait, hidden, masked_face(portrait, hidden, upright, models).points, models)

    filled = borrower.fill(seen, hole, invented) if borrower else invented()
    covered = crop(picture, window, SIZE, cv2.BORDER_REFLECT, cv2.INTER_LINEAR)
    cleared, unveiled = see_through(covered, filled, wanted)
    if not unveiled.any():
        return filled
    # What is left is the veil's edge. The other frames have shown that already.
    return borrower.remember(cleared) if borrower else invented(cv2.convertScaleAbs(cleared), hole & ~unveiled)


def fill_finer(coarse: Floats, view: View, models: Models) -> Floats:
    """A coarse fill at twice its size, with the lashes, hairs and lines around the hole continued into it.

    The network knows faces at one scale only, so it redraws just the hole's rim, and the shapes stay the coarse ones.
    """
    enlarged = cv2.resize(coarse, view.hole.shape, interpolation=cv2.INTER_CUBIC)
    enlarged = np.where(view.hole[..., None], enlarged, view.seen)
    rim = view.hole & (depth(view.hole) <= FINER_DEPTH)
    seen = cv2.convertScaleAbs(np.maximum(enlarged, 0))
    finer = seen.astype(np.float32)
    # A rim needs only what lies near it, and a quarter at a time takes a third of the memory.
    halves = (np.s_[:SIZE], np.s_[: SIZE + FINER_CONTEXT]), (np.s_[-SIZE:], np.s_[-SIZE - FINER_CONTEXT :])
    for (rows, wider_rows), (columns, wider_columns) in product(halves, halves):
        if rim[rows, columns].any():
            wider = wider_rows, wider_columns
            finer[rows, columns] = fill(seen[wider], rim[wider], None, models)[rows, columns]
    return finer + cv2.GaussianBlur(enlarged - finer, (0, 0), COARSE_SIGMA)
