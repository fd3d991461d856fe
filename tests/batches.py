"""Folders for the tests of batches."""

from pathlib import Path

from PIL import Image
from scenes import scribbled, stage


def photos(folder, count):
    """Distinct photos in two subfolders. The first is covered; the others have no face, and so are quick."""
    paths = [Path(folder, "ab"[number % 2], f"{number}.png") for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(stage(size_wh=(64, 64)) + number if number else scribbled()).save(path)
    return paths


def tree(folder):
    """Everything in a folder, hidden files and empty folders included."""
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}
