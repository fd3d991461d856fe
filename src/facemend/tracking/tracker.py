"""From frames to each person's reported face: following, then FAB's loop, then steadying and ids."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from weakref import WeakKeyDictionary

from facemend.geometry.face import Face
from facemend.geometry.picture import Picture, burst_length
from facemend.geometry.smoothing import steadied_face
from facemend.models.loader import Models
from facemend.options import Options
from facemend.tracking.cuts import JumpFinder
from facemend.tracking.detector import LandmarkDetector
from facemend.tracking.follower import Followed, Follower
from facemend.tracking.loop import REACH, Loop, Neighbour, Settings, Sighting, Turn, complete
from facemend.tracking.person import Person
from facemend.tracking.reading import measure_streaks
from facemend.tracking.stages import bursts, mapped_ahead, with_next


@dataclass(frozen=True)
class Tracked:
    """One frame's results."""

    picture: Picture
    everyone: list[Sighting]
    """In order of id."""
    chosen: list[Sighting]
    """Those that the options ask for."""
    cut: bool
    adjacent: list[Picture] = field(default_factory=list)
    """The frames before and after, as far as they are known and of the same shot."""


@dataclass(frozen=True)
class _Begun:
    """A frame whose faces are not yet read closely."""

    frame: Followed
    turns: dict[Person, Turn]
    """From the left."""
    loops: dict[Person, Loop]
    adjacent: list[Picture]


class Tracker:
    def __init__(
        self,
        options: Options,
        models: Models,
        detector: LandmarkDetector | None = None,
        loop: bool = True,
        whole_head: bool = False,
    ) -> None:
        self.options, self.models = options, models
        self._settings = Settings(models, detector, loop, whole_head, reuses=options.smoothing)
        self._follower, self._jumps = Follower(options, models), JumpFinder()
        self._past: deque[Followed] = deque(maxlen=REACH)
        self._loops: dict[Person, Loop] = {}
        self._shown: dict[Person, Face] = {}
        self._ids: WeakKeyDictionary[Person, int] = WeakKeyDictionary()
        self._people_seen = 0
        self._largest_id: int | None = None

    def answer(self, picture: Picture) -> Tracked:
        """The next live frame's results, from it and the past alone."""
        (frame,) = self._follower.step(picture, self._jumps.jumps(picture), look_ahead=False)
        (tracked,) = self._report(self._deblur(self._begin([(frame, [])])))
        return tracked

    def read_through(self, pictures: Iterable[Picture]) -> Iterator[Tracked]:
        """Each frame's results, with the help of some later frames."""
        seen = ((picture, self._jumps.jumps(picture)) for picture in pictures)
        # The first bursts are single frames, so that the later stages get to work soon.
        unfollowed = bursts(seen, lambda pair: burst_length(pair[0].size_wh, len(self._loops)) if self._past else 1)
        followed = mapped_ahead(self._follow, chain(unfollowed, [[]]), "follower")
        frames = with_next(chain.from_iterable(followed), REACH)
        if self._settings.in_step:
            begun: Iterable[list[_Begun]] = (self._deblur(self._begin([pair])) for pair in frames)
        else:
            unbegun = bursts(frames, lambda pair: burst_length(pair[0].picture.size_wh, len(pair[0].readings)))
            begun = mapped_ahead(self._deblur, map(self._begin, unbegun), "deblurrer")
        return chain.from_iterable(map(self._report, begun))

    def _follow(self, burst: list[tuple[Picture, bool]]) -> list[Followed]:
        """An empty burst ends the video."""
        if not burst:
            return self._follower.finish()
        return [frame for picture, jumped in burst for frame in self._follower.step(picture, jumped, look_ahead=True)]

    def _begin(self, burst: Sequence[tuple[Followed, list[Followed]]]) -> list[_Begun]:
        """Each frame comes with those that follow it."""
        frames = [first for first, _ in burst] + burst[-1][1]
        ungauged = [(f.picture, reading) for f in frames for reading in f.readings.values() if reading.streak is None]
        measure_streaks(ungauged, self.models)
        return [self._begin_frame(frame, future) for frame, future in burst]

    def _begin_frame(self, frame: Followed, future: Sequence[Followed]) -> _Begun:
        if frame.cut:
            self._past.clear()
        nearby = [*enumerate(self._past, -len(self._past)), *enumerate(future, 1)]
        self._loops = {person: self._loops.get(person) or Loop(self._settings) for person in frame.readings}
        turns = {}
        for person, reading in sorted(frame.readings.items(), key=lambda item: item[1].face.centre[0]):
            neighbours = (Neighbour(at, f.picture, f.readings[person]) for at, f in nearby if person in f.readings)
            turns[person] = self._loops[person].begin(frame.picture, reading, neighbours)
        self._past.append(frame)
        adjacent = [other.picture for at, other in nearby if at == -1 or (at == 1 and not other.cut)]
        return _Begun(frame, turns, self._loops, adjacent)

    @staticmethod
    def _deblur(burst: list[_Begun]) -> list[_Begun]:
        for begun in burst:
            for person, turn in begun.turns.items():
                begun.loops[person].deblur(turn)
        return burst

    def _report(self, burst: Sequence[_Begun]) -> list[Tracked]:
        complete([turn for begun in burst for turn in begun.turns.values()], self._settings)
        return list(map(self._report_frame, burst))

    def _report_frame(self, begun: _Begun) -> Tracked:
        self._shown = {person: face for person, face in self._shown.items() if person in begun.turns}
        sightings = [
            Sighting(self._finished(turn, person), turn.sharpening, turn.strength)
            for person, turn in begun.turns.items()
            if turn.found
        ]
        sightings.sort(key=lambda each: each.face.id)
        return Tracked(begun.frame.picture, sightings, self._chosen(sightings), begun.frame.cut, begun.adjacent)

    def _finished(self, turn: Turn, person: Person) -> Face:
        face, last = turn.face, self._shown.get(person)
        if person not in self._ids:  # only now, so that a false face that was taken back leaves no gap
            self._ids[person] = self._people_seen
            self._people_seen += 1
        if self.options.smoothing and last is not None and len(last.points) == len(face.points):
            face = steadied_face(last, face)
        streak, focal_length = turn.reading.streak_pixels, self.options.focal_length
        self._shown[person] = replace(face, id=self._ids[person], streak=streak, focal_length=focal_length)
        return self._shown[person]

    def _chosen(self, sightings: list[Sighting]) -> list[Sighting]:
        """The largest face stays chosen for as long as it is in view."""
        only = self.options.only
        if only is None or not sightings:
            return sightings
        if only != "largest":
            return [each for each in sightings if each.face.id in only]
        if all(each.face.id != self._largest_id for each in sightings):
            self._largest_id = max(sightings, key=lambda each: each.face.width).face.id
        return [each for each in sightings if each.face.id == self._largest_id]
