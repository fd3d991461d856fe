"""A portrait to try things on: Eileen Collins, by NASA, in the public domain. Covers and blur are added here."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facemend.arrays import Floats, Rgb

RATE = 25


def portrait() -> Rgb:
    """512 x 512; the face is about 95 px wide, around (224, 128)."""
    with Image.open(Path(__file__).parent / "assets" / "astronaut.jpg") as image:
        return np.array(image.convert("RGB"))


def covered_portrait() -> Rgb:
    """The portrait under a scribble and a caption."""
    pixels, along = portrait(), np.linspace(0, 1, 200)
    scribble = np.column_stack([224 + 30 * np.sin(along * 19), 124 + 40 * along + 5 * np.cos(along * 19)])
    cv2.polylines(pixels, [np.int32(scribble * 8)], False, (20, 190, 70), 3, cv2.LINE_AA, 3)  # type: ignore[list-item]
    return cv2.putText(pixels, "PROOF", (186, 96), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (30, 80, 235), 2, cv2.LINE_AA)


def sway(time: float) -> Floats:
    """Where `shaken` has moved the picture to, at a time in frames. It starts at rest."""
    return np.sin(np.pi * time / 50) ** 2 * np.array([34 * np.sin(time * 0.55), 12 * np.sin(time * 0.4)])


def shaken(pixels: Rgb, frames: int = 50, shutter: float = 0.8) -> Iterator[Rgb]:
    """The picture as a shaking camera would film it, with the shutter open for this share of each frame."""
    for frame in range(frames):
        moments = frame + np.linspace(-0.5, 0.5, 16 if shutter else 1) * shutter
        exposure = np.zeros(pixels.shape, np.float32)
        for moment in moments:
            shift = np.column_stack([np.eye(2), sway(moment)])
            cv2.accumulate(cv2.warpAffine(pixels, shift, pixels.shape[1::-1], borderMode=cv2.BORDER_REFLECT), exposure)
        yield cv2.convertScaleAbs(exposure, alpha=1 / len(moments))
