"""From a picture to its faces: the detector proposes, and the landmark network's own uncertainty decides."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facemend.errors import InputError
from facemend.faces.confidence import detector_score, rated
from facemend.faces.landmarks import look
from facemend.faces.search import Candidate, scales, sweep
from facemend.geometry.face import Face
from facemend.geometry.picture import Picture
from facemend.models.loader import Models
from facemend.options import Region

MAX_FACES = 1000
LOW_UNCERTAINTY = 0.033  # below this share of the face's width, nothing but a face, the right way up, has been seen
MOST_UNCERTAINTY = 0.075
TURNED = (2, 1, 3)  # those of one shape in a row, since the engine is slow to change it
BATCH = 16
ROUGH_CHANCE = 0.2  # a first look is off centre, so it only has to show some promise
TURNED_UNCERTAINTY = 0.6  # of the usual limit: faces on their sides are rare, and false ones are not
# The less sure the landmark network is, the surer the detector has to be.
UNCERTAINTIES, NEEDED_SCORES = (0.031, 0.04, 0.055, MOST_UNCERTAINTY), (0.1, 0.6, 0.85, 0.97)
# At sensitivities 0, 0.5 and 1. A full profile scores low, and asking about a level place costs little.
LEAST_SCORES, LEAST_TURNED_SCORES = (0.55, 0.1, 0.05), (0.55, 0.3, 0.05)
SURE_SCORE = 0.93  # no patch of the training scenes that passes for a face scores this
VOUCHED_WIDTH = 32  # pixels; in fewer, a blur of skin colour scores as much
STICKER_WIDTH = 0.6  # of the face that it lies on
CLEARLY_SURER = 0.8  # of the rival's uncertainty


def default_smallest(size_wh: tuple[int, int]) -> float:
    return max(24, max(size_wh) / 150)


def least_score(sensitivity: float, turned: bool = False) -> float:
    """What the detector must give a place for the landmark network to be asked about it."""
    return float(np.interp(sensitivity, (0, 0.5, 1), LEAST_TURNED_SCORES if turned else LEAST_SCORES))


def find(picture: Picture, models: Models, sensitivity: float = 0.5, smallest: float | None = None) -> list[Face]:
    """Every face, whichever way up, numbered from the left."""
    *finer, coarsest = scales(picture.size_wh, smallest or default_smallest(picture.size_wh))

    def search(at_scales: Sequence[float], turns: tuple[int, ...], known: list[Face]) -> list[Face]:
        at_least = least_score(sensitivity, turns == TURNED)
        candidates = [found for scale in at_scales for found in sweep(picture, scale, turns, at_least, models)]
        return confirm(picture, candidates, models, sensitivity, known)

    level = search([*finer, coarsest], (0,), [])
    faces = search([coarsest], TURNED, level)
    # Small turned faces cost three more sweeps, which only a picture that may be on its side deserves.
    if any(face not in level for face in faces) or not any(face.uncertainty < LOW_UNCERTAINTY for face in faces):
        faces = search(finer, TURNED, faces)
    return numbered(faces)


def numbered(faces: Sequence[Face]) -> list[Face]:
    return [replace(face, id=place) for place, face in enumerate(sorted(faces, key=lambda face: face.centre[0]))]


def confirm(
    picture: Picture, candidates: list[Candidate], models: Models, sensitivity: float, known: Sequence[Face]
) -> list[Face]:
    """`known` and the candidates that are faces; of two readings of one face, the surer stays."""
    faces, newest = list(known), list(known)
    waiting = sorted(candidates, key=lambda candidate: -candidate.score)
    while waiting := [c for c in waiting if not any(_explains(face, c) for face in newest)]:
        newest = []
        batch: list[Candidate] = []
        for candidate in waiting[: 4 * BATCH]:  # those that repeat a stronger one wait for its verdict
            if len(batch) < BATCH and not any(candidate.repeats(other) for other in batch):
                batch.append(candidate)
        waiting = [candidate for candidate in waiting if candidate not in batch]
        for candidate, rough in zip(batch, look(picture, [c.window for c in batch], models), strict=True):
            if rough.confidence < ROUGH_CHANCE or not rough.uncertainty < 2 * MOST_UNCERTAINTY:
                continue
            if (face := _accepted(picture, candidate, rough, models, sensitivity)) is not None:
                rivals = [other for other in faces if face.overlaps(other)]
                if all(_outranks(face, rival) for rival in rivals):
                    faces = [other for other in faces if other not in rivals] + [face]
                    newest.append(face)
        if len(faces) > MAX_FACES:
            raise InputError(f"more than {MAX_FACES} faces; cut the picture into parts")
    return faces


def _outranks(face: Face, rival: Face) -> bool:
    """A small face on a large one is a sticker or a print on a mask. Otherwise the clearly surer reading wins."""
    small, large = sorted((face, rival), key=lambda each: each.width)
    if small.width < STICKER_WIDTH * large.width and large.uncertainty < 1.5 * LOW_UNCERTAINTY:
        return face is large
    return face.uncertainty < CLEARLY_SURER * rival.uncertainty


def _explains(face: Face, candidate: Candidate) -> bool:
    """Whether the candidate can only be this sure face again. The detector misplaces one that it sees turned."""
    near = math.dist(face.centre, candidate.centre) < (0.75 if candidate.turns else 0.35) * face.width
    return bool(near and face.uncertainty < LOW_UNCERTAINTY and candidate.side < 1.5 * face.width)


def _eagerness(sensitivity: float) -> float:
    return 0.6 + 0.8 * sensitivity


def needed_score(face: Face, sensitivity: float) -> float:
    """What the detector must give this reading for it to count as a face."""
    return float(np.interp(face.uncertainty / _eagerness(sensitivity), UNCERTAINTIES, NEEDED_SCORES))


def beyond_doubt(face: Face, score: float, sensitivity: float) -> bool:
    """A higher bar, for the frames of a video: each search of the same background is another chance to err."""
    eagerness = _eagerness(sensitivity)
    vouched = score * eagerness > SURE_SCORE and face.width * eagerness > VOUCHED_WIDTH
    return vouched or face.uncertainty < LOW_UNCERTAINTY * eagerness


def _accepted(picture: Picture, candidate: Candidate, rough: Face, models: Models, sensitivity: float) -> Face | None:
    (face,) = look(picture, [rough.window], models)
    limit = MOST_UNCERTAINTY * _eagerness(sensitivity) * (TURNED_UNCERTAINTY if candidate.turns else 1)
    if face.confidence < 0.5 or not face.uncertainty < limit:
        return None
    score = detector_score(picture, face, models)
    return rated(face, score) if (candidate.score + score) / 2 >= needed_score(face, sensitivity) else None


def with_named(picture: Picture, found: Sequence[Face], regions: Sequence[Region], models: Models) -> list[Face]:
    """The faces found and those that the user names, numbered from the left."""
    faces = list(found)
    for region in regions:
        if (face := face_at(picture, region, models, faces)) not in faces:
            faces.append(face)
    return numbered(faces)


def face_at(picture: Picture, region: Region, models: Models, found: Sequence[Face]) -> Face:
    """The face that a user points at. It is taken on trust, since it may be wholly covered."""
    left, top, width, height = region
    centre = np.array([left + width / 2, top + height / 2]) - 0.5
    if min(width, height) < 4 or not all(0 <= centre[axis] < picture.size_wh[axis] for axis in (0, 1)):
        size = " x ".join(map(str, picture.size_wh))
        raise InputError(f"the face at {left:g},{top:g},{width:g},{height:g} is too small or not in the {size} picture")
    side = (width * height) ** 0.5
    near = [f for f in found if np.hypot(*(f.centre - centre)) < 0.5 * side and 0.3 * side < f.width < 2 * side]
    if near:
        return min(near, key=lambda face: np.hypot(*(face.centre - centre)))
    (rough,) = look(picture, [Candidate(centre, side, 0, 1).window], models)
    (face,) = look(picture, [rough.window], models)
    return rated(face, detector_score(picture, face, models))
