"""The papers' scores, on NumPy arrays. Pictures are uint8 [height, width, 3], or floats in [0, 1]."""

import numpy as np
from numpy.typing import ArrayLike

from facemend.arrays import Floats, Mask, Points, Rgb
from facemend.geometry.schemes import scheme_of

BEST_PSNR = 60.0
"""What an exact copy scores, so that one of them can't make a mean infinite."""


def _unit(image: Rgb) -> Floats:
    return image / 255 if image.dtype == np.uint8 else image.astype(np.float64)


def grey(image: Rgb) -> Floats:
    """Luminance in [0, 1]. EdgeConnect's script, which FT-TDR's tables compare with, scores this."""
    from skimage.color import rgb2gray

    return rgb2gray(image)


def psnr(image: Rgb, truth: Rgb, where: Mask | None = None) -> float:
    """In dB, over the whole picture or the pixels of `where`."""
    from skimage.metrics import peak_signal_noise_ratio

    if where is not None:
        image, truth = image[where], truth[where]
    with np.errstate(divide="ignore"):
        return min(float(peak_signal_noise_ratio(_unit(truth), _unit(image), data_range=1)), BEST_PSNR)


def ssim(image: Rgb, truth: Rgb, window: int = 7) -> float:
    """With a flat square window, averaged over the channels. EdgeConnect's script takes `grey` and a window of 51."""
    from skimage.metrics import structural_similarity

    channels = -1 if image.ndim == 3 else None
    return float(
        structural_similarity(_unit(truth), _unit(image), data_range=1, win_size=window, channel_axis=channels)
    )


def mask_mae(mask: Floats, truth: Mask) -> float:
    """The mean absolute error, 0 to 1, of a mask or of its probabilities."""
    return float(np.abs(mask.astype(np.float64) - truth).mean())


def mask_iou(mask: Floats, truth: Mask) -> float:
    """Intersection over union, 0 to 1, with probabilities cut at a half. Two empty masks agree."""
    found, covered = mask > 0.5, truth > 0.5
    union = np.count_nonzero(found | covered)
    return np.count_nonzero(found & covered) / union if union else 1.0


def nme(points: Points, truth: Points) -> Floats:
    """[..., 68 or 98, 2] -> [...]: the mean distance, as a share of that between the true outer eye corners."""
    left, right = scheme_of(truth.shape[-2]).outer_eye_corners
    eyes = np.linalg.norm(truth[..., left, :] - truth[..., right, :], axis=-1)
    return np.linalg.norm(points - truth, axis=-1).mean(-1) / eyes


def failure_rate(errors: ArrayLike, threshold: float = 0.1) -> float:
    """The share of errors past the threshold. NaN, a face that wasn't found, is past every threshold."""
    return float(np.mean(~(np.asarray(errors) <= threshold)))


def auc(errors: ArrayLike, threshold: float = 0.1) -> float:
    """The exact area, 0 to 1, under the cumulative error distribution up to the threshold."""
    return float(np.mean(1 - np.fmin(errors, threshold) / threshold))
