from pathlib import Path

import numpy as np
import pytest

from facemend.errors import InputError
from facemend.geometry.schemes import mean_shape
from facemend.train.data.labels import read_list, read_names, read_pts

POINTS = (mean_shape() * 128 + 127.5).round(2)
ROWS = "".join(f"{x + 1:.2f} {y + 1:.2f}\n" for x, y in POINTS)
PTS = f"version: 1\nn_points:  68\n{{\n{ROWS}}}\n"
FAB = " ".join(map(str, POINTS.ravel()))
WFLW = " ".join(map(str, range(196))) + " 0 0 200 200 1 0 0 0 0 1"


def saved(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "labels.txt").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    "text",
    [
        PTS,
        ROWS,
        PTS.strip(),
        PTS.upper(),
        "\ufeff" + PTS,
        PTS.replace("\n", "\r\n"),
        PTS.replace("\n", "\r"),
        PTS.replace("\n", " \n\n  "),
        PTS.replace(" ", "\t"),
        ROWS.replace(" ", ", "),
    ],
    ids=range(10),
)
def test_pts_counts_from_one_however_it_was_saved(tmp_path, text):
    assert read_pts(saved(tmp_path, text)) == pytest.approx(POINTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PTS.replace(".", ","), "line 4: expected x and y"),
        (PTS.replace("{\n", "{\nnan 3\n"), "line 4: expected x and y"),
        (PTS.replace("{\n", "{\n5 5\n"), "says 68 points, but there are 69"),
        (PTS[:-5], "cut short"),
        ("1 2\n" + ROWS, "not 69"),
        ("", "not 0"),
        ("0.5 0.25\n" * 68, "in pixels"),
        ("1e999 1\n" * 68, "too large"),
    ],
    ids=range(8),
)
def test_a_bad_pts_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"labels.txt.*{cause}"):
        read_pts(saved(tmp_path, text))


def test_utf_16_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_pts(saved(tmp_path, PTS, "utf-16"))


def test_fab_s_points_are_those_of_a_256_px_crop(tmp_path):
    first, second = read_list(saved(tmp_path, f"{FAB} 001/0.jpg\r\n\r\n{FAB} 001\\my frame 1.jpg"), Path("x"))
    assert (first.image, second.image) == (Path("x/001/0.jpg"), Path("x/001/my frame 1.jpg"))
    assert first.placed((256, 256)) == pytest.approx(POINTS)
    assert second.placed((512, 256))[:, 0] == pytest.approx(POINTS[:, 0] * 2 + 0.5)


def test_wflw_s_flags_become_categories(tmp_path):
    (label,) = read_list(saved(tmp_path, f"{WFLW} 0--Parade/0_Parade_1.jpg\n"), Path())
    assert (label.category, label.image.name) == ("pose,blur", "0_Parade_1.jpg")
    assert np.array_equal(label.placed((999, 999)).ravel(), np.arange(196))
    with pytest.raises(InputError, match="line 1: the face lies outside"):
        label.placed((50, 50))


@pytest.mark.parametrize("line", [FAB, f"{FAB} 7 a.jpg", f"{WFLW} a.jpg", f"x {FAB} a.jpg"], ids=range(4))
def test_a_bad_line_of_a_list_is_named(tmp_path, line):
    with pytest.raises(InputError, match="line 3"):
        read_list(saved(tmp_path, f"{FAB} a.jpg\n\n{line}\n"), Path())


@pytest.mark.parametrize("text", ["1.jpg 0\n2.jpg 2\n", "image_id,partition\r\n1.jpg,0\r\n2.jpg,2"])
def test_celeba_s_parts(tmp_path, text):
    assert read_names(saved(tmp_path, text), "test") == ["2.jpg"]
    with pytest.raises(InputError, match="--part"):
        read_names(saved(tmp_path, text))
