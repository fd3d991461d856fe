"""One person's track: where to look next, and whether what is found there is still them."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from facemend.arrays import Floats
from facemend.faces.confidence import detector_score
from facemend.faces.finding import needed_score
from facemend.faces.landmarks import view
from facemend.geometry.picture import Picture
from facemend.models.loader import Models
from facemend.tracking.likeness import appearance, difference
from facemend.tracking.motion import MOMENTUM, Forecast
from facemend.tracking.reading import Reading, centred, read_at

SURPRISES = (-0.5, MOMENTUM, 1.6)  # of the last step: a sudden stop or turn, the end of a swing, and a spurt

# Differences in appearance. Two people in one studio differ by 0.15 or more, and most pairs by over 0.3.
STEP_AT_REST = 0.11  # allowed from frame to frame; a face that has been changing or moving is allowed more
STEP_OBSCURED = 0.22  # when a cover or blur comes or goes
STEP_AT_MOST = 0.36
SAME_LOOK = 0.17  # most people still look this much like themselves a second later
SECOND = 25  # frames
SAME_IN_POSE = 0.25  # a face that changes more than this without turning or moving has been faded into another
SAME_ON_THE_MOVE = 0.42  # through other light and before other things
SAME_POSE = math.radians(10)
SAMPLE_EVERY, SAMPLES = 8, 5  # so a face is compared with itself up to 40 frames back

CONFIRM_EVERY = 15  # frames, while the face is clear
UNCLEAR_CONFIRM_EVERY = 4
LENIENCY = 0.5  # a track needs only this share of the detector's score that a new face needs
PATIENCE = 8  # unconfirmed frames that end a track; blur or a passing hand takes fewer


def _shifted(window: Floats, step: Floats) -> Floats:
    moved = window.copy()
    moved[:2, 2] += step
    return moved


@dataclass(eq=False)
class Person:
    last: Reading
    named: bool = False
    """The user pointed at this face, so the detector has no say."""
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    forecast: Forecast = field(default_factory=Forecast)
    usual_step: float = 0.03
    """The difference in appearance from frame to frame, lately."""
    samples: deque[Reading] = field(default_factory=lambda: deque(maxlen=SAMPLES))
    """Clear readings with nobody else in the view, the oldest first."""
    age: int = 0
    """Readings so far."""
    missed: int = 0
    """Frames since the last reading."""
    cut_off: bool = False
    """There has been a cut since."""
    unsampled: int = SAMPLE_EVERY
    unasked: int = 0
    """Frames since the detector was asked."""
    unconfirmed: int = 0
    """Frames in a row in which it saw no face here."""

    @property
    def speed(self) -> float:
        """In widths of the face a frame."""
        return math.hypot(*self.velocity) / self.last.face.width

    def expected(self) -> Floats:
        return _shifted(self.last.face.window, self.forecast.step)

    def settle(self, picture: Picture, first: Reading, models: Models) -> Reading | None:
        """This person in the next frame, from a first reading in the expected window. None if they aren't there."""
        reading = centred(picture, first, models, rounded=self.last.clear)
        if not reading.holds:
            windows = [_shifted(self.last.face.window, share * self.velocity) for share in SURPRISES]
            tries = read_at(picture, windows, models)
            reading = centred(picture, min(tries, key=lambda each: each.face.uncertainty), models)
        return reading if reading.holds and self._continues_as(picture, reading) else None

    def _continues_as(self, picture: Picture, reading: Reading) -> bool:
        allowed = STEP_AT_REST + 2 * self.usual_step + self.speed
        if not (reading.clear and self.last.clear):
            allowed = max(allowed, STEP_OBSCURED)
        allowed = min(allowed, STEP_AT_MOST)
        reading.step = difference(self.last.appearance, reading.appearance)
        alike = reading.step < allowed or self._step_in_place(picture, reading) < allowed
        return alike and not self._has_become_another(reading)

    def _step_in_place(self, picture: Picture, reading: Reading) -> float:
        """The step without trusting the new points, which a cover shifts: the last view is taken again."""
        if not reading.face.overlaps(self.last.face):
            return math.inf
        windows = [self.last.window, _shifted(self.last.window, self.velocity)]
        views = [view(picture, window, len(self.last.view)) for window in windows]
        return min(difference(self.last.appearance, appearance(each)) for each in views)

    def _has_become_another(self, reading: Reading) -> bool:
        if self.unsampled < SAMPLE_EVERY or not reading.clear:
            return False
        angles = reading.face.pose[3:]
        alike = [sample for sample in self.samples if math.dist(sample.face.pose[3:], angles) < SAME_POSE]
        if not alike:
            return False
        travel = math.dist(alike[0].face.centre, reading.face.centre) / reading.face.width
        return difference(alike[0].appearance, reading.appearance) > min(SAME_IN_POSE + travel, SAME_ON_THE_MOVE)

    def unlikeness(self, reading: Reading) -> float:
        """To the closest of this person's remembered looks."""
        return min(difference(each.appearance, reading.appearance) for each in self.samples or [self.last])

    def looks_like(self, reading: Reading) -> bool:
        """Whether a face found afresh is this lost person's. Only time unseen within a shot excuses any change."""
        unseen = 0 if self.cut_off else self.missed
        return self.unlikeness(reading) < float(np.interp(unseen, (1, SECOND), (STEP_AT_REST, SAME_LOOK)))

    def could_reach(self, reading: Reading) -> bool:
        """Whether a face found afresh is where this lost person could have got to, and about their size."""
        old, new = self.last.face, reading.face
        wandering = old.width * (1 + 0.1 * self.missed)
        walking = 1.5 * math.hypot(*self.velocity) * (self.missed + 1)
        return math.dist(new.centre, old.centre) < wandering + walking and 0.6 < new.width / old.width < 1.7

    def confirm(self, picture: Picture, reading: Reading, models: Models, sensitivity: float) -> None:
        """Gives the reading its score, asking the detector if that is due."""
        self.unasked += 1
        reading.score = self.last.score
        if self.unconfirmed or self.unasked >= (CONFIRM_EVERY if reading.clear else UNCLEAR_CONFIRM_EVERY):
            reading.score, self.unasked = detector_score(picture, reading.face, models), 0
            confirmed = self.named or reading.score >= LENIENCY * needed_score(reading.face, sensitivity)
            self.unconfirmed = 0 if confirmed else self.unconfirmed + 1

    def observe(self, reading: Reading, crowded: bool) -> None:
        self.velocity = (reading.face.centre - self.last.face.centre) / (self.missed + 1)
        self.forecast.observe(self.velocity, reading.face.width)
        if not self.missed and reading is not self.last:
            self.usual_step += (reading.step - self.usual_step) / 2
        if self.unsampled >= SAMPLE_EVERY and reading.clear and not (crowded and self.samples):
            self.samples.append(reading)
            self.unsampled = 0
        self.unsampled += 1
        self.age += 1
        self.last, self.missed, self.cut_off = reading, 0, False
        reading.velocity = self.velocity
