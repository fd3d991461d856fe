"""Other tools doing the same jobs, for `timing.py`: python peers.py PEER [INPUT FACES]. Prints warm seconds.

It doesn't import facemend, so each peer can live in an environment of its own.
"""

import sys
import time
from collections.abc import Callable


def warm_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def mediapipe(path: str, faces: str) -> float:
    """Face Mesh on a photo or a video, with decoding (pip install mediapipe==0.10.21 av)."""
    import av
    from mediapipe import solutions

    still = path.endswith(".jpg")
    mesh = solutions.face_mesh.FaceMesh(static_image_mode=still, max_num_faces=int(faces), refine_landmarks=True)
    start = time.perf_counter()
    with av.open(path) as source:
        found = [
            len(mesh.process(f.to_ndarray(format="rgb24")).multi_face_landmarks or ()) for f in source.decode(video=0)
        ]
    print(f"found {max(found)} of {faces}")
    return time.perf_counter() - start


def lama() -> float:
    """Big-LaMa's network, IOPaint's default, untrained, on one 256 px face (pip install spandrel)."""
    import torch
    from spandrel.architectures.LaMa import LaMa

    network = LaMa(in_nc=4).eval().requires_grad_(False)
    return warm_seconds(lambda: network(torch.rand(1, 3, 256, 256), torch.rand(1, 1, 256, 256).round()))


def fan() -> float:
    """face-alignment's network, untrained, on one face and without its detector (pip install face-alignment)."""
    import torch
    from face_alignment.models import FAN

    network = FAN(4).eval().requires_grad_(False)
    return warm_seconds(lambda: network(torch.rand(1, 3, 256, 256)))


if __name__ == "__main__":
    print({"mediapipe": mediapipe, "lama": lama, "fan": fan}[sys.argv[1]](*sys.argv[2:]))
