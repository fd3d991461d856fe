"""`track` and `deblur`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facemend.cli import flags
from facemend.errors import OutputError

if TYPE_CHECKING:
    from facemend.batch.job import Tally


def track(
    inputs: flags.Inputs,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A .csv or .json file, or a folder: for .pts files, or for a batch.")
    ],
    overlay: Annotated[
        Path | None, typer.Option(metavar="VIDEO|DIR", help="Also write the video with the points drawn.")
    ] = None,
    table: Annotated[
        Literal["csv", "json", "pts"] | None,
        typer.Option("--format", help="Of the tables in a folder. [pts for one video, csv for several]"),
    ] = None,
    loop: Annotated[bool, typer.Option(help="Deblur blurred frames before reading their points.")] = True,
    face: flags.Faces = None,
    only: flags.Only = None,
    sensitivity: flags.Sensitivity = 0.5,
    min_face: flags.MinFace = None,
    overwrite: flags.Overwrite = False,
    report: flags.Report = None,
    jobs: flags.Jobs = None,
    ray: flags.Ray = None,
    models: flags.ModelFolder = None,
    device: flags.Device = "cpu",
    precision: flags.Precision = "auto",
) -> None:
    """Write the landmarks and head pose of every face in every frame, through motion blur."""
    from facemend.batch.filming import Track
    from facemend.batch.tasks import is_one_file, plan, sources
    from facemend.cli.running import Machine, run
    from facemend.media.formats import is_video
    from facemend.media.tables import check_table_name

    found = sources(inputs, is_video, "videos", skip=[overlay])
    one_file = is_one_file(inputs, output) or (is_one_file(inputs, None) and table in (None, "pts"))
    if output.suffix.lower() == ".pts":
        raise OutputError(f"{output}: a .pts file holds one face in one frame; name a folder instead")
    if one_file:
        check_table_name(output)
    elif output.suffix.lower() in (".csv", ".json") or (overlay and is_video(overlay)):
        raise OutputError(f"{output}: several videos need folders for their tables and overlays, not files")
    tasks = plan(found, output, one_file, "points", "" if table == "pts" else f".{table or 'csv'}")
    job = Track(flags.options(sensitivity, min_face, face, only), loop, overlay)
    run(job, tasks, Machine(models, device, precision, jobs, ray), overwrite, report, _seen)


def _seen(tallies: list["Tally"]) -> str:
    from facemend.cli.progress import counted

    return f"{counted(sum(t.faces for t in tallies), 'face')} in {counted(sum(t.frames for t in tallies), 'frame')}"


def deblur(
    inputs: flags.Inputs,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", help="A file, whose extension picks the format, or a folder. [STEM.deblurred.EXT]"
        ),
    ] = None,
    face: flags.Faces = None,
    only: flags.Only = None,
    sensitivity: flags.Sensitivity = 0.5,
    min_face: flags.MinFace = None,
    overwrite: flags.Overwrite = False,
    report: flags.Report = None,
    jobs: flags.Jobs = None,
    ray: flags.Ray = None,
    models: flags.ModelFolder = None,
    device: flags.Device = "cpu",
    precision: flags.Precision = "auto",
) -> None:
    """Sharpen the motion-blurred faces in videos. Sharp faces, the sound and the timing stay as they are."""
    from facemend.batch.filming import Deblur
    from facemend.batch.tasks import is_one_file, plan, sources
    from facemend.cli.running import Machine, run
    from facemend.media.formats import is_video

    def summary(tallies: list["Tally"]) -> str:
        return f"{_seen(tallies)}, {sum(t.frames_changed for t in tallies):,} deblurred"

    tasks = plan(sources(inputs, is_video, "videos", skip=[output]), output, is_one_file(inputs, output), "deblurred")
    job = Deblur(flags.options(sensitivity, min_face, face, only))
    run(job, tasks, Machine(models, device, precision, jobs, ray), overwrite, report, summary)
