"""FAB's deblurrer on one face, in a photo or in a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import cv2
import numpy as np

from facemend.arrays import Floats, Points, Rgb
from facemend.faces.landmarks import read_both_ways, view, with_features
from facemend.geometry.crops import bounds, crop, to_source, uncrop
from facemend.geometry.edges import edge_map
from facemend.geometry.face import Face
from facemend.geometry.picture import ArrayPicture, Picture
from facemend.geometry.windows import FACE_MARGIN, alignment, half_side, into, inverse, zoomed_out
from facemend.models.loader import Models
from facemend.models.networks import Deblurrer, Landmarker

Extent = Literal["head", "face", "points"]
"""What to deblur: the face with its hair, the face alone, or that as coarsely as a video's points allow."""

HEAD_MARGIN = 2.2  # in squares around the points, a window that holds the hair
CLOSE_ZOOM = 0.7  # of the upright window: just the face
LEAST_STREAK_PIXELS = 2.5  # the coarse pixels of a tiny face gauge as a shorter streak
FADE = 0.14  # of the window's half side
FIDELITY = 0.5  # more would trust the gauge too far where a head turns as it moves
ALIKE, UNLIKE, MISMATCH_SPAN = 20, 35, 57  # levels between two frames' crops, and the pixels they are pooled over
CONTEXT = 2  # views that the network takes beside the blurred one


@dataclass(frozen=True)
class Moment:
    """The same face in another frame."""

    picture: Picture
    points: Points


@dataclass(frozen=True)
class Blurred:
    """What the deblurrer is shown of a face."""

    extent: Extent
    window: Floats
    views: list[Rgb]
    """The blurred crop is the last."""
    edges: Floats | None
    streak: Floats
    """(x, y) in the crop's pixels."""


@dataclass(frozen=True)
class Sharpening:
    window: Floats
    seen: Rgb
    """The blurred crop."""
    change: Floats
    """What deblurring adds to it, in levels."""
    streak: Floats
    """(x, y) in the crop's pixels."""
    state: Floats
    """The network's, for the next frame."""

    @property
    def to_picture(self) -> Floats:
        return to_source(self.window, len(self.seen))


def gauge_view(picture: Picture, window: Floats, models: Models) -> Rgb:
    # Beyond the picture's edge it is reflected, since a repeated edge is itself a streak.
    return crop(picture, window, models.streak_gauge.size, cv2.BORDER_REFLECT, cv2.INTER_LINEAR)


def gauge(picture: Picture, window: Floats, models: Models) -> Floats:
    """The streak of the face in this upright window, as (x, y) in the window's coordinates. It has no sign."""
    return models.streak_gauge([gauge_view(picture, window, models)])[0]


def gauge_closely(faces: Sequence[tuple[Picture, Floats]], models: Models) -> list[Floats]:
    """`gauge` for each window, without hair and background. It misses fewer streaks, but raises more false alarms."""
    views = [gauge_view(picture, zoomed_out(window, CLOSE_ZOOM), models) for picture, window in faces]
    return [CLOSE_ZOOM * streak for streak in models.streak_gauge(views)]


def streaked(image: Rgb | Floats, streak: Floats) -> Floats:
    """The image smeared along a centred streak, which is (x, y) in its pixels."""
    reach = int(math.hypot(*streak) / 2) + 2
    path = np.linspace(-0.5, 0.5, 4 * reach)[:, None] * streak
    shares = np.maximum(1 - np.abs(path[..., None] - np.arange(-reach, reach + 1)), 0)
    return cv2.filter2D(image, -1, shares[:, 1].T @ shares[:, 0] / len(path), borderType=cv2.BORDER_REPLICATE)


def deblurrer_for(extent: Extent, models: Models) -> Deblurrer:
    return models.quick_deblurrer if extent == "points" else models.deblurrer


