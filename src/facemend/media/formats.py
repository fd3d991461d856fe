"""Which files in a folder count as photos or videos, judged by name alone."""

from pathlib import Path

PHOTO_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".jpe": "JPEG",
    ".jfif": "JPEG",
    ".mpo": "JPEG",
    ".png": "PNG",
    ".apng": "PNG",
    ".webp": "WebP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".heic": "HEIC",
    ".heif": "HEIC",
    ".hif": "HEIC",
    ".avif": "AVIF",
    ".bmp": "BMP",
}
PHOTO_SUFFIXES = frozenset(PHOTO_FORMATS)
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"})
MASK_SUFFIX = ".mask.png"


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.lower().endswith(MASK_SUFFIX)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES
