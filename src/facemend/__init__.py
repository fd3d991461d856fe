"""Mend covered faces without a mask, and track facial landmarks through motion blur."""

import importlib
from typing import TYPE_CHECKING, Any

from facemend.errors import FacemendError, InputError, ModelError, OutputError

if TYPE_CHECKING:
    from facemend.batch.single import restore_file
    from facemend.geometry.face import Face
    from facemend.geometry.pose import HeadPose
    from facemend.models.loader import Models
    from facemend.photo.mend import Restoration
    from facemend.photo.options import Options
    from facemend.photos import find_faces, restore
    from facemend.video.detector import LandmarkDetector
    from facemend.videos import TrackedFrame, deblur, restore_video, track

__version__ = "0.1.0"
__all__ = [
    "Face",
    "FacemendError",
    "HeadPose",
    "InputError",
    "LandmarkDetector",
    "ModelError",
    "Models",
    "Options",
    "OutputError",
    "Restoration",
    "TrackedFrame",
    "deblur",
    "find_faces",
    "restore",
    "restore_file",
    "restore_video",
    "track",
]

# Imported on first use, so that `facemend --help` and photo jobs don't wait for libraries that they don't need.
_HOMES = {
    "batch.single": ("restore_file",),
    "geometry.face": ("Face",),
    "geometry.pose": ("HeadPose",),
    "models.loader": ("Models",),
    "photo.mend": ("Restoration",),
    "photo.options": ("Options",),
    "photos": ("find_faces", "restore"),
    "video.detector": ("LandmarkDetector",),
    "videos": ("TrackedFrame", "deblur", "restore_video", "track"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