def cut_out(
    picture: Picture,
    face: Face,
    streak: Floats,
    models: Models,
    extent: Extent,
    *,
    others: Sequence[Moment] = (),
    edges: Floats | None = None,
) -> Blurred:
    """`face` is as read from the blurred picture, and `streak` as gauged in its window.

    A video adds `others` to borrow detail from, the best first, and the predicted `edges`.
    """
    network = deblurrer_for(extent, models)
    # The network is convolutional, so it can see more than its own window, or see that more coarsely.
    rim = 8 * max(round((HEAD_MARGIN / network.margin - 1) * network.size / 16), 0) if extent == "head" else 0
    own, kernel = (network.coarse_size, cv2.INTER_LINEAR) if extent == "points" else (network.size, cv2.INTER_CUBIC)
    size = own + 2 * rim
    window = zoomed_out(face.window, network.margin / FACE_MARGIN * size / own)
    seen, in_pixels = crop(picture, window, size, kernel=kernel), streak * (own / 2 * FACE_MARGIN / network.margin)
    context = [
        crop(other.picture, alignment(face.points, other.points) @ window, size, kernel=kernel)
        for other in others[:CONTEXT]
    ]
    if extent == "head" or len(context) < CONTEXT:
        # Given the same view three times, the network would take the face to be at rest, and hardly change it.
        stand_in = streaked(seen, in_pixels)
        if extent == "head":  # the picture gains by this, but not the points
            context = [_registered(other, seen, stand_in, in_pixels) for other in context]
        context += [stand_in] * (CONTEXT - len(context))
    if network.guided or (extent != "points" and not others):  # with no frames to borrow from, edges tell much
        edges = np.pad(face_edges(face, network) if edges is None else edges, rim // 2)
    return Blurred(extent, window, [*context[::-1], seen], edges, in_pixels)


def sharpen(blurred: Blurred, models: Models, state: Floats | None = None) -> Sharpening:
    """A video adds the last frame's `state`."""
    seen, streak = blurred.views[-1], blurred.streak
    change, state = deblurrer_for(blurred.extent, models)(blurred.views, blurred.edges, streak, state)
    if blurred.extent == "head":  # a step towards a result that, streaked again, is the input: less is made up
        grey, restored = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (seen, seen + change))
        change += FIDELITY * streaked(grey - streaked(restored, streak), streak)[..., None]
    return Sharpening(blurred.window, seen, change, streak, state)


def face_edges(face: Face, network: Deblurrer) -> Floats:
    """The face's edge map in the deblurrer's own window."""
    return edge_map(into(face.window, face.points) * (FACE_MARGIN / network.margin), network.size // 2)


def _registered(other: Rgb, seen: Rgb, stand_in: Rgb, streak: Floats) -> Rgb:
    """Another frame's crop, bent to match this one's turn and expression."""
    # Streaked alike, or the flow would stretch its sharp edges to mimic the blur.
    greys = cv2.cvtColor(seen, cv2.COLOR_RGB2GRAY), streaked(cv2.cvtColor(other, cv2.COLOR_RGB2GRAY), streak)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(*greys, None)  # type: ignore[call-overload]
    # Where it shows something else, such as another background, the network would draw that in as a ghost.
    mismatch = cv2.absdiff(greys[0], _bent(greys[1], flow, cv2.INTER_LINEAR))
    mismatch = cv2.stackBlur(mismatch, (MISMATCH_SPAN, MISMATCH_SPAN)).astype(np.float32)
    unlike = np.clip((mismatch - ALIKE) / (UNLIKE - ALIKE), 0, 1)
    return cv2.blendLinear(_bent(other, flow, cv2.INTER_CUBIC), stand_in, 1 - unlike, unlike)


def _bent(image: Rgb, flow: Floats, kernel: int) -> Rgb:
    return cv2.remap(image, flow, None, kernel | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)


def read_sharpened(
    faces: Sequence[Face], sharpenings: Sequence[Sharpening], network: Landmarker, models: Models
) -> list[Face]:
    """Blurred faces read again with the deblurrer's change added, lids and lips too."""
    sharp = [ArrayPicture(cv2.add(each.seen, each.change, dtype=cv2.CV_8U)) for each in sharpenings]
    to_pictures = np.array([each.to_picture for each in sharpenings])
    windows = list(inverse(to_pictures) @ np.array([face.window for face in faces]))
    views = [view(picture, window, network.size) for picture, window in zip(sharp, windows, strict=True)]
    better = with_features(sharp, read_both_ways(views, windows, faces[0].picture_wh, network), models)
    return [
        # The networks can't know that this sharpness was restored, so the errors are partly the blurred reading's.
        replace(new.moved(matrix), errors=(new.errors * half_side(matrix) + blurred.errors) / 2)
        for blurred, new, matrix in zip(faces, better, to_pictures, strict=True)
    ]


@cache
def _fade(size: int) -> Floats:
    """1 in the middle and 0 at a rounded rim, so that no box shows."""
    powers = ((np.arange(size, dtype=np.float32) + 0.5) * (2 / size) - 1) ** 4
    inwards = np.clip((1 - (powers + powers[:, None]) ** 0.25) / FADE, 0, 1)
    return inwards * inwards * (3 - 2 * inwards)


def paste_change(picture: Picture, change: Floats, window: Floats, strength: Floats | float = 1) -> None:
    """Only the difference is resampled, so a face larger than the network's window keeps its own fine detail."""
    box = bounds(window).within(picture.size_wh)
    if not box.empty:
        kernel = cv2.INTER_CUBIC if box.width < 3 * len(change) else cv2.INTER_LINEAR
        share = (_fade(len(change)) * strength).astype(np.float32)
        picture.add(box, uncrop(change * share[..., None], window, box, kernel))
