"""Face masks: surgical, cloth, folded and cupped respirators, neck gaiters, and photographed cut-outs."""

# ruff: noqa: RUF005 (a list added to an array is an offset, not a concatenation)

import cv2
import numpy as np
from numpy.random import Generator

from facemend.arrays import Floats
from facemend.train.corrupt.drawing.canvas import (
    SIDE,
    Layer,
    Plane,
    Props,
    blurred,
    clouds,
    coordinates,
    curve,
    fabric,
    face,
    filled,
    lines,
    lit,
    loop,
    oval,
    rounded,
    spread,
)
from facemend.train.corrupt.drawing.shapes import text

STYLES = {"surgical": 0.26, "cloth": 0.22, "folded": 0.13, "cupped": 0.1, "gaiter": 0.05, "photo": 0.24}
# Blue, pale blue, green, pink, yellow, white twice and black twice.
DISPOSABLE = (
    (0.45, 0.68, 0.85), (0.68, 0.81, 0.9), (0.5, 0.76, 0.7), (0.92, 0.72, 0.76), (0.9, 0.85, 0.55),
    (0.93, 0.93, 0.94), (0.8, 0.81, 0.83), (0.07, 0.07, 0.08), (0.16, 0.17, 0.2),
)  # fmt: skip


def _anchors(rng: Generator, style: str) -> Floats:
    """Left, middle and right of the top edge, then of the bottom edge."""
    points, sag = face(), rng.uniform(0, 1)
    top = rng.uniform(122, 150) if rng.random() < 0.87 else rng.uniform(166, 178)  # or slipped under the nose
    inset = rng.uniform(10, 24) if style == "cupped" else rng.uniform(-7, 10)
    side = max(top + 4, 138) + sag * (28 if style in ("cupped", "folded") else 14)
    jaw = points[4] + [inset / 2 - 2, rng.uniform(-2, 14)]
    left = np.array([[points[1, 0] + inset, side], jaw])
    right = [SIDE, 0] + left * [-1, 1]
    chin = points[8] + [0, rng.uniform(-3, 24)]
    return np.array([left[0], [128, top], right[0], left[1], chin, right[1]]) + rng.normal(0, 2.2, (6, 2))


def _edges(rng: Generator, anchors: Floats, style: str) -> tuple[Floats, Floats]:
    """The top edge from left to right, and the whole outline."""
    left, top, right, left_jaw, chin, right_jaw = anchors
    pinch = [0, rng.uniform(-3, 7)]  # where a wire is pressed to the nose
    upper = curve([left, (left + top) / 2 + pinch, top, (right + top) / 2 + pinch, right])
    if style == "gaiter":
        lower = np.array([right + [3, 30], [rng.uniform(175, 205), 270], [rng.uniform(50, 80), 270], left + [-3, 30]])
    else:
        bulge = rng.uniform(2, 9)
        under = [(right_jaw + chin) / 2 + bulge, chin, (left_jaw + chin) / 2 + [-bulge, bulge]]
        lower = np.array([right, right_jaw, *under, left_jaw, left])
    if style == "cupped":
        return upper, loop([left, (left + top) / 2 - 4, top, (right + top) / 2 + [4, -4], *lower[:-1]])
    return upper, np.vstack([upper, lower if style == "folded" and rng.random() < 0.5 else curve(lower)])


def _relief(rng: Generator, alpha: Plane, style: str) -> Plane:
    x, y = coordinates()
    across = x - float(rng.normal(128, 6))
    nose = np.exp(-((across / 20) ** 2) - ((y - 158) / 30) ** 2) * float(rng.uniform(2, 16))
    height = rounded(alpha, rng.uniform(15, 60)) * float(rng.uniform(0.3, 0.9)) + nose
    height += clouds(rng, int(rng.integers(4, 10)), int(rng.integers(8, 22))) * float(rng.uniform(0.2, 1.6))
    if style in ("surgical", "gaiter") or (style == "cloth" and rng.random() < 0.3):
        # Pleats fan out over the nose and gather at the sides.
        fanned = (y - 185) * (1 + (across / 95) ** 2) + across**2 * float(rng.uniform(0, 0.005)) + 2 * clouds(rng, 4)
        height += blurred(fanned / float(rng.uniform(14, 30)) % 1, 0.9) * float(rng.uniform(1.5, 6))
    if style == "folded" or (style == "cloth" and rng.random() < 0.5):
        height -= np.abs(across) * float(rng.uniform(0.1, 0.6))
    return height


