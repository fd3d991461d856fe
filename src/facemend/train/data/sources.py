"""Finds the files of a data set, and keeps count of those that had to be left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from facemend.errors import InputError
from facemend.media.formats import is_photo
from facemend.train.data.labels import Label, read_list, read_pts

Progress: TypeAlias = Callable[[Sequence[Any]], Iterable[Any]]
"""Wraps a long loop; `iter` shows nothing."""


@dataclass
class Omissions:
    """One bad file shouldn't cost a night's work: it is named, counted and left out."""

    tell: Callable[[str], object]
    faults: int = 0

    @contextmanager
    def guard(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults += 1
            self.tell(f"{where}: {error}" if where and not str(error).startswith(where) else str(error))


def _natural(path: Path) -> list[Any]:
    """2.jpg comes before 10.jpg."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path.as_posix()))]


def files_in(folder: Path, wanted: Callable[[Path], bool], kind: str) -> list[Path]:
    """At any depth, in natural order, without hidden files and folders such as an archive's `._` twins."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found = [
        path
        for path in folder.rglob("*")
        if wanted(path) and not any(part.startswith(".") for part in path.relative_to(folder).parts) and path.is_file()
    ]
    if not found:
        raise InputError(f"{folder}: holds no {kind}")
    return sorted(found, key=_natural)


def is_pts(path: Path) -> bool:
    return path.suffix.lower() == ".pts"


def source_name(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def labelled_photos(source: Path, images: Path, omissions: Omissions) -> list[Label]:
    """From a list, or from a folder in which each `.pts` has a photo of the same name under `images`."""
    if not source.is_dir():
        return read_list(source, images)
    photos = {path.relative_to(images).with_suffix(""): path for path in files_in(images, is_photo, "photos")}
    labels = []
    for path in files_in(source, is_pts, ".pts files"):
        with omissions.guard():
            stem = path.relative_to(source).with_suffix("")
            # Some copies of AFW keep one photo for NAME_1.pts, NAME_2.pts and so on.
            photo = photos.get(stem) or photos.get(stem.with_name(re.sub(r"(?<=.)_\d+$", "", stem.name)))
            if photo is None:
                raise InputError(f"{path}: there is no photo of the same name")
            labels.append(Label(str(path), photo, read_pts(path), category=stem.parts[0] if stem.parent.parts else ""))
    return labels
