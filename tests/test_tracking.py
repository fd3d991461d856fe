"""Following people through frames that have times, as a file's do: looking ahead, ids, cuts and what is reported."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import distance, head, inked, stage, stranger

from facemend import InputError, Options, samples
from facemend.faces.sharpen import streaked
from facemend.geometry.picture import ArrayPicture
from facemend.geometry.windows import FACE_MARGIN
from facemend.models.loader import shipped_models
from facemend.tracking import person, pipeline, tracker
from facemend.tracking.cuts import JumpFinder
from facemend.tracking.motion import MOMENTUM, Forecast
from facemend.tracking.reading import OFF_CENTRE
from facemend.tracking.stages import bursts, mapped_ahead, with_next
from facemend.tracking.tracker import Tracker

RATE = 25


def timed(frames):
    for number, frame in enumerate(frames):
        picture = ArrayPicture(frame)
        picture.time = number / RATE
        yield picture


def tracked(frames, **options):
    return list(pipeline.tracking(timed(frames), Tracker(Options(**options), shipped_models(), loop=False)))


def deblurred(frames, **options):
    heads = Tracker(Options(**options), shipped_models(), whole_head=True)
    return [step.picture.pixels for step in pipeline.deblurring(timed(frames), heads)]


def ids(steps):
    return [[face.id for face in step.faces] for step in steps]


def small(picture, side=110):
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(("enters", "frames"), [(4, 18), (17, 22)])
def test_a_newcomer_has_rows_from_their_first_frame(enters, frames):
    alone = stage((head(), 0, 0))
    both = stage((head(), 0, 0), (small(stranger()), 400, 200))
    assert ids(tracked([alone] * enters + [both] * (frames - enters))) == [[0]] * enters + [[0, 1]] * (frames - enters)


def test_faces_of_40_pixels_are_found_in_1080p():
    frame = stage(*((small(head(), 104), 300 * place, 500) for place in range(1, 5)), size_wh=(1920, 1080))
    assert ids(tracked([frame] * 2)) == [[0, 1, 2, 3]] * 2


def test_a_cut_is_noticed_and_no_id_crosses_it():
    steps = tracked([head()] * 3 + [stranger()] * 3)
    assert [step.cut for step in steps] == [False] * 3 + [True, False, False] and ids(steps) == [[0]] * 3 + [[1]] * 3


def test_an_id_does_not_pass_to_someone_who_replaces_a_face_in_a_corner():
    steps = tracked([stage((small(head()), 30, 30))] * 3 + [stage((small(stranger()), 30, 30))] * 3)
    assert not any(step.cut for step in steps) and ids(steps) == [[0]] * 3 + [[1]] * 3


def test_an_id_survives_a_sudden_cover_and_a_flash():
    hand = inked(head(), np.pad(np.ones((130, 70), bool), ((110, 0), (85, 85))), (200, 150, 130))
    steps = tracked([head(), head(), hand, hand, head(), cv2.convertScaleAbs(head(), alpha=1.25), head()])
    assert ids(steps) == [[0]] * 7 and not any(step.cut for step in steps)


def test_a_pan_is_no_jump():
    finder, scene = JumpFinder(), samples.portrait()
    assert not any(finder.jumps(ArrayPicture(scene[:200, t * t : t * t + 300])) for t in range(12))
    assert not finder.jumps(ArrayPicture(scene[:200, 121:421]))
    assert finder.jumps(ArrayPicture(scene[300:500, :300]))


def test_a_track_that_the_detector_no_longer_confirms_is_taken_back_unless_it_was_named(monkeypatch):
    monkeypatch.setattr(person, "detector_score", lambda *_: 0.0)
    monkeypatch.setattr("facemend.tracking.follower.sweep", lambda *_: [])
    last = person.CONFIRM_EVERY
    frames = [head()] * (last + person.PATIENCE + 2)
    assert ids(tracked(frames)) == [[0]] * last + [[]] * (len(frames) - last)
    assert ids(tracked(frames, faces=((75, 65, 95, 95),))) == [[0]] * len(frames)


def test_confidence_falls_as_a_face_is_smeared_away():
    frames = [streaked(head(), np.array([length, 0.1])) for length in range(0, 100, 12)]
    faces = [face for step in tracked(frames) for face in step.faces]
    assert faces[0].confidence > 0.95 and faces[-1].confidence < 0.8
    assert faces[0].streak < 2 and faces[2].streak == pytest.approx(24, rel=0.35)


def test_frames_outside_start_and_end_are_passed_over():
    steps = tracked([head()] * 6, start=2 / RATE, end=4 / RATE)
    assert [step.number for step in steps] == [1, 2, 3, 4, 5, 6]
    assert ids(steps) == [[], [], [0], [0], [], []] and [step.in_span for step in steps] == list(map(bool, ids(steps)))
    with pytest.raises(InputError, match="no times"):
        next(pipeline.tracking([ArrayPicture(head())], Tracker(Options(end=1), shipped_models())))


def test_the_frames_before_a_damaged_one_are_answered():
    def frames():
        yield from [head()] * 3
        raise InputError("damaged")

    steps = []
    with pytest.raises(InputError, match="damaged"):
        steps.extend(pipeline.tracking(timed(frames()), Tracker(Options(), shipped_models())))
    assert ids(steps) == [[0]] * 3


def test_without_smoothing_the_points_are_each_frame_s_own():
    random = np.random.default_rng(0)
    frames = [cv2.add(head(), random.normal(0, 5, (240, 240, 3)), dtype=cv2.CV_8U) for _ in range(10)]
    steady, raw = ([step.faces[0].points for step in tracked(frames, smoothing=each)] for each in (True, False))
    assert np.abs(np.diff(steady, axis=0)).mean() < 0.5 * np.abs(np.diff(raw, axis=0)).mean()


def test_a_reading_is_not_reused_once_an_eye_has_changed():
    shut = head()
    shut[76:87, 90:111] = cv2.resize(head()[90:96, 90:111], (21, 11))
    shut[83:85, 92:109] = 50
    before, _, after = (step.faces[0] for step in tracked([head(), head(), shut]))
    assert after.eye_openings[0] < 0.6 * before.eye_openings[0]
    assert after.eye_openings[1] > 0.8 * before.eye_openings[1]


def test_the_focal_length_moves_the_head_but_not_its_angles_from_the_line_of_sight():
    (face,) = tracked([stage((head(), 320, 60))], focal_length=5000)[0].faces
    wide = replace(face, focal_length=None)
    assert face.pose[3:] == wide.pose[3:] and face.pose.z > 8 * wide.pose.z
    assert abs(face.camera_pose.yaw - face.pose.yaw) < 0.05 and wide.camera_pose.yaw - wide.pose.yaw > 0.25


def test_deblurring_leaves_a_still_background_and_heeds_the_strength():
    fence = np.tile(np.repeat(np.uint8([60, 190]), 5)[None, :, None], (260, 34, 3))
    layer = np.zeros((260, 340, 4), np.float32)
    cv2.ellipse(layer, (150, 125), (58, 85), 0, 0, 360, (1, 1, 1, 1), -1)
    layer[10:250, 30:270, :3] *= head()
    frames = []
    for time in range(3):
        moving = streaked(np.roll(layer, 14 * time, 1), np.array([14.0, 0]))
        frames.append((fence * (1 - moving[..., 3:]) + moving[..., :3]).astype(np.uint8))
    whole, half = deblurred(frames)[1], deblurred(frames, strength=0.5)[1]
    face, beside = np.s_[80:150, 130:200], np.s_[60:170, 245:]
    assert distance(whole, frames[1], beside) < 0.1 and distance(whole, frames[1], face) > 2
    assert distance(half, frames[1], face) == pytest.approx(distance(whole, frames[1], face) / 2, rel=0.25)


def test_the_length_of_a_burst_changes_no_result(monkeypatch):
    frames = list(samples.shaken(stage((head(), 10, 20), (stranger(), 300, 20)), 30, shutter=1))

    def reported():
        steps = pipeline.tracking(timed(frames), Tracker(Options(), shipped_models()))
        return [[face.to_dict() for face in step.faces] for step in steps]

    usual = reported()
    assert {len(faces) for faces in usual} == {2}
    assert max(face["streak"] for faces in usual for face in faces) > 10
    monkeypatch.setattr(tracker, "burst_length", lambda *_: 1)
    assert reported() == usual


@given(st.lists(st.integers(1, 5)), st.integers(0, 4))
def test_stages_pass_on_every_item_in_order(items, ahead):
    parts = list(mapped_ahead(list, bursts(items, lambda first: first), "test"))
    assert [item for part in parts for item in part] == items
    assert all(len(part) == part[0] for part in parts[:-1])
    assert list(with_next(items, ahead)) == [(item, items[at + 1 : at + 1 + ahead]) for at, item in enumerate(items)]


@given(st.floats(0, 1.5), st.floats(0, 6), st.floats(10, 40))
def test_a_steady_swing_is_foreseen(pace, phase, reach):
    forecast, misses = Forecast(), []
    for frame in range(40):
        step = reach * np.array([np.cos(pace * frame + phase), np.sin(pace * frame + phase) / 2])
        misses.append(np.hypot(*(step - forecast.step)))
        forecast.observe(step, width=100)
    assert max(misses[20:]) < OFF_CENTRE * FACE_MARGIN * 50  # so the face is read only once


def test_noise_teaches_no_motion():
    forecast = Forecast()
    for step in np.random.default_rng(0).normal(0, 0.1, (50, 2)):
        forecast.observe(step, width=100)
        assert forecast.step == pytest.approx(MOMENTUM * step, abs=0.02)
