"""How much a mended video flickers, beside mending each frame alone: python benchmarks/flicker.py CLIPS.zip

Each labelled clip gets a cover that moves with the face. Flicker is the mean change, in grey levels from one frame to
the next, of the result's error under the cover, in the face's own window. The mask's is the share of it that changes.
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
        scores: dict[str, list[tuple[float, ...]]] = {"as a video": [], "frame by frame": []}
        for number in np.linspace(0, len(pack) - 1, CLIPS).astype(int):
            frames, points = pack.clip(number), pack.labels["points"][pack.rows(number)].astype(float)
            covers = [cover(kind, *pair) for pair in zip(frames, points, strict=True)]
            covered = [np.where(m[..., None], np.uint8([40, 150, 220]), f) for m, f in zip(covers, frames, strict=True)]
            under = (aligned(as_pictures(covers), points) > 127).all(0)
            for way, results in zip(
                scores, (facemend.restore_video(covered), map(facemend.restore, covered)), strict=True
            ):
                images, masks = zip(*((result.image, result.mask) for result in results), strict=True)
                error = (aligned(images, points) - aligned(frames, points))[:, under]
                mask = aligned(as_pictures(masks), points)
                changes = (
                    np.abs(np.diff(error, axis=0)).mean(),
                    100 * np.abs(np.diff(mask, axis=0)).mean() / mask.mean(),
                )
                scores[way].append((*changes, np.abs(error).mean()))
        for way, values in scores.items():
            print(f"| {kind} | {way} | " + " | ".join(f"{value:.1f}" for value in np.mean(values, 0)) + " |")


if __name__ == "__main__":
    main()
