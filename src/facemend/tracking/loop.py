"""FAB's loop for one person: past points -> predicted edges -> deblurred crop -> new points, which feed it again."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from facemend.arrays import Floats
from facemend.faces.confidence import rated
from facemend.faces.landmarks import with_features, with_mirrored
from facemend.faces.sharpen import (
    LEAST_STREAK_PIXELS,
    Blurred,
    Extent,
    Moment,
    Sharpening,
    cut_out,
    deblurrer_for,
    face_edges,
    read_sharpened,
    sharpen,
)
from facemend.geometry.face import Face, with_windows
from facemend.geometry.picture import Picture
from facemend.geometry.windows import inverse
from facemend.models.loader import Models
from facemend.tracking.detector import LandmarkDetector, ask
from facemend.tracking.reading import Reading
from facemend.tracking.reuse import Anchor

# Streaks, in the window's coordinates, between which deblurring fades in: about 1% and 2.5% of the face's width.
FAINT_STREAK, PLAIN_STREAK = 0.012, 0.035
REACH = 6  # frames on each side that detail may be borrowed from
STALENESS = 0.004  # the streak that is as bad in a frame to borrow from as being one frame farther away


@dataclass(frozen=True)
class Neighbour:
    """The same person in a frame nearby."""

    offset: int
    """In frames; negative before."""
    picture: Picture
    reading: Reading


@dataclass(frozen=True)
class Sighting:
    face: Face
    sharpening: Sharpening | None = None
    strength: float = 0
    """0 for a sharp frame, rising to 1 for one that is plainly blurred."""


@dataclass(frozen=True)
class Settings:
    models: Models
    detector: LandmarkDetector | None
    deblurs: bool
    whole_head: bool
    """The deblurred pixels are wanted, and not only the points read from them."""
    reuses: bool

    @property
    def in_step(self) -> bool:
        """Whether each frame needs the last one finished: for its sharpened pixels, or for its points' edges."""
        return self.whole_head or self.models.guided


@dataclass(eq=False)
class Turn:
    """One person in one frame, on the way through the loop."""

    picture: Picture
    reading: Reading
    face: Face
    """The first reading until the turn is complete, and then as exact as can be had."""
    strength: float
    blurred: Blurred | None = None
    sharpening: Sharpening | None = None
    reused: "tuple[Turn, Floats] | None" = None
    """An earlier turn, and the motion that is all that has happened since."""
    found: bool = True
    """False if a replacement detector sees no face."""


class Loop:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.models = settings, settings.models
        self._past: deque[Turn] = deque(maxlen=2)
        self._state: Floats | None = None
        self._anchor: tuple[Turn, Anchor] | None = None

    def begin(self, picture: Picture, reading: Reading, neighbours: Iterable[Neighbour]) -> Turn:
        """Decides what the next frame needs. The turn then goes through `deblur` and `complete`."""
        settings, turn = self.settings, Turn(picture, reading, reading.face, 0)
        if settings.deblurs and reading.streak_pixels > LEAST_STREAK_PIXELS:
            turn.strength = min(max((reading.streak_length - FAINT_STREAK) / (PLAIN_STREAK - FAINT_STREAK), 0), 1)
        if self._anchor and (motion := self._anchor[1].motion_to(reading)) is not None:
            turn.reused = self._anchor[0], motion
        elif settings.reuses and settings.detector is None:
            self._anchor = turn, Anchor(reading)
        if turn.strength and (turn.reused is None or settings.whole_head):
            turn.blurred = self._cut_out(picture, reading, neighbours)
        self._past.append(turn)
        return turn

    def deblur(self, turn: Turn) -> None:
        """For every turn, in order, since the network keeps a state."""
        if turn.blurred:
            turn.sharpening = sharpen(turn.blurred, self.models, self._state)
        self._state = turn.sharpening.state if turn.sharpening else None

    def _cut_out(self, picture: Picture, reading: Reading, neighbours: Iterable[Neighbour]) -> Blurred:
        face, streak = reading.face, reading.streak
        assert streak is not None
        past = [turn.face if self.settings.in_step else turn.reading.face for turn in self._past] or [face]
        extent: Extent = "head" if self.settings.whole_head else "points"
        network, edges = deblurrer_for(extent, self.models), None
        if network.guided:
            edges = self.models.structure_predictor(*(face_edges(past[at], network) for at in (0, -1)))
        # A streak has no sign; the step from the last frame gives it one.
        step = -(inverse(face.window) @ past[-1].window)[:2, 2]
        ranked = sorted(neighbours, key=lambda each: each.reading.streak_length + STALENESS * abs(each.offset))
        return cut_out(
            picture,
            face,
            streak if streak @ step >= 0 else -streak,
            self.models,
            extent,
            others=[Moment(each.picture, each.reading.face.points) for each in ranked],
            edges=edges,
        )


def complete(turns: Sequence[Turn], settings: Settings) -> None:
    """Gives each turn its exact points. One network at a time reads them all, and so stays in the CPU's cache."""
    if settings.detector is not None:
        for turn in turns:
            face = ask(settings.detector, turn.picture, rated(turn.face, turn.reading.score), turn.sharpening)
            turn.face, turn.found = face or turn.face, face is not None
        return
    alike: dict[tuple[bool, bool, bool], list[Turn]] = defaultdict(list)
    for turn in turns:
        if turn.reused is None:
            alike[turn.sharpening is None, turn.reading.quick, turn.reading.clear].append(turn)
    for group in alike.values():
        for turn, face in zip(group, with_windows(_read_closely(group, settings.models)), strict=True):
            turn.face = rated(face, turn.reading.score)
    for turn in turns:
        if turn.reused is not None:
            turn.face = turn.reused[0].face.moved(turn.reused[1])


def _read_closely(alike: Sequence[Turn], models: Models) -> list[Face]:
    readings = [turn.reading for turn in alike]
    faces = [reading.face for reading in readings]
    network = models.quick_landmarker if readings[0].clear else models.landmarker
    if sharpenings := [turn.sharpening for turn in alike if turn.sharpening]:
        return read_sharpened(faces, sharpenings, network, models)
    if readings[0].quick:  # steadying can't average over frames here, so a second reading stands in
        faces = with_mirrored(faces, [each.view for each in readings], [each.window for each in readings], network)
    return with_features([turn.picture for turn in alike], faces, models)
