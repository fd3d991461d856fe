"""A decoded frame, read and changed a region at a time in its own pixel format."""

from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from facemend.arrays import Floats, Rgb
from facemend.geometry.picture import Box, shrink
from facemend.media.videos.colour import layout_of
from facemend.media.videos.orientation import Orientation

Plane = NDArray[Any]


class VideoFrame:
    """A `Picture` with a time. `stored` is PyAV's frame, in a planar format and not yet turned for display."""

    def __init__(self, stored: av.VideoFrame, orientation: Orientation) -> None:
        self.stored = stored
        self.time: float = stored.time
        self.size_wh = orientation.size((stored.width, stored.height))
        self._orientation = orientation
        self._layout = layout_of(stored)
        self._views: list[Plane] = []

    def read(self, box: Box, size_wh: tuple[int, int]) -> Rgb:
        box, size_wh = self._orientation.stored_box(box, self.size_wh), self._orientation.size(size_wh)
        luma, *chroma = self._planes()
        small = [shrink(luma[box.slices], size_wh), *_sample(chroma, self._layout.chroma_step_xy, box, size_wh)]
        rgb = cv2.transform(cv2.merge(small), self._layout.to_rgb)
        return self._orientation.displayed(rgb if self._layout.bits == 8 else cv2.convertScaleAbs(rgb))

    def add(self, box: Box, change: Floats) -> None:
        if box.empty:
            return
        # The decoder may still be predicting other frames from these pixels; if so, this copies them.
        self.stored.make_writable()
        self._views = []
        box, change = self._orientation.stored_box(box, self.size_wh), self._orientation.stored(change)
        luma, *chroma = self._planes()
        self._add_to(luma[box.slices], change, self._layout.from_rgb[:1])
        cells, means = _cell_means(change, self._layout.chroma_step_xy, box, luma.shape[::-1])
        for plane, weights in zip(chroma, self._layout.from_rgb[1:], strict=True):
            if means is not None:
                self._add_to(plane[cells.slices], means, weights[None])

    def _add_to(self, samples: Plane, change: Floats, weights: Floats) -> None:
        difference = cv2.transform(change, weights)
        if self._layout.bits == 8:
            samples[:] = cv2.add(samples, difference, dtype=cv2.CV_8U)
        else:
            np.minimum(cv2.add(samples, difference, dtype=cv2.CV_16U), 2**self._layout.bits - 1, out=samples)

    def _planes(self) -> list[Plane]:
        if not self._views:
            for plane in self.stored.planes[:3]:
                rows = np.frombuffer(plane, np.uint8 if self._layout.bits == 8 else np.uint16).reshape(plane.height, -1)
                self._views.append(rows[:: 1 if plane.line_size > 0 else -1, : plane.width])
        return self._views


def _sample(planes: list[Plane], step_xy: tuple[int, int], box: Box, size_wh: tuple[int, int]) -> list[Plane]:
    """`box`, which is in luma pixels, from planes with one sample in each cell of `step_xy` pixels."""
    (step_x, step_y), (width, height) = step_xy, size_wh
    cells = Box(box.left // step_x, box.top // step_y, -(-box.right // step_x), -(-box.bottom // step_y))
    if (cells.width * step_x, cells.height * step_y) == (box.width, box.height):
        return [shrink(plane[cells.slices], size_wh) for plane in planes]
    # The box starts or ends inside a cell, which a plain resize can't express.
    coarse_wh = cells.width, cells.height
    while coarse_wh[0] >= 2 * width and coarse_wh[1] >= 2 * height:
        coarse_wh = coarse_wh[0] // 2, coarse_wh[1] // 2
    per_x, per_y = coarse_wh[0] / (cells.width * step_x), coarse_wh[1] / (cells.height * step_y)
    scale_x, scale_y = per_x * box.width / width, per_y * box.height / height
    to_source = np.array(
        [
            [scale_x, 0, box.left % step_x * per_x + (scale_x - 1) / 2],
            [0, scale_y, box.top % step_y * per_y + (scale_y - 1) / 2],
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [
        cv2.warpAffine(shrink(plane[cells.slices], coarse_wh), to_source, size_wh, None, flags, cv2.BORDER_REPLICATE)
        for plane in planes
    ]


def _cell_means(
    change: Floats, step_xy: tuple[int, int], box: Box, frame_wh: tuple[int, ...]
) -> tuple[Box, Floats | None]:
    """The chroma cells that have no pixel outside `box`, and the mean of `change` in each, if there are any."""
    step_x, step_y = step_xy
    # In a frame of odd size the last cells hang over the edge.
    over_x = -box.right % step_x if box.right == frame_wh[0] else 0
    over_y = -box.bottom % step_y if box.bottom == frame_wh[1] else 0
    if over_x or over_y:
        change = cv2.copyMakeBorder(change, 0, over_y, 0, over_x, cv2.BORDER_REPLICATE)
    cells = Box(
        -(-box.left // step_x), -(-box.top // step_y), (box.right + over_x) // step_x, (box.bottom + over_y) // step_y
    )
    if cells.empty:
        return cells, None
    inside = change[-box.top % step_y :, -box.left % step_x :][: cells.height * step_y, : cells.width * step_x]
    return cells, cv2.resize(inside, (cells.width, cells.height), interpolation=cv2.INTER_AREA)
