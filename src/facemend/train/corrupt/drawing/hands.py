"""Drawn hands, bare or gloved, that reach over the face."""

import numpy as np
from numpy.random import Generator

from facemend.train.corrupt.drawing import canvas
from facemend.train.corrupt.drawing.canvas import Layer, Props, curve, filled, lines, lit

SKIN = (0.72, 0.54, 0.45)
"""A middling face. Layers are tinted by how the real one differs from it."""
FINGERS = ((-27, 62, -1.5), (-9, 76, -0.5), (9, 82, 0.4), (27, 74, 1.4))  # knuckle, length and fan, little one first


def hand(rng: Generator, props: Props) -> Layer:
    layer, scale, side = Layer(), rng.uniform(0.8, 1.2), rng.choice([1, -1])
    along = canvas.heading(rng.normal(-np.pi / 2, 0.85))
    axes = np.array([[-along[1] * side, along[0] * side], along]) * scale  # across the hand, and towards its tips
    knuckles = rng.normal([128, 180], [26, 28]) - along * rng.uniform(5, 45)
    skin = np.array(SKIN) * rng.uniform(0.9, 1.2) + rng.normal(0, 0.015, 3)
    gloved = rng.random() < 0.1
    colour = (rng.uniform(0.05, 0.95, 3) if gloved else skin) * (1 + 0.04 * canvas.clouds(rng, 9))[..., None]

    palm = [
        [-36, 4],
        [0, 12],
        [36, 5],
        [42, -45],
        [27, -88],
        [29, -150],
        [0, -260],
        [-29, -150],
        [-27, -88],
        [-39, -45],
    ]
    body = filled(knuckles + canvas.loop(palm) @ axes)
    height, fan, fist = canvas.rounded(body, 22) * 0.6, rng.uniform(0, 0.2), rng.random() < 0.2
    digits = [(np.array([x, 0.0]), length, fan * splay, 17) for x, length, splay in FINGERS]
    digits.append((np.array([30.0, -58]), 66, rng.uniform(0.35, 1.1), 20))
    nails, creases = [], []
    for number, (root, length, angle, width) in enumerate(digits):
        curled = (fist and number != 3) or rng.random() < 0.08
        bends = np.pi / 2 - angle + np.cumsum(rng.normal(0, 0.08, 3))
        bones = (
            canvas.heading(bends)
            * np.array([[0.45], [0.3], [0.25]])
            * length
            * (0.35 if curled else rng.uniform(0.85, 1.1))
        )
        joints = knuckles + (root + np.vstack([[0, 0], np.cumsum(bones, 0)])) @ axes
        finger = lines((joints[:2], width * scale), (curve(joints), width * scale * 0.88))
        body, height = np.maximum(body, finger), np.maximum(height, canvas.rounded(finger, width * scale / 2))
        creases += [([joint - axes[0] * 5, joint + axes[0] * 5], 1) for joint in joints[1:3]]
        nails += [([joints[3], joints[3] + (joints[2] - joints[3]) * 0.3], 9 * scale)] * (not curled)
    layer.over(colour, body)
    if not gloved:
        layer.over(skin * [0.7, 0.55, 0.55], canvas.blurred(lines(*creases), 1) * body * rng.uniform(0.1, 0.6))
        if rng.random() < 0.7:
            layer.over(skin * [1.15, 1.12, 1.2] if rng.random() < 0.75 else rng.uniform(0, 1, 3), lines(*nails) * 0.8)
    # Light that passes through skin leaves its shadows red.
    layer.paint *= lit(rng, canvas.blurred(height, 1.2), rng.uniform(0.35, 0.7)) ** np.array(
        [0.85, 1.1, 1.2], np.float32
    )
    layer.cast_shadow(rng, 0.7)
    return layer
