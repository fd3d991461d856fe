"""How much a mended video flickers, beside mending each frame alone: python benchmarks/flicker.py CLIPS.zip

Each labelled clip gets a cover that moves with the face. In the face's own window, flicker is the mean change under the
cover from one frame to the next, in grey levels, and the mask's is the share of it that changes. The clean clip and its
true cover show how much of each is real motion.
"""

import sys
from collections.abc import Iterable

import cv2
import numpy as np

import facemend
from facemend.arrays import Floats, Mask, Points, Rgb
from facemend.geometry.crops import crop
from facemend.geometry.picture import ArrayPicture
from facemend.geometry.windows import upright
from facemend.train.data.pack import Pack

CLIPS = 8
COVERS = {
    "scribble": lambda canvas, p: cv2.polylines(canvas, [p[[2, 29, 14, 48, 12]]], False, 1, 7),
    "blot": lambda canvas, p: cv2.fillPoly(canvas, [p[[2, 29, 14, 11, 8, 5]]], 1),
}


def cover(kind: str, frame: Rgb, points: Points) -> Mask:
    return COVERS[kind](np.zeros(frame.shape[:2], np.uint8), points.round().astype(np.int32)) > 0


def aligned(frames: Iterable[Rgb], points: Points) -> Floats:
    crops = [crop(ArrayPicture(frame), upright(each), 160) for frame, each in zip(frames, points, strict=True)]
    return np.array(crops, float).mean(3)


def as_pictures(masks: Iterable[Mask]) -> list[Rgb]:
    return [np.dstack([mask.astype(np.uint8) * 255] * 3) for mask in masks]


def main() -> None:
    pack = Pack(sys.argv[1])
    print("| Cover | Mended | Flicker | Mask's flicker, % | Error |\n" + "|---" * 5 + "|")
    for kind in COVERS:
        scores: dict[str, list[tuple[float, ...]]] = {"frame by frame": [], "as a video": [], "the truth": []}
        for number in np.linspace(0, len(pack) - 1, CLIPS).astype(int):
            frames, points = pack.clip(number), pack.labels["points"][pack.rows(number)].astype(float)
            covers = [cover(kind, *pair) for pair in zip(frames, points, strict=True)]
            covered = [np.where(m[..., None], np.uint8([40, 150, 220]), f) for m, f in zip(covers, frames, strict=True)]
            under, truth = (aligned(as_pictures(covers), points) > 127).all(0), aligned(frames, points)
            results = map(facemend.restore, covered), facemend.restore_video(covered)
            versions = [zip(*((each.image, each.mask) for each in way), strict=True) for way in results]
            for way, (images, masks) in zip(scores, [*versions, (frames, covers)], strict=True):
                image, mask = aligned(images, points), aligned(as_pictures(masks), points)
                flicker, mask_change = np.abs(np.diff(image[:, under], axis=0)), np.abs(np.diff(mask, axis=0))
                error = np.abs(image - truth)[:, under]
                scores[way].append((flicker.mean(), 100 * mask_change.mean() / mask.mean(), error.mean()))
        for way, values in scores.items():
            print(f"| {kind} | {way} | " + " | ".join(f"{value:.1f}" for value in np.mean(values, 0)) + " |")


if __name__ == "__main__":
    main()
