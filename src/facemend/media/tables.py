"""Landmarks as CSV with OpenFace's column names, as JSON, or as 300-W `.pts` files. All are written as they come."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

import numpy as np

from facemend.errors import OutputError
from facemend.geometry.face import Face
from facemend.media.atomic import whole_file, write_whole

POSE_COLUMNS = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")


@dataclass(frozen=True)
class Record:
    """The faces of one photo, under its name, or of one frame, under its number from 1 and its time."""

    key: str | int
    faces: Sequence[Face]
    time: float | None = None


def inert_name(name: str) -> str:
    """The same relative path, in a form that a spreadsheet won't run as a formula."""
    return f"./{name}" if name.startswith(FORMULA_STARTS) else name


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json", ".pts", "") and not path.is_dir():
        raise OutputError(f"{path}: a table is .csv, .json or .pts, or a folder for .pts files, such as {path}/")


def write_table(path: Path, records: Iterable[Record], points: int, *, video: bool) -> None:
    """The suffix picks the format; without one, `path` is a folder of `.pts` files."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".json"):
        _write_pts(path, records)
        return
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if suffix == ".csv":
            _write_csv(file, records, points, video)
        else:
            _write_json(file, records, video)


def _write_csv(file: TextIO, records: Iterable[Record], points: int, video: bool) -> None:
    leading = ["frame", "face_id", "timestamp"] if video else ["file", "face_id"]
    x, y, error, covered = ([f"{name}_{i}" for i in range(points)] for name in ("x", "y", "error", "covered"))
    file.write(",".join([*leading, "confidence", "success", *x, *y, *POSE_COLUMNS, *error, *covered]) + "\n")
    # One format string for the row: the csv module takes several times as long over 280 numbers.
    numbers = "%.3f,1" + ",%.2f" * 2 * points + ",%.1f" * 3 + ",%.4f" * 3 + ",%.2f" * points + ",%d" * points + "\n"
    nobody = "0,0" + ",0" * (4 * points + len(POSE_COLUMNS)) + "\n"
    for record in records:
        key, time = (record.key, f"{record.time:.6f},") if video else (_quoted(inert_name(str(record.key))), "")
        for face in record.faces:
            values = [face.confidence, *face.points.T.ravel().tolist(), *face.pose]
            file.write(f"{key},{face.id},{time}" + numbers % (*values, *face.errors.tolist(), *face.covered.tolist()))
        if not record.faces:
            file.write(f"{key},-1,{time}{nobody}")


def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([text])
    return line.getvalue().removesuffix("\r\n")


def _face_json(face: Face) -> dict[str, Any]:
    return {
        "face_id": face.id,
        "confidence": round(face.confidence, 3),
        "points": face.points.round(2).tolist(),
        "pose": dict(zip(POSE_COLUMNS, np.round(face.pose, 4).tolist(), strict=True)),
        "errors": face.errors.astype(float).round(2).tolist(),
        "covered": face.covered.tolist(),
    }


def _write_json(file: TextIO, records: Iterable[Record], video: bool) -> None:
    file.write("[")
    for count, record in enumerate(records):
        head = {"frame": record.key, "timestamp": record.time} if video else {"file": record.key}
        file.write(("," if count else "") + "\n" + json.dumps({**head, "faces": list(map(_face_json, record.faces))}))
    file.write("\n]\n")


def _pts(face: Face) -> bytes:
    lines = "".join(f"{x:.3f} {y:.3f}\n" for x, y in (face.points + 1).tolist())  # 300-W counts pixels from 1
    return f"version: 1\nn_points: {len(face.points)}\n{{\n{lines}}}\n".encode()


def _write_pts(path: Path, records: Iterable[Record]) -> None:
    one_file = path.suffix.lower() == ".pts"
    for count, record in enumerate(records):
        if one_file and (count or len(record.faces) != 1):
            raise OutputError(f"{path}: a .pts file holds exactly one face; name a folder instead")
        for face in record.faces:
            if one_file:
                target = path
            elif isinstance(record.key, int):
                target = path / f"face_{face.id}" / f"{record.key:06d}.pts"
            else:
                name = PurePosixPath(record.key)
                target = path / name.with_name(f"{name.stem}_{face.id}.pts" if face.id else f"{name.stem}.pts")
                if target.exists():  # a.jpg beside a.png
                    target = path / f"{name}_{face.id}.pts"
            write_whole(target, _pts(face))
