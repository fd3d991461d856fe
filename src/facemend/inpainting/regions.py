"""Small tools for masks, and for values that are known only in places."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facemend.arrays import Floats, Mask
from facemend.geometry.picture import Box, Patch

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
MOST_SPREAD = 500_000  # pixels
NEAR_ENOUGH = 0.05  # the share of known pixels at which they count as much as those twice as far away


def depth(mask: Mask) -> Floats:
    """Each pixel's distance from the outside."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)


def grown(mask: Mask, radius: float) -> Mask:
    """With the pixels within `radius`: 1 adds the four neighbours, and 1.5 all eight."""
    if radius > 4:  # from here on, distances are quicker than a kernel
        return depth(~mask) <= radius
    offsets = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(offsets, offsets[:, None]) <= radius
    return cv2.dilate(mask.view(np.uint8), disc.view(np.uint8)).view(bool)


def shrunk(mask: Mask, radius: float) -> Mask:
    return ~grown(~mask, radius)


def labelled(mask: Mask) -> tuple[int, NDArray[Any]]:
    """The number of blobs plus one, and each pixel's blob, which is 0 outside the mask."""
    return cv2.connectedComponents(mask.view(np.uint8))


def blobs_touching(mask: Mask, seeds: Mask, at_least: int = 1) -> Mask:
    count, labels = labelled(mask)
    keep = np.bincount(labels[seeds & mask], minlength=count) >= at_least
    return keep.take(labels)


def border(shape: tuple[int, ...]) -> Mask:
    edge = np.ones(shape, bool)
    edge[1:-1, 1:-1] = False
    return edge


def holes_in(mask: Mask) -> Mask:
    """What the mask encloses."""
    return ~mask & ~blobs_touching(~mask, border(mask.shape))


def laid(patches: Iterable[Patch], box: Box) -> Mask:
    """The patches as they fall on `box`."""
    mask = np.zeros((box.height, box.width), bool)
    for patch in patches:
        shared = patch.box.inside(box).within(box.size_wh)
        if not shared.empty:
            mask[shared.slices] |= patch.mask[shared.inside(patch.box.inside(box)).slices]
    return mask


def as_patches(mask: Mask) -> list[Patch]:
    """One patch, or none for an empty mask."""
    box = Box.of(mask)
    return [] if box.empty else [Patch(box, mask[box.slices].copy())]


def some(values: NDArray[Any], count: int) -> NDArray[Any]:
    return values[:: max(len(values) // count, 1)]


def colours_in(pixels: NDArray[Any], where: Mask, count: int = 4000) -> NDArray[Any]:
    """About `count` of the pixels in `where`. They are picked, not resampled, so that no two colours mix."""
    every = slice(None, None, max(int((np.count_nonzero(where) / count) ** 0.5), 1))
    return pixels[every, every][where[every, every]]


def blurred(image: Floats, sigma: float) -> Floats:
    """A Gaussian blur whose cost doesn't grow with its width."""
    if sigma < 3:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    # Going down and up again blurs by a variance of 2 already.
    return cv2.pyrUp(blurred(cv2.pyrDown(image), (sigma**2 - 2) ** 0.5 / 2), dstsize=image.shape[1::-1])


def spread(values: Floats, known: Mask, at: tuple[NDArray[Any], ...] | None = None) -> Floats:
    """The smoothed known values, [height, width, up to 3], carried on into the rest from as near as there are any.

    With `at`, rows and columns, only those pixels are returned, which is quicker, and coarser in a large picture.
    """
    channels = values.size // known.size
    weighted = cv2.merge([values, *[np.full(known.shape, 255, values.dtype)] * (4 - channels)])
    weighted = cv2.copyTo(weighted, known.view(np.uint8))
    step = 2
    while at and weighted.size > 4 * MOST_SPREAD:
        weighted, step = cv2.pyrDown(weighted), 2 * step
    pyramid = [cv2.pyrDown(weighted.astype(np.float32, copy=False))]
    del weighted  # hundreds of megabytes, in a large scan
    while max(pyramid[-1].shape[:2]) > 4:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    mean = np.full_like(pyramid[-1], pyramid[-1].mean((0, 1)))
    for level in reversed(pyramid):
        coarser = mean if level is pyramid[-1] else cv2.pyrUp(mean, dstsize=level.shape[1::-1])
        mean = cv2.scaleAdd(coarser, NEAR_ENOUGH, level)
        mean = cv2.divide(mean, cv2.merge([cv2.extractChannel(mean, 3) + 1e-20] * 4), scale=255)
    mean = cv2.merge(cv2.split(mean)[:channels])
    return mean[at[0] // step, at[1] // step] if at else cv2.pyrUp(mean, dstsize=known.shape[::-1])


def mixed(one: Floats, other: Floats, share: Floats) -> Floats:
    """`share` [height, width] of the other."""
    share = share.astype(np.float32, copy=False)
    return cv2.blendLinear(one, other, 1 - share, share)
