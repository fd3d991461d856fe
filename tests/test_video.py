from functools import cache

import numpy as np
import pytest
from scenes import distance, head, inked, scribbled, stage, stranger, stroke

from facemend import InputError, Models, Options, deblur, find_faces, restore, restore_video, samples, track


@cache
def shaken(shutter):
    return list(samples.shaken(stage((head(), 60, 20), size_wh=(360, 280)), 36, shutter))


def noisy(image, frames, level=4):
    random = np.random.default_rng(0)
    return [np.clip(image + random.normal(0, level, image.shape), 0, 255).astype(np.uint8) for _ in range(frames)]


def ids(frames, **settings):
    return [[face.id for face in frame.faces] for frame in track(frames, **settings)]


def errors(frames):
    still = find_faces(shaken(0)[0])[0].points
    return [np.linalg.norm(f.faces[0].points - still - samples.sway(t), axis=1).mean() for t, f in enumerate(frames)]


def test_fast_faces_are_followed_without_lag():
    assert max(errors(track(shaken(0)))) < 1


def test_the_loop_helps_on_blurred_frames():
    with_loop, without = (np.mean(errors(track(shaken(1.5), loop=loop))[15:]) for loop in (True, False))
    assert with_loop < without < 3


def test_still_faces_are_steady():
    frames = noisy(head(), 15)
    tracked = np.array([frame.faces[0].points for frame in track(frames)])
    alone = np.array([find_faces(frame)[0].points for frame in frames])
    assert np.abs(np.diff(tracked, axis=0)).mean() < 0.5 * np.abs(np.diff(alone, axis=0)).mean()


def test_deblurring_sharpens_blurred_faces_and_leaves_sharp_ones():
    face = np.s_[90:180, 135:225]
    before = after = 0
    for blurred, sharp, frame in zip(shaken(1), shaken(0), deblur(shaken(1)), strict=True):
        before, after = before + distance(blurred, sharp, face), after + distance(frame.image, sharp, face)
    assert after < 0.85 * before
    assert all(np.array_equal(frame.image, sharp) for frame, sharp in zip(deblur(shaken(0)), shaken(0), strict=True))


def test_an_id_survives_a_short_loss():
    here = stage((head(), 100, 50))
    assert ids([here] * 3 + [stage()] * 5 + [stage((head(), 130, 50))] * 2) == [[0]] * 3 + [[]] * 5 + [[0]] * 2


def test_a_cut_to_someone_else_in_the_same_place_gets_a_new_id():
    assert ids([head()] * 3 + [stranger()] * 3) == [[0]] * 3 + [[1]] * 3


def test_ids_survive_a_full_crossing():
    one, other = head()[20:190, 55:190], stranger()[20:190, 50:185]
    frames = list(track(stage((one, 20 + 10 * t, 90), (other, 400 - 10 * t, 100)) for t in range(39)))
    assert {face.id for frame in frames for face in frame.faces} == {0, 1}
    assert [face.id for face in sorted(frames[-1].faces, key=lambda face: face.centre[0])] == [1, 0]


def test_a_newcomer_is_found_and_the_largest_stays_chosen():
    small = head()[::2, ::2]
    frames = [stage((small, 20, 20))] * 2 + [stage((small, 20, 20), (stranger(), 300, 50))] * 14
    assert ids(frames)[-1] == [0, 1]
    assert ids(frames, options=Options(only="largest"))[-1] == [0]


def test_live_frames_are_answered_one_by_one_from_a_reused_buffer():
    buffer, asked = np.empty_like(shaken(1)[0]), []

    def camera():
        for frame in shaken(1):
            asked.append(1)
            buffer[:] = frame
            yield buffer

    for live, stored in zip(track(camera()), track(shaken(1)), strict=True):
        assert len(asked) == live.number and np.array_equal(live.faces[0].points, stored.faces[0].points)


def test_a_replacement_detector_gets_a_level_crop_and_its_points_are_reported():
    def detector(crop):
        assert crop.shape == (256, 256, 3)
        return find_faces(crop)[0].points + np.array([0, 10])

    turned = np.rot90(head())
    (ours,), (theirs,) = (next(track([turned], detector=each)).faces for each in (None, detector))
    assert np.allclose((theirs.points - ours.points).mean(0), (10 * ours.width / 128, 0), atol=1)
    assert ids([head()], detector=lambda crop: None) == [[]]
    with pytest.raises(InputError, match="68 or 98"):
        ids([head()], detector=lambda crop: np.zeros((5, 2)))


def test_mending_a_video_flickers_less_than_mending_each_frame():
    hole = np.pad(np.ones((45, 70), bool), ((100, 95), (85, 85)))
    frames = noisy(inked(head(), hole, (150, 190, 230)), 8)
    steady = np.array([frame.image for frame in restore_video(frames)], float)
    alone = np.array([restore(frame).image for frame in frames], float)
    assert distance(steady[-1], head(), hole) < 0.5 * distance(frames[-1], head(), hole)
    assert np.abs(np.diff(steady[:, hole], axis=0)).mean() < 0.6 * np.abs(np.diff(alone[:, hole], axis=0)).mean()


def test_a_cover_that_goes_is_no_longer_repainted():
    frames = list(restore_video([scribbled()] * 3 + [head()] * 3))
    assert frames[2].mask[stroke()].all() and not frames[-1].changed


def test_frames_must_keep_their_size():
    with pytest.raises(InputError, match="frame 2"):
        ids([head(), stage()])


@pytest.mark.parametrize("guided", [False, True])
def test_edges_are_predicted_only_for_a_deblurrer_that_needs_them(guided):
    models, calls = Models(), []
    predictor = models.structure_predictor
    assert not models.guided
    models.guided = guided
    models.structure_predictor = lambda *maps: calls.append(maps) or predictor(*maps)
    assert np.mean(errors(track(shaken(1)[:12], models=models))) < 2
    assert bool(calls) == guided
