"""Mending across frames. Most tests feed `mending` arrays that it reads ahead, as it does a file's frames."""

import cv2
import numpy as np
import pytest
from scenes import distance, head, inked, scribbled, stage, stranger, stroke

from facemend import Models, Options, restore, restore_video
from facemend.geometry.picture import ArrayPicture
from facemend.inpainting.video import mending
from facemend.tracking.tracker import Tracker

MODELS = Models()
NOTHING = np.zeros((240, 240), bool)
EYES = np.pad(np.ones((26, 80), bool), ((68, 146), (82, 78)))


def mended(frames, masks=None, **options):
    pictures = [ArrayPicture(frame) for frame in frames]
    for number, picture in enumerate(pictures):
        picture.time = number / 25
    given = masks and (lambda number, _: masks[number - 1])
    return list(mending(pictures, Tracker(Options(**options), MODELS), given))


def images(steps):
    return [step.picture.pixels for step in steps]


def subtitled(picture, band=0.0):
    picture = picture.copy()
    picture[168:200, 20:540] = picture[168:200, 20:540] * (1 - band)
    text = np.zeros(picture.shape[:2], np.uint8)
    cv2.putText(text, "Nobody here knows when the next one leaves", (40, 191), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 1)
    letters = text > 100
    outline = cv2.dilate(letters.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))) > 0
    return inked(picture if band else inked(picture, outline, (0, 0, 0)), letters, (255, 255, 255))


@pytest.mark.parametrize("masks", [[NOTHING] * 3 + [EYES] * 3, [EYES] * 3 + [NOTHING] * 3], ids=["before", "after"])
def test_hidden_eyes_come_from_the_frames_that_show_them(masks):
    steps = mended([inked(head(), mask) for mask in masks], masks)
    alone = distance(restore(inked(head(), EYES), mask=EYES).image, head(), EYES)
    assert max(distance(image, head(), EYES) for image in images(steps)) < 0.45 * alone


def test_a_large_face_borrows_its_finest_detail_too():
    large = cv2.resize(head(), (720, 720), interpolation=cv2.INTER_CUBIC)
    large = cv2.add(large, np.random.default_rng(0).normal(0, 8, (720, 720, 1)).repeat(3, 2), dtype=cv2.CV_8U)
    hole = np.pad(np.ones((60, 120), bool), ((290, 370), (300, 300)))
    masks = [~np.ones_like(hole)] * 2 + [hole]
    filled = images(mended([inked(large, mask) for mask in masks], masks))[-1]
    ours, theirs = ((image - cv2.blur(image.astype(float), (3, 3)))[hole].std() for image in (filled, large))
    assert ours > 0.4 * theirs


def test_nothing_is_borrowed_across_a_cut():
    before = stage((stranger(), 0, 0), size_wh=(240, 240))
    after_cut = images(mended([before] * 4 + [inked(head(), EYES)] * 3, [NOTHING] * 4 + [EYES] * 3))[4]
    alone = images(mended([inked(head(), EYES)] * 3, [EYES] * 3))[0]
    assert distance(after_cut, alone, EYES) < 3


@pytest.mark.parametrize(("length", "repainted"), [(1, False), (2, False), (3, True)])
def test_a_cover_must_last_three_frames(length, repainted):
    steps = mended([head()] * 2 + [scribbled()] * length + [head()] * 3)
    assert [step.changed for step in steps] == [False] * 2 + [repainted] * length + [False] * 3


def test_live_frames_are_answered_at_once():
    asked = []

    def frames():
        for frame in [head(), scribbled(), scribbled()]:
            asked.append(frame)
            yield frame

    for frame in restore_video(frames()):
        assert len(asked) == frame.number and frame.changed == (frame.number > 1)


@pytest.mark.parametrize(("shape", "most"), [((48, 48), 120), ((2160, 3840), 45)])
def test_a_file_is_read_only_so_far_ahead(shape, most):
    read, grey = [], np.full((*shape, 3), 110, np.uint8)

    def pictures():
        for number in range(200):
            read.append(picture := ArrayPicture(grey))
            picture.time = number / 25
            yield picture

    next(mending(pictures(), Tracker(Options(), MODELS)))
    assert len(read) < most


@pytest.mark.parametrize("band", [0, 0.55])
def test_a_subtitle_goes_whole_from_its_first_frame(band):
    clean = stage((head(), 160, 60))
    covered = subtitled(clean, band)
    where = np.abs(covered.astype(int) - clean).max(2) > 30
    steps = mended([clean] * 2 + [covered] * 4 + [clean])
    assert [step.changed for step in steps] == [False] * 2 + [True] * 4 + [False]
    for image in images(steps)[2:6]:
        assert (np.abs(image.astype(int) - clean).max(2) > 50)[where].mean() < 0.08


@pytest.mark.parametrize("band", [0, 0.55])
def test_a_caption_in_a_photo_goes_whole_and_its_saved_mask_does_the_same(band):
    clean = stage((head(), 160, 60))
    covered = subtitled(clean, band)
    where = np.abs(covered.astype(int) - clean).max(2) > 30
    result = restore(covered)
    again = restore(covered, mask=result.mask)
    assert result.mask[where].mean() > 0.99 and np.array_equal(again.mask, result.mask)
    assert np.array_equal(again.image[~again.mask], covered[~again.mask])
    assert distance(result.image, clean, where) < 10 and distance(again.image, result.image, where) < 4


def hidden_face(frames):
    clean = stage((head(), 160, 60))
    disc = cv2.circle(np.zeros(clean.shape[:2], np.uint8), (281, 160), 72, 1, -1) > 0
    return clean, disc, mended([clean] * 4 + [inked(clean, disc, (30, 60, 220))] * frames + [clean])


def test_a_wholly_hidden_face_is_still_mended():
    clean, disc, steps = hidden_face(4)
    assert max(distance(image, clean, disc) for image in images(steps)) < 18
    assert not any(step.stayed for step in steps)


def test_frames_in_which_a_cover_had_to_stay_are_told(monkeypatch):
    monkeypatch.setattr("facemend.inpainting.watch.LONGEST_HIDDEN", 3)
    _, _, steps = hidden_face(5)
    assert [step.stayed for step in steps] == [False] * 7 + [True] * 2 + [False]


def test_the_place_that_someone_has_left_is_not_repainted():
    assert not any(step.changed for step in mended([stage((head(), 160, 60))] * 4 + [stage()] * 5))


def test_only_the_frames_from_start_to_end_are_mended():
    steps = mended([scribbled()] * 8, start=0.07, end=0.21)
    assert [step.changed for step in steps] == [False] * 2 + [True] * 4 + [False] * 2
    assert steps[3].mask[stroke()].all() and np.array_equal(steps[-1].picture.pixels, scribbled())


@pytest.mark.parametrize("shape", [(1, 9), (13, 40), (200, 11)])
def test_the_thinnest_frames_are_mended(shape):
    mask = np.zeros(shape, bool)
    mask[:4, :4] = True
    assert (
        distance(
            images(mended([inked(stage(size_wh=shape[::-1]), mask)] * 3, [mask] * 3))[-1], np.full((*shape, 3), 110)
        )
        < 2
    )


def test_a_translucent_cover_is_seen_through():
    band = np.pad(np.ones((20, 76), bool), ((92, 128), (82, 82)))
    veiled, opaque = (
        images(mended([inked(head(), band, head() * (1 - share) + np.array([250, 40, 200]) * share)] * 2, [band] * 2))
        for share in (0.5, 1)
    )
    assert distance(veiled[1], head(), band) < 0.8 * distance(opaque[1], head(), band)
