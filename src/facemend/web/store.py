"""The uploads and results that the server holds: how many, how large and for how long.

A request reaches a file only through a random id in these tables. No name from a request becomes part of a path.
"""

import re
import secrets
import shutil
import tempfile
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from facemend.media.formats import PHOTO_SUFFIXES, VIDEO_SUFFIXES, is_video

LONGEST_NAME = 255


@dataclass(frozen=True)
class Limits:
    photo_bytes: int = 300_000_000
    video_bytes: int = 2_000_000_000
    disk_bytes: int = 8_000_000_000
    uploads: int = 64
    jobs: int = 256
    keep_seconds: float = 3600


@dataclass(eq=False)
class Upload:
    id: str
    name: str
    path: Path
    size: int
    arriving: bool = True
    used_at: float = field(default_factory=time.monotonic)

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "kind": "video" if is_video(self.path) else "photo"}


@dataclass(eq=False)
class Run:
    """One job on one upload. Its worker fills in the fields below `folder`, and sets `state` last."""

    id: str
    upload: Upload
    folder: Path
    state: str = "waiting"
    """Then running, perhaps previewing, and done or failed."""
    progress: tuple[int, int | None] = (0, None)
    size: int = 0
    error: str = ""
    findings: dict[str, Any] = field(default_factory=dict)
    downloads: dict[str, Path] = field(default_factory=dict)
    previews: dict[str, Path] = field(default_factory=dict)
    cancelled: threading.Event = field(default_factory=threading.Event)
    future: Future[None] = field(default_factory=Future)

    def download_name(self, role: str) -> str:
        return Path(self.upload.name).stem + self.downloads[role].name.removeprefix(self.upload.path.stem)

    def describe(self) -> dict[str, Any]:
        answer: dict[str, Any] = {"id": self.id, "state": (state := self.state)}
        if state == "failed":
            return answer | {"error": self.error}
        if state != "done":
            return answer | {"done": self.progress[0], "total": self.progress[1]}
        url = f"/api/jobs/{self.id}"
        files = {role: {"name": self.download_name(role), "url": f"{url}/{role}"} for role in self.downloads}
        previews = {role: f"{url}/previews/{role}" for role in self.previews}
        return answer | self.findings | {"files": files, "previews": previews}


class Store:
    """Only the server's own thread changes it; workers ask `room`."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.folder = Path(tempfile.mkdtemp(prefix="facemend-"))  # which only this user can read
        self._uploads: dict[str, Upload] = {}
        self._runs: dict[str, Run] = {}

    def room(self) -> int:
        held = sum(item.size for table in (self._uploads, self._runs) for item in table.copy().values())
        return self.limits.disk_bytes - held

    def no_room(self, name: str) -> str:
        limit = f"{self.limits.disk_bytes / 1e9:g} GB"
        return f"{name}: uploads and results would pass {limit}; delete some, or serve with a larger --disk"

    def admit(self, name: str, size: int) -> Upload:
        """Reserve room for a file that is about to arrive."""
        name = re.sub(r"[\x00-\x1f\x7f]", "", re.split(r"[/\\]", name)[-1])[-LONGEST_NAME:]
        if (suffix := Path(name).suffix.lower()) not in PHOTO_SUFFIXES | VIDEO_SUFFIXES:
            known = ", ".join(sorted(PHOTO_SUFFIXES | VIDEO_SUFFIXES))
            raise HTTPException(415, f"{name or '?name='}: the name of a photo or video ends in one of {known}")
        if size > (most := self.limits.video_bytes if suffix in VIDEO_SUFFIXES else self.limits.photo_bytes):
            raise HTTPException(413, f"{name}: past the page's limit of {most / 1e6:g} MB; use the command line")
        if len(self._uploads) >= self.limits.uploads:
            raise HTTPException(429, f"{name}: {self.limits.uploads} uploads are held already; delete some")
        if size > self.room():
            raise HTTPException(507, self.no_room(name))
        key = secrets.token_hex(16)
        self._uploads[key] = Upload(key, name, self.folder / f"{key}{suffix}", size)
        return self._uploads[key]

    def new_run(self, upload: Upload) -> Run:
        if len(self._runs) >= self.limits.jobs:
            raise HTTPException(429, f"{upload.name}: {self.limits.jobs} jobs are held already; delete some")
        if self.room() <= 0:
            raise HTTPException(507, self.no_room(upload.name))
        key = secrets.token_hex(16)
        self._runs[key] = Run(key, upload, self.folder / key)
        return self._runs[key]

    def upload(self, key: str) -> Upload:
        if key not in self._uploads:
            raise HTTPException(404, "that upload has been deleted; upload the file again")
        self._uploads[key].used_at = time.monotonic()
        return self._uploads[key]

    def run(self, key: str) -> Run:
        if key not in self._runs:
            raise HTTPException(404, "that result has been deleted; upload the file again")
        self._runs[key].upload.used_at = time.monotonic()
        return self._runs[key]

    def delete_run(self, run: Run) -> None:
        """Cancel it, and remove its files as soon as its worker has let go of them."""
        self._runs.pop(run.id, None)
        run.cancelled.set()
        run.future.cancel()
        run.future.add_done_callback(lambda _: shutil.rmtree(run.folder, ignore_errors=True))

    def delete_upload(self, upload: Upload) -> None:
        self._uploads.pop(upload.id, None)
        runs = [run for run in self._runs.values() if run.upload is upload]

        def remove_if_unused(_: object = None) -> None:
            if all(run.future.done() for run in runs):
                upload.path.unlink(missing_ok=True)

        for run in runs:
            self.delete_run(run)
            run.future.add_done_callback(remove_if_unused)
        remove_if_unused()

    def expire(self, now: float) -> None:
        busy = {run.upload for run in self._runs.values() if not run.future.done()}
        for upload in list(self._uploads.values()):
            if upload.arriving or upload in busy:
                upload.used_at = now
            elif now - upload.used_at > self.limits.keep_seconds:
                self.delete_upload(upload)

    def clear(self) -> None:
        for upload in list(self._uploads.values()):
            self.delete_upload(upload)
