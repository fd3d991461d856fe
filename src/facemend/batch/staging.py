"""A task's files are made out of sight and moved into place together, with a receipt that lets a batch resume."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from facemend.errors import FacemendError, OutputError
from facemend.media.atomic import write_whole
from facemend.models.manifest import sha256


def files_in(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


class Stage:
    """A hidden folder that stands in for the real ones while outputs are written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.drafts: dict[Path, Path] = {}

    def draft(self, output: Path) -> Path:
        """Where to write the file or folder that will become `output`."""
        return self.drafts.setdefault(output, self.folder / str(len(self.drafts)) / output.name)

    def moves(self) -> list[tuple[Path, Path]]:
        """Each file written, and where it goes; the first output asked for goes last."""
        return [
            (file, output / file.relative_to(draft))
            for output, draft in reversed(self.drafts.items())
            if draft.exists()
            for file in files_in(draft)
        ]

    def publish(self) -> None:
        for file, output in self.moves():
            try:
                output.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, output) if file.stat().st_dev != output.parent.stat().st_dev else file.replace(output)
            except OSError as error:
                raise OutputError(f"{output}: can't be written: {error.strerror or error}") from error


@contextmanager
def staged(output: Path, folder: Path | None = None) -> Iterator[Stage]:
    """A stage beside `output`, or in `folder`, where it replaces any that a killed run left."""
    stage = Stage(folder or output.parent / f".facemend-{secrets.token_hex(6)}")
    try:
        shutil.rmtree(stage.folder, ignore_errors=True)
        try:
            stage.folder.mkdir(parents=True)
        except OSError as error:
            raise OutputError(f"{output}: can't be written: {error.strerror or error}") from error
        yield stage
    except FacemendError as error:
        message = str(error)
        for real, draft in stage.drafts.items():
            message = message.replace(str(draft), str(real))
        raise type(error)(message) from error
    finally:
        shutil.rmtree(stage.folder, ignore_errors=True)


class Receipt:
    """Says which files a task made from what. It is written before they move into place, so no kill can orphan one."""

    def __init__(self, ledger: Path, output: Path, settings: str, inputs: Sequence[Path]) -> None:
        self.root = ledger.parent
        name = hashlib.sha256(bytes(output.relative_to(self.root))).hexdigest()[:24]
        self.path, self.stage = ledger / f"{name}.json", ledger / name
        contents = [sha256(file) for path in inputs for file in files_in(path)]
        self.key = hashlib.sha256(repr((settings, contents)).encode()).hexdigest()
        self.ours: set[Path] = set()
        """Outputs that are already exactly what this task makes."""
        self.result: dict[str, Any] | None = None
        """What the task reported, if all its outputs are in place."""
        with suppress(OSError, ValueError, KeyError):
            record = json.loads(self.path.read_bytes())
            if record["key"] == self.key:
                made = {self.root / name: digest for name, digest in record["files"].items()}
                self.ours = {path for path, digest in made.items() if path.is_file() and sha256(path) == digest}
                self.result = record["result"] if len(self.ours) == len(made) else None

    def write(self, stage: Stage, result: dict[str, Any]) -> None:
        files = {output.relative_to(self.root).as_posix(): sha256(file) for file, output in stage.moves()}
        write_whole(self.path, json.dumps({"key": self.key, "files": files, "result": result}).encode())