def _straps(rng: Generator, layer: Layer, anchors: Floats, colour: Floats) -> None:
    points, width = face(), spread(rng, 1, 4) if rng.random() < 0.75 else rng.uniform(4, 12)
    paths = []
    for outwards, upper, lower, ear, lobe in ((-1, 0, 3, 0, 2), (1, 2, 5, 16, 14)):
        for start, end in ((anchors[upper], points[ear] - [0, 4]), (anchors[lower], points[lobe] + [0, 4])):
            ends = np.array([start + [-6 * outwards, 2], end + [outwards * rng.uniform(3, 14), rng.normal(0, 5)]])
            paths += [(curve([ends[0], ends.mean(0) + rng.normal(0, 1.2, 2), ends[1]]), width)] * (rng.random() < 0.9)
    tint = [colour, np.full(3, rng.uniform(0.7, 0.95)), rng.uniform(0, 1, 3)][rng.choice(3, p=[0.45, 0.45, 0.1])]
    layer.over(tint, lines(*paths))


def _trim(rng: Generator, layer: Layer, style: str, upper: Floats, outline: Floats, colour: Floats) -> None:
    """Binding, welds, a nose clip, a valve and print."""
    body, middle = filled(outline), outline.mean(0)
    if rng.random() < 0.6:
        binding = np.full(3, rng.uniform(0.75, 0.97)) if rng.random() < 0.5 else colour * rng.uniform(0.6, 1.25)
        layer.over(binding, lines((upper if rng.random() < 0.3 else outline, rng.uniform(2, 7))) * 0.92)
    if rng.random() < 0.5:
        welds = (middle + (outline - middle) * rng.uniform(0.86, 0.94))[:: rng.integers(2, 4)]
        layer.over(colour * 0.6, lines(*(([dot, dot + 0.6], 1) for dot in welds)) * body * 0.5)
    if style in ("folded", "cupped") and rng.random() < 0.5:
        layer.over(np.full(3, rng.uniform(0.3, 0.85)), lines((upper[16:-16] + [0, 9], 3)) * body)
    if style != "surgical" and rng.random() < 0.22:
        spot, radius = rng.normal([128 if style == "cupped" else rng.choice([92, 164]), 190], 4), rng.uniform(9, 18)
        valve, tone = oval(spot, [radius, radius], rng.choice([2, 4])), rng.uniform(0.05, 0.95) + rng.normal(0, 0.06, 3)
        layer.over(tone * lit(rng, rounded(filled(valve), 5)), filled(valve))
        layer.over(tone * 0.4, lines((spot + (valve - spot) * 0.6, 1)))
    if rng.random() < 0.2:
        layer.over(rng.uniform(0, 1, 3), text(rng) * filled(oval(rng.normal([128, 190], [22, 8]), [30, 18], 4)) * body)


def face_mask(rng: Generator, props: Props) -> Layer:
    style = str(rng.choice(list(STYLES), p=list(STYLES.values())))
    layer, anchors = Layer(), _anchors(rng, style)
    disposable = np.array(DISPOSABLE[rng.integers(len(DISPOSABLE))]) + rng.normal(0, 0.025, 3)
    cloth = fabric(rng, props) if style in ("cloth", "gaiter") or rng.random() < 0.12 else disposable.astype(np.float32)
    colour = cloth.reshape(-1, 3).mean(0)
    if style != "gaiter":
        _straps(rng, layer, anchors, colour)
    light = (1 + rng.uniform(0.02, 0.13) * clouds(rng, 4))[..., None]
    if style == "photo" and props.cut_out:
        photo, marks = props.cut_out(rng)
        placed = cv2.warpPerspective(photo, cv2.findHomography(marks, anchors)[0], (SIDE, SIDE)) / np.float32(255)
        paint, alpha = placed[..., :3], placed[..., 3]
        if rng.random() < 0.6:
            grey = paint.mean(2)
            paint = (grey / max((grey * alpha).sum() / (alpha.sum() + 1), 0.02))[..., None] * cloth
        layer.over(paint * light, alpha)
    else:
        upper, outline = _edges(rng, anchors, style)
        body = filled(outline)
        layer.over(cloth, body)
        _trim(rng, layer, style, upper, outline, colour)
        shading = lit(rng, _relief(rng, body, style), rng.uniform(0.25, 0.75)) * light
        # Dark cloth shows its folds by its sheen.
        layer.paint = layer.paint * shading + (np.maximum(shading - 0.8, 0) * layer.alpha[..., None]) * spread(
            rng, 0.02, 0.3
        )
    layer.cast_shadow(rng)
    return layer
