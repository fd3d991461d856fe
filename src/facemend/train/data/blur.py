"""FAB's Blurred-300VW from any pack of labelled clips: a long exposure, mimicked by following the optical flow."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from facemend.arrays import Floats, Points, Rgb
from facemend.errors import InputError
from facemend.geometry.schemes import scheme_of
from facemend.train.data.pack import Clip, Pack
from facemend.train.data.sources import Progress
from facemend.train.metrics import nme

SUBFRAMES = 20


def motion_intensity(points: Points) -> float:
    """[frames, count, 2] -> how far the left eye moves in a frame, in distances between the outer eye corners."""
    scheme = scheme_of(points.shape[1])
    left, right = scheme.outer_eye_corners
    steps = np.linalg.norm(np.diff(points[:, scheme.left_eye].mean(1), axis=0), axis=1)
    return float(steps.mean() / np.linalg.norm(points[:, left] - points[:, right], axis=1).mean())


def blur_intensity(points: Points) -> Floats:
    """For each frame but the first and last, the points' mean path during its exposure, in the same unit."""
    return nme(points[:-2], points[1:-1]) + nme(points[2:], points[1:-1])


def _between(first: Rgb, second: Rgb, flow: cv2.DISOpticalFlow) -> Floats:
    """The sum of the subframes between two frames. Each blends both frames, moved along the flow to its moment."""
    a, b = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (first, second))
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in a.shape[::-1])))
    total = np.zeros(first.shape, np.float32)
    for frame, start, end in ((first, a, b), (second, b, a)):
        motion = flow.calc(start, end, None)  # type: ignore[call-overload]
        for step in range(SUBFRAMES // 2):
            moment = (step + 0.5) / (SUBFRAMES // 2)
            moved = cv2.remap(frame, grid - moment * motion, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            total += np.float32(1 - moment) * moved
    return total


def blurred(frames: Sequence[Rgb]) -> list[Rgb]:
    """For each three adjacent frames, the mean of 20 subframes. Its middle moment is the middle frame."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    sums = (_between(first, second, flow) for first, second in pairwise(frames))
    return [cv2.convertScaleAbs(before + after, alpha=1 / SUBFRAMES) for before, after in pairwise(sums)]


def blurred_clips(pack: Pack, keep: float, challenge: float, progress: Progress = iter) -> Iterator[Clip]:
    """The share `keep` of the clips that move most. The blurriest share `challenge` of their frames is flagged."""
    if not pack.has_clips or pack.has_sharp:
        raise InputError(f"{pack.path}: blurring needs a pack of sharp clips, which `facemend data videos` makes")
    points = pack.label("points")
    rows = {index: found for index in range(len(pack)) if len(found := pack.rows(index)) >= 3}
    motion = {index: motion_intensity(points[found]) for index, found in rows.items()}
    chosen = sorted(sorted(motion, key=lambda index: -motion[index])[: math.ceil(keep * len(motion))])
    if not chosen:
        return
    blur = {index: blur_intensity(points[rows[index]]) for index in chosen}
    least = np.quantile(np.concatenate(list(blur.values())), 1 - challenge) if challenge else np.inf
    for index in progress(chosen):
        frames = pack.clip(index)
        labels = {name: column[rows[index][1:-1]] for name, column in pack.labels.items() if name != "run"}
        labels |= {
            "motion": np.full(len(frames) - 2, motion[index]),
            "blur": blur[index],
            "challenge": blur[index] >= least,
        }
        yield Clip(blurred(frames), labels, sharp=frames[1:-1])
