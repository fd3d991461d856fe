"""The jobs on a photo's faces that need no inpainting: choosing them, their landmarks, and deblurring."""

import math
from dataclasses import dataclass, replace

import numpy as np

from facemend.arrays import Floats, Mask, Rgb
from facemend.errors import InputError
from facemend.faces import finding
from facemend.faces.confidence import detector_score, rated
from facemend.faces.landmarks import look, read_both_ways, view, with_features
from facemend.faces.moved import moved
from facemend.faces.sharpen import (
    LEAST_STREAK_PIXELS,
    cut_out,
    gauge,
    gauge_closely,
    paste_change,
    read_sharpened,
    sharpen,
)
from facemend.geometry.face import Face
from facemend.geometry.picture import ArrayPicture, Picture
from facemend.geometry.schemes import mean_shape
from facemend.geometry.windows import half_side, move, pixel_window, upright
from facemend.models.loader import Models
from facemend.options import Options

# Streaks in the window's coordinates: about 3% and 6% of the face's width.
VISIBLE_STREAK = 0.04  # about one sharp face in 200 gauges as much
HARMFUL_STREAK = 0.08  # a shorter one costs the points less than deblurring a single frame does
BLURRED_SHARE = 0.3  # of the plain reading, since a single frame deblurs less surely than a video


@dataclass(frozen=True, eq=False)
class Deblurred:
    image: Rgb
    """uint8 [height, width, 3]. Outside `mask` it is the input."""
    mask: Mask
    """bool [height, width]: the pixels that changed."""
    faces: tuple[Face, ...]
    """The faces that were checked, each with its `streak`."""

    @property
    def changed(self) -> bool:
        return bool(self.mask.any())


def aligned_window(size_wh: tuple[int, int]) -> Floats:
    """Where the face of a CelebA-HQ crop is."""
    if size_wh[0] != size_wh[1]:
        raise InputError(f"an aligned crop is square, not {size_wh[0]} x {size_wh[1]}; drop --aligned")
    return upright(move(pixel_window(size_wh[0]), mean_shape()))


def faces_in(picture: Picture, options: Options, models: Models) -> tuple[list[Face], list[Face]]:
    """The faces that the options choose, and all the faces."""
    if options.aligned:
        (face,) = look(picture, [aligned_window(picture.size_wh)], models)
        faces = [rated(face, detector_score(picture, face, models))]
        return faces, faces
    found = finding.find(picture, models, options.sensitivity, options.min_face)
    everyone = finding.with_named(picture, found, options.faces, models)
    if options.only is None:
        return everyone, everyone
    if options.only == "largest":
        return sorted(everyone, key=lambda face: face.width)[-1:], everyone
    return [face for face in everyone if face.id in options.only], everyone


def landmarks_in(picture: Picture, options: Options, models: Models) -> list[Face]:
    """The chosen faces, with points more exact than mending needs."""
    chosen, _ = faces_in(picture, options, models)
    return [replace(polish(picture, face, models), focal_length=options.focal_length) for face in chosen]


def polish(picture: Picture, face: Face, models: Models) -> Face:
    """The face read again, as exactly as the networks can."""
    network = models.landmarker
    (plain,) = read_both_ways([view(picture, face.window, network.size)], [face.window], picture.size_wh, network)
    streak = gauge(picture, plain.window, models)
    if math.hypot(*streak) < HARMFUL_STREAK:
        (better,) = with_features([picture], [plain], models)
    else:
        sharpening = sharpen(cut_out(picture, plain, streak, models, "face"), models)
        (sharp,) = read_sharpened([plain], [sharpening], network, models)
        better = replace(sharp, points=sharp.points + BLURRED_SHARE * (plain.points - sharp.points))
    better = rated(better, detector_score(picture, plain, models))
    return replace(better, id=face.id, streak=math.hypot(*streak) * float(half_side(plain.window)))


def _is_streaked(picture: Picture, face: Face, streak: Floats, models: Models) -> bool:
    """Long hair can pass for a streak, so the face alone has to show it too."""
    length = math.hypot(*streak)
    if length < VISIBLE_STREAK or length * half_side(face.window) < LEAST_STREAK_PIXELS:
        return False
    return abs(float(gauge_closely([(picture, face.window)], models)[0] @ streak)) > length**2 / 2


def deblur_photo(pixels: Rgb, options: Options, models: Models) -> Deblurred:
    """Sharpens each chosen head that motion has streaked. Without one, the image is `pixels` itself."""
    source, result, faces = ArrayPicture(pixels), ArrayPicture(pixels), []
    for face in faces_in(source, options, models)[0]:
        streak = gauge(source, face.window, models)
        faces.append(replace(face, streak=math.hypot(*streak) * float(half_side(face.window))))
        if options.strength and _is_streaked(source, face, streak, models):
            # From the result so far, so that hair which two heads' windows share isn't sharpened twice.
            sharpening = sharpen(cut_out(result, face, streak, models, "head"), models)
            paste_change(result, sharpening.change, sharpening.window, options.strength * moved(face, sharpening, []))
    mask = np.zeros(pixels.shape[:2], bool) if result.pixels is pixels else (result.pixels != pixels).any(2)
    return Deblurred(result.pixels, mask, tuple(faces))
