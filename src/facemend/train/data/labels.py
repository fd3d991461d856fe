"""Landmark labels as the public sets write them: iBUG's `.pts`, and FAB's, WFLW's and CelebA's lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facemend.arrays import Points
from facemend.errors import InputError
from facemend.geometry.schemes import scheme_of

WFLW_ATTRIBUTES = ("pose", "expression", "illumination", "make-up", "occlusion", "blur")
CELEBA_PARTS = ("train", "val", "test")
_FAB_SIDE = 256
_WFLW_NUMBERS = 196 + 4 + len(WFLW_ATTRIBUTES)
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_POINT = re.compile(rf"({_NUMBER})(?:\s*[,;]\s*|\s+)({_NUMBER})")
_HEADER = re.compile(r"(version|n_points)\s*:\s*(\S+)", re.IGNORECASE)
_FIELD = re.compile(rf"({_NUMBER})(?:\s*[,;]\s*|\s+|$)")
_FARTHEST = 1e6


@dataclass(frozen=True)
class Label:
    """One face in one picture file."""

    where: str
    """The file, and the line, to name in a message."""
    image: Path
    points: Points
    side: int | None = None
    """Set where the points are those of the picture resized to a square of this side."""
    category: str = ""

    def placed(self, size_wh: tuple[int, int]) -> Points:
        """The points in a picture of this size."""
        points = self.points if self.side is None else (self.points + 0.5) * size_wh / self.side - 0.5
        middle = points.mean(0)
        if (middle < 0).any() or (middle >= size_wh).any():
            raise InputError(f"{self.where}: the face lies outside {self.image.name}, {size_wh[0]} x {size_wh[1]}")
        return points


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that says something, after its place in the file."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: can't be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield f"{path}, line {number}", line.strip()


def _face(numbers: list[str], where: str) -> Points:
    points = np.array(numbers, float).reshape(-1, 2)
    if len(points) not in (68, 98):
        raise InputError(f"{where}: a face has 68 or 98 points, not {len(points)}")
    if np.abs(points).max() > _FARTHEST:
        raise InputError(f"{where}: {np.abs(points).max():g} is too large to be a position in pixels")
    if np.ptp(points, axis=0).max() <= 2:
        raise InputError(f"{where}: the face is under 2 pixels wide; points must be in pixels, not fractions")
    left, right = scheme_of(len(points)).outer_eye_corners
    if (points[left] == points[right]).all():
        raise InputError(f"{where}: both eyes' outer corners are at one point")
    return points


def read_pts(path: Path) -> Points:
    """With or without the header and braces. The file counts pixels from 1, and the result from 0."""
    numbers: list[str] = []
    stated, open_braces = None, 0
    for where, line in _lines(path):
        if line in "{}":
            open_braces += line.count("{") - line.count("}")
        elif point := _POINT.fullmatch(line):
            numbers += point.groups()
        elif (header := _HEADER.fullmatch(line)) and not numbers:
            stated = header[2] if header[1].lower() == "n_points" else stated
        else:
            raise InputError(f"{where}: expected x and y, such as '120.5 88.25', but found {line[:40]!r}")
    if stated is not None and stated != str(len(numbers) // 2):
        raise InputError(f"{path}: the header says {stated} points, but there are {len(numbers) // 2}")
    if open_braces > 0:
        raise InputError(f"{path}: cut short: the closing brace is missing")
    return _face(numbers, str(path)) - 1


def _file_name(text: str) -> str:
    return text.strip("\"'").replace("\\", "/")


def read_list(path: Path, images: Path) -> list[Label]:
    """A line is FAB's (68 or 98 points in a 256 px crop, a file) or WFLW's (98 points, a box, 6 flags, a file)."""
    labels: list[Label] = []
    first_count = 0
    for where, line in _lines(path):
        numbers, end = [], 0
        while field := _FIELD.match(line, end):
            numbers.append(field[1])
            end = field.end()
        count, name = len(numbers), _file_name(line[end:])
        if count not in (136, 196, _WFLW_NUMBERS) or not name:
            found = f"{count} numbers and then {repr(name[:40]) if name else 'nothing'}"
            raise InputError(f"{where}: expected 136 or 196 numbers (FAB) or 206 (WFLW) and a file, but found {found}")
        if count != (first_count := first_count or count):
            raise InputError(f"{where}: {count} numbers, where the lines before have {first_count}")
        points = _face(numbers[:196], where)
        if count == _WFLW_NUMBERS:
            flagged = [word for word, flag in zip(WFLW_ATTRIBUTES, numbers[200:], strict=True) if float(flag)]
            labels.append(Label(where, images / name, points, category=",".join(flagged)))
        else:
            labels.append(Label(where, images / name, points, _FAB_SIDE))
    if not labels:
        raise InputError(f"{path}: the list is empty")
    return labels


def read_names(path: Path, part: str | None = None) -> list[str]:
    """A file name a line; or, with `part`, that part of CelebA's `list_eval_partition` (.txt or .csv)."""
    names = []
    for where, line in _lines(path):
        row = re.fullmatch(r"(.*[^\s,;])[\s,;]+([012]|partition)", line, re.IGNORECASE)
        if part is None and row:
            raise InputError(f"{where}: this is a list of parts; choose one with --part")
        if part is None:
            names.append(_file_name(line))
        elif not row:
            raise InputError(f"{where}: expected a file and 0, 1 or 2, but found {line[:40]!r}")
        elif row[2] == str(CELEBA_PARTS.index(part)):
            names.append(_file_name(row[1]))
    if not names:
        raise InputError(f"{path}: lists no files" + (f" for the part '{part}'" if part else ""))
    return names
