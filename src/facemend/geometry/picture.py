"""A picture that is read a part at a time, so that finding one face never converts a whole frame."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from facemend.arrays import Floats, Mask, Rgb

BURST_PIXELS, BURST_FACES = 16_000_000, 16  # at most, which bounds the memory
SHORTEST_BURST = 2


class Box(NamedTuple):
    """Whole pixels; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @classmethod
    def around(cls, points: Floats, margin: float = 0) -> "Box":
        """The smallest box that holds these (x, y) points and a margin."""
        (left, top), (right, bottom) = np.floor(points.min(0) - margin), np.ceil(points.max(0) + margin) + 1
        return cls(int(left), int(top), int(right), int(bottom))

    @classmethod
    def of(cls, mask: Mask, origin: tuple[int, int] = (0, 0)) -> "Box":
        """The smallest box that holds a mask whose top-left pixel is at `origin`; empty if the mask is."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(origin[0] + left, origin[1] + top, origin[0] + left + width, origin[1] + top + height)

    @classmethod
    def enclosing(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.left + right, self.top + down, self.right + right, self.bottom + down)

    def inside(self, outer: "Box") -> "Box":
        """This box in the coordinates of one that holds it."""
        return Box(self.left - outer.left, self.top - outer.top, self.right - outer.left, self.bottom - outer.top)

    def within(self, size_wh: tuple[int, int]) -> "Box":
        """The part that lies in a picture of this size; it may be empty."""
        return Box(max(self.left, 0), max(self.top, 0), min(self.right, size_wh[0]), min(self.bottom, size_wh[1]))


class Patch(NamedTuple):
    """Part of a picture's mask."""

    box: Box
    mask: Mask

    def trimmed(self) -> "Patch":
        box = Box.of(self.mask, self.box[:2])
        return Patch(box, self.mask[box.inside(self.box).slices])


class Picture(Protocol):
    """A photo or a video frame, in the coordinates in which it is displayed."""

    @property
    def size_wh(self) -> tuple[int, int]: ...

    def read(self, box: Box, size_wh: tuple[int, int]) -> Rgb:
        """The pixels in `box`, which lies inside the picture, shrunk to `size_wh`. Don't write to the result."""
        ...

    def add(self, box: Box, change: Floats) -> None:
        """Add `change`, float32 [box.height, box.width, 3] in 8-bit RGB levels. Where it is 0 nothing changes."""
        ...

    def put(self, box: Box, pixels: Rgb, where: Mask) -> None:
        """Replace the pixels of `box` that are in `where`. Unlike adding a difference, it leaves no trace of them."""
        ...


def burst_length(size_wh: tuple[int, int], faces: int = 1) -> int:
    """How many frames a stage of a video job takes in a row. Changing stage at each frame empties the CPU's caches."""
    return max(min(BURST_PIXELS // (size_wh[0] * size_wh[1]), BURST_FACES // max(faces, 1)), SHORTEST_BURST)


def shrink(pixels: Rgb, size_wh: tuple[int, int]) -> Rgb:
    """Resize without aliasing. Halving is OpenCV's fast path, several times quicker than a general area average."""
    width, height = size_wh
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return pixels if pixels.shape[:2] == (height, width) else cv2.resize(pixels, size_wh)


class ArrayPicture:
    """A `Picture` over an RGB array. The caller's array is never written to: the first change copies it."""

    def __init__(self, pixels: Rgb) -> None:
        self.pixels = pixels
        self._owned = False

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def read(self, box: Box, size_wh: tuple[int, int]) -> Rgb:
        return shrink(self.pixels[box.slices], size_wh)

    def add(self, box: Box, change: Floats) -> None:
        self._own()[box.slices] = cv2.add(self.pixels[box.slices], change, dtype=cv2.CV_8U)

    def put(self, box: Box, pixels: Rgb, where: Mask) -> None:
        np.copyto(self._own()[box.slices], pixels, where=where[..., None])

    def _own(self) -> Rgb:
        if not self._owned:
            self.pixels, self._owned = self.pixels.copy(), True
        return self.pixels
