"""FAB's table 5: a third party's landmark detector and our own, with and without the loop.

python benchmarks/replaceable.py 300W.zip shape_predictor_68_face_landmarks.dat     (pip install dlib-bin)
Each labelled photo is shaken into a clip, so its human labels hold for every frame.
"""

import sys

import cv2
import dlib
import numpy as np

import facemend
from facemend import samples
from facemend.arrays import Points, Rgb
from facemend.train.data.pack import Pack
from facemend.train.metrics import nme

PHOTOS, FACE_WIDTH, MISSED = 12, 100, 0.25


class Dlib:
    def __init__(self, model: str) -> None:
        self.predict = dlib.shape_predictor(model)

    def __call__(self, crop: Rgb) -> Points:
        # The face is always in the middle, so dlib needs no search; this is where its own detector would put the box.
        return np.array([(point.x, point.y) for point in self.predict(crop, dlib.rectangle(62, 58, 194, 190)).parts()])


def main() -> None:
    pack, clips = Pack(sys.argv[1]), []
    for number in np.random.default_rng(0).permutation(len(pack))[:PHOTOS]:
        photo, points = pack.image(number, "RGB"), pack.labels["points"][number]
        scale = FACE_WIDTH / np.ptp(points, axis=0).max()
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        photo = cv2.copyMakeBorder(photo, *[50] * 4, cv2.BORDER_REPLICATE)
        clips.append((list(samples.shaken(photo, shutter=1.5)), (points + 0.5) * scale + 49.5))
    streaks = np.array([np.hypot(*(samples.sway(t + 0.75) - samples.sway(t - 0.75))) for t in range(50)])
    blurriest = streaks >= np.quantile(streaks, 0.8)

    print("| Detector | Loop | NME, % | Blurriest fifth |\n" + "|---" * 4 + "|")
    for name, detector in (("dlib", Dlib(sys.argv[2])), ("facemend", None)):
        for loop in (False, True):
            errors = np.array(
                [
                    [
                        min([MISSED, *(nme(face.points, truth + samples.sway(time)) for face in frame.faces)])
                        for time, frame in enumerate(facemend.track(frames, detector=detector, loop=loop))
                    ]
                    for frames, truth in clips
                ]
            )
            way = "with" if loop else "without"
            print(f"| {name} | {way} | {100 * errors.mean():.2f} | {100 * errors[:, blurriest].mean():.2f} |")


if __name__ == "__main__":
    main()
