import io
import pickle
import zipfile

import cv2
import numpy as np
import pytest

from facemend.errors import InputError
from facemend.geometry.schemes import mean_shape
from facemend.train import metrics
from facemend.train.data.blur import blurred, blurred_clips, motion_intensity
from facemend.train.data.pack import Clip, Pack, Still, write_pack

TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (16, 32, 3), np.uint8), (192, 96), None, 0, 0, 2)
FACE = mean_shape() * 40 + 40


def sliding(speed, count=5):
    frames = [np.ascontiguousarray(TEXTURE[:, 48 - speed * t :][:, :96]) for t in range(count)]
    return Clip(frames, {"points": [FACE + np.array([speed * t, 0]) for t in range(count)], "source": str(speed)})


@pytest.mark.parametrize("channels", [3, 4])
def test_pictures_and_labels_come_back(tmp_path, channels):
    pixels = np.random.default_rng(1).integers(1, 255, (2, 9, 7, channels), np.uint8)
    write_pack(tmp_path / "a.zip", (Still(p, {"source": f"é{i}", "points": FACE}) for i, p in enumerate(pixels)), 100)
    pack = pickle.loads(pickle.dumps(Pack(tmp_path / "a.zip")))
    assert len(pack) == 2
    assert np.array_equal(pack.image(1), pixels[1])
    assert pack.labels["source"].tolist() == ["é0", "é1"]
    with pytest.raises(InputError, match="needs clips"):
        pack.clip(0)


def test_a_failure_midway_leaves_the_old_pack(tmp_path):
    def items():
        yield Still(TEXTURE, {"source": "a"})
        raise InputError("stop")

    (path := tmp_path / "a.zip").write_bytes(b"old")
    with pytest.raises(InputError, match="stop"):
        write_pack(path, items())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(InputError, match="can't be read as a pack"):
        Pack(path)


def test_pickled_labels_are_refused(tmp_path):
    np.savez(labels := io.BytesIO(), source=np.array([{"a": 1}]))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("labels.npz", labels.getvalue())
    with pytest.raises(InputError, match="allow_pickle"):
        Pack(tmp_path / "a.zip")


def test_blur_is_a_long_exposure_centred_on_the_middle_frame():
    frames = sliding(4, 3).frames
    (result,) = blurred(frames)
    exposure = cv2.filter2D(frames[1], -1, np.array([[0.5, *[1] * 7, 0.5]]) / 8)
    inside = np.s_[16:-16, 16:-16]
    assert metrics.psnr(result[inside], exposure[inside]) > 40
    assert metrics.psnr(np.mean(frames, 0)[inside] / 255, exposure[inside]) < 30
    assert np.array_equal(blurred([frames[0]] * 3)[0], frames[0])


def test_the_clips_that_move_most_are_blurred_and_the_blurriest_frames_flagged(tmp_path):
    write_pack(tmp_path / "sharp.zip", map(sliding, (2, 0, 5, 1)))
    sharp = Pack(tmp_path / "sharp.zip")
    write_pack(tmp_path / "blurred.zip", blurred_clips(sharp, keep=0.5, challenge=0.5))
    pack = Pack(tmp_path / "blurred.zip")
    assert pack.labels["source"].tolist() == ["2"] * 3 + ["5"] * 3
    assert pack.labels["challenge"].tolist() == [False] * 3 + [True] * 3
    assert np.array_equal(pack.labels["points"][pack.rows(1)], sharp.labels["points"][sharp.rows(2)][1:-1])
    truth = sliding(5).frames[1]
    assert metrics.psnr(pack.sharp_clip(1)[0], truth) > 35 > metrics.psnr(pack.clip(1)[0], truth)
    assert motion_intensity(np.array(sliding(5).labels["points"])) == pytest.approx(5 / np.hypot(*FACE[36] - FACE[45]))
