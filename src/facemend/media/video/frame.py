"""A decoded frame, read and changed a region at a time in its own pixel format."""

import math
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from numpy.typing import NDArray

from facemend.arrays import Floats, Mask, Rgb
from facemend.geometry.picture import Box, shrink
from facemend.media.video.colour import layout_of
from facemend.media.video.filters import twin_of
from facemend.media.video.orientation import Orientation

Plane = NDArray[Any]

_COLOUR = slice(3)
_OPAQUE = 250  # lossy coding leaves an opaque plane a little short of 255
_SPARSE_FROM = 16  # times shrunk; then 64 evenly spread samples stand for a cell, and most rows are never fetched


class VideoFrame:
    """A `Picture` with a time. `stored` is PyAV's frame, in a planar format and not yet turned for display."""

    def __init__(self, stored: av.VideoFrame, orientation: Orientation) -> None:
        self.stored = stored
        self.time = stored.time or 0.0
        self.size_wh = orientation.size((stored.width, stored.height))
        self._orientation = orientation
        self._layout = layout_of(stored)
        self._views: list[Plane] = []

    def read(self, box: Box, size_wh: tuple[int, int]) -> Rgb:
        box, size_wh = self._orientation.stored_box(box, self.size_wh), self._orientation.size(size_wh)
        luma, *chroma = self._planes()
        small = _sample([luma], (1, 1), box, size_wh) + _sample(chroma, self._layout.chroma_step_xy, box, size_wh)
        rgb = cv2.transform(cv2.merge(small), self._layout.to_rgb)
        return self._orientation.displayed(rgb if self._layout.bits == 8 else cv2.convertScaleAbs(rgb))

    def add(self, box: Box, change: Floats) -> None:
        if box.empty:
            return
        box, change = self._orientation.stored_box(box, self.size_wh), self._orientation.stored(change)
        luma, *chroma = self._writable_planes()
        self._add_to(luma[box.slices], change, self._layout.from_rgb[:1])
        cells, means = _cell_means(change, self._layout.chroma_step_xy, box, luma.shape[::-1])
        if means is not None:
            for plane, weights in zip(chroma, self._layout.from_rgb[1:], strict=True):
                self._add_to(plane[cells.slices], means, weights[None])

    def put(self, box: Box, pixels: Rgb, where: Mask) -> None:
        """A chroma sample that a replaced pixel shares with its neighbours is replaced too."""
        box, layout = self._orientation.stored_box(box, self.size_wh), self._layout
        new = self._orientation.stored(cv2.merge([*cv2.split(pixels), where.view(np.uint8)])).astype(np.float32)
        planes = self._writable_planes()
        cells = _cell_means(new, layout.chroma_step_xy, box, planes[0].shape[::-1])
        for plane, (part, values), weights, black in zip(
            planes, [(box, new), cells, cells], layout.from_rgb, layout.black, strict=False
        ):
            if values is not None:
                samples = np.clip(values[..., :3] @ weights + black + 0.5, 0, 2**layout.bits - 1)
                np.copyto(plane[part.slices], samples, "unsafe", where=values[..., 3] > 0)

    def copy(self) -> "VideoFrame":
        """A frame that can be changed without changing this one."""
        return VideoFrame(twin_of(self.stored), self._orientation)

    def is_see_through(self) -> bool:
        """Whether any pixel is, by an alpha plane."""
        alpha = self._planes(slice(3, 4))
        return bool(alpha) and bool(alpha[0].min() >> (self._layout.bits - 8) < _OPAQUE)

    def _add_to(self, samples: Plane, change: Floats, weights: Floats) -> None:
        difference = cv2.transform(change, weights)
        if self._layout.bits == 8:
            samples[:] = cv2.add(samples, difference, dtype=cv2.CV_8U)
        else:
            np.minimum(cv2.add(samples, difference, dtype=cv2.CV_16U), 2**self._layout.bits - 1, out=samples)

    def _writable_planes(self) -> list[Plane]:
        self._views = []  # PyAV won't move pixels that an array still shows
        # The decoder may still be predicting from these pixels, or a copy may share them; if so, this copies them.
        self.stored.make_writable()
        return self._planes()

    def _planes(self, which: slice = _COLOUR) -> list[Plane]:
        if not self._views:
            self._views = [_view(plane, self._layout.bits) for plane in self.stored.planes]
        return self._views[which]


def _view(plane: VideoPlane, bits: int) -> Plane:
    rows = np.frombuffer(cast(bytes, plane), np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)
    return rows[:: 1 if plane.line_size > 0 else -1, : plane.width]


def _sample(planes: list[Plane], step_xy: tuple[int, int], box: Box, size_wh: tuple[int, int]) -> list[Plane]:
    """`box`, which is in luma pixels, from planes with one sample in each cell of `step_xy` pixels.

    Exact halvings, OpenCV's fast path, do most of the shrinking; a warp does the rest and the fractional offsets.
    """
    if not planes:
        return []
    (step_x, step_y), (width, height), (rows, columns) = step_xy, size_wh, planes[0].shape
    scale_x, scale_y = box.width / step_x / width, box.height / step_y / height
    if (step_x, step_y, scale_x, scale_y) == (1, 1, 1, 1):
        return [plane[box.slices] for plane in planes]
    factor = 1 << max(int(min(scale_x, scale_y)).bit_length() - 1, 0)
    left, right = _span(box.left / step_x, box.right / step_x, factor, columns)
    top, bottom = _span(box.top / step_y, box.bottom / step_y, factor, rows)
    to_halved = np.array(
        [
            [scale_x / factor, 0, (box.left / step_x - left + scale_x / 2) / factor - 0.5],
            [0, scale_y / factor, (box.top / step_y - top + scale_y / 2) / factor - 0.5],
        ]
    )
    halved_wh, flags = ((right - left) // factor, (bottom - top) // factor), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    parts = [plane[top:bottom, left:right] for plane in planes]
    if factor >= _SPARSE_FROM:
        parts = [cv2.resize(part, (4 * halved_wh[0], 4 * halved_wh[1])) for part in parts]
    halved = (shrink(part, halved_wh) for part in parts)
    return [cv2.warpAffine(part, to_halved, size_wh, None, flags, cv2.BORDER_REPLICATE) for part in halved]


def _span(start: float, stop: float, multiple: int, limit: int) -> tuple[int, int]:
    """Whole samples, a multiple in number, that cover `start` to `stop` as far as 0 to `limit` allows."""
    count = min(math.ceil((stop - int(start)) / multiple), limit // multiple) * multiple
    first = min(int(start), limit - count)
    return first, first + count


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
