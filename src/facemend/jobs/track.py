"""The `track` job."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from facemend.errors import InputError, OutputError
from facemend.jobs.job import FileResult, Job, Progress
from facemend.jobs.planning import Plan, WorkItem, is_one_file, plan_outputs
from facemend.jobs.sources import find_sources
from facemend.jobs.staging import StagingArea
from facemend.media.formats import is_video, video_output_suffix
from facemend.media.tables import check_table_name
from facemend.models.loader import Models
from facemend.options import Medium

TableFormat = Literal["csv", "json", "pts"]


@dataclass(frozen=True)
class Track(Job):
    name = "track"
    loop: bool = True
    overlay: Path | None = None
    """A video file, or a folder to hold one under each input's name."""
    table_format: TableFormat | None = None
    """Of the tables in a folder: by default, .pts files for one video and CSV for several."""

    def medium(self, source: Path) -> Medium:
        return "video"

    def plan(self, inputs: Sequence[Path], output: Path | None) -> Plan:
        asked = self.table_format
        if asked not in (None, *get_args(TableFormat)):
            raise InputError(f"a table's format is csv, json or pts, not {asked!r:.80}")
        if output is None:
            raise OutputError("tracking needs an output: a .csv or .json file, or a folder")
        found = find_sources(inputs, is_video, "videos", ignore=[self.overlay, output])
        named = output.suffix.lower()
        one_file = is_one_file(inputs, output) or (is_one_file(inputs, None) and asked in (None, "pts"))
        if named == ".pts":
            raise OutputError(f"{output}: a .pts file holds one face in one frame; name a folder instead")
        if one_file:
            check_table_name(output)
            if asked and not output.is_dir() and asked != (named[1:] or "pts"):
                raise OutputError(f"{output}: the name asks for another format than --format {asked}")
        elif named in (".csv", ".json") or (self.overlay and is_video(self.overlay) and len(found.sources) > 1):
            raise OutputError(f"{output}: several videos need folders for their tables and overlays, not files")
        suffix = "" if asked == "pts" else f".{asked or 'csv'}"
        return plan_outputs(found, output, one_file, "points", lambda _: suffix).with_report_outside()

    def outputs(self, item: WorkItem) -> list[Path]:
        if self.overlay is None:
            return [item.output]
        several = item.ledger is not None and not is_video(self.overlay)
        is_folder = several or not self.overlay.suffix or self.overlay.is_dir()
        if not is_folder:
            return [item.output, self.overlay]
        suffix = video_output_suffix(item.source)
        # Where a.mts and a.mp4 are told apart by their whole names, so are their overlays.
        is_renamed = suffix != item.source.suffix and item.output.name.startswith(item.source.name)
        stem = item.source.name if is_renamed else item.source.stem
        return [item.output, (self.overlay / item.name).with_name(stem + suffix)]

    def produce(self, item: WorkItem, staging: StagingArea, models: Models, progress: Progress) -> FileResult:
        models.prepare("quick_landmarker", "feature_reader", *(["streak_gauge"] if self.loop else []))
        from facemend.jobs.frames import track_frames  # FFmpeg loads while the networks do

        drafts = [staging.draft(output) for output in self.outputs(item)]
        overlay = drafts[1] if self.overlay else None
        return track_frames(item.source, drafts[0], overlay, self.loop, self.options, models, progress)
