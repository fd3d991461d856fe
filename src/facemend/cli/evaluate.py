"""`facemend evaluate`: the papers' experiments, as a table, JSON and pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facemend.cli.data import progress
from facemend.cli.flags import ModelFolder, Overwrite
from facemend.cli.progress import printable
from facemend.errors import OutputError

if TYPE_CHECKING:
    from facemend import Models
    from facemend.train.evaluate.report import Report

app = typer.Typer(help="Score the shipped models, or your own, on packs.", no_args_is_help=True)

Faces = Annotated[Path, typer.Argument(help="A pack of aligned faces.")]
Holes = Annotated[Path | None, typer.Option(help="A pack of masks. Without it, only the centre square is used.")]
Scenes = Annotated[Path | None, typer.Option(help="A pack of scenes. Without it, holes hold only constant colours.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A folder for the JSON and the pictures.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Score at most this many faces or clips, drawn at random.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes the cases.")]
Features = Annotated[bool, typer.Option("--features", help="Add scores that need timm and download its backbones.")]


def _show(report: "Report") -> None:
    columns = list(dict.fromkeys(name for row in report.rows.values() for name in row))
    lines = [["", *columns]]
    for group, row in report.rows.items():
        lines.append([printable(group), *(_figure(row[name], name) if name in row else "-" for name in columns)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        typer.echo("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))


def _figure(value: float, name: str) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.3f}" if name.startswith(("ssim", "auc", "identity", "perceptual")) else f"{value:.2f}"


def _run(context: typer.Context, name: str, evaluate: "Callable[[Models], Report]") -> None:
    """Takes --models, --output and --overwrite from the context, and records the other options beside the scores."""
    from facemend import Models

    settings = dict(context.params)
    output, overwrite = settings.pop("output"), settings.pop("overwrite")
    if output and not overwrite and Path(output, f"{name}.json").exists():
        raise OutputError(f"{Path(output, name)}.json: exists already; --overwrite replaces it")
    models = Models(settings["models"])
    report = evaluate(models)
    if report.rows:
        _show(report)
    if output:
        hashes = {file: digest for entry in models.manifest.entries.values() for file, digest in entry.files.items()}
        report.save(Path(output), name, settings | {"sha256": hashes})


@app.command()
def inpaint(
    context: typer.Context,
    faces: Faces,
    holes: Holes = None,
    scenes: Scenes = None,
    mask_given: Annotated[bool, typer.Option("--mask-given", help="The non-blind setting.")] = False,
    features: Features = False,
    limit: Limit = None,
    seed: Seed = 0,
    models: ModelFolder = None,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """PSNR, SSIM, mask MAE and IoU by hole size; with --features, identity similarity and perceptual distance."""
    from facemend.train.data.pack import Pack
    from facemend.train.evaluate.inpainting import cases, evaluate_inpainting

    def evaluate(nets: "Models") -> "Report":
        trials = cases(
            Pack(faces), Pack(holes) if holes else None, Pack(scenes) if scenes else None, limit, seed, progress
        )
        extra = {}
        if features:
            from facemend.train.evaluate.likeness import identity_similarity, perceptual_distance

            extra = {"identity": identity_similarity(), "perceptual": perceptual_distance()}
        return evaluate_inpainting(trials, nets, extra, mask_given=mask_given)

    _run(context, "inpaint-given" if mask_given else "inpaint-blind", evaluate)


@app.command()
def landmarks(
    context: typer.Context,
    pack: Annotated[Path, typer.Argument(help="A pack of labelled photos or clips.")],
    limit: Limit = None,
    seed: Seed = 0,
    models: ModelFolder = None,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """NME, failure rate, AUC and the CED plot, by category. Clips are tracked."""
    from facemend.train.data.pack import Pack
    from facemend.train.evaluate.landmarks import evaluate_landmarks

    _run(context, "landmarks", lambda nets: evaluate_landmarks(Pack(pack), nets, limit, seed, progress))


@app.command()
def deblur(
    context: typer.Context,
    pack: Annotated[Path, typer.Argument(help="A pack from `facemend data blur`.")],
    features: Features = False,
    limit: Limit = None,
    seed: Seed = 0,
    models: ModelFolder = None,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """PSNR and SSIM of deblurred faces; with --features, perceptual distance."""
    from facemend.train.data.pack import Pack
    from facemend.train.evaluate.deblurring import evaluate_deblurring

    def evaluate(nets: "Models") -> "Report":
        clips, extra = Pack(pack), {}
        if features:
            from facemend.train.evaluate.likeness import perceptual_distance

            extra = {"perceptual": perceptual_distance()}
        return evaluate_deblurring(clips, nets, extra, limit, seed, progress)

    _run(context, "deblur", evaluate)


@app.command()
def fairness(
    context: typer.Context,
    faces: Faces,
    stickers: Annotated[Path | None, typer.Option(help="A pack of stickers, as a fourth kind of cover.")] = None,
    covers: Annotated[int, typer.Option(min=1, help="Covers tried on each face.")] = 2,
    limit: Annotated[int | None, typer.Option(min=1, help="Score at most this many faces of each tone.")] = None,
    seed: Seed = 0,
    models: ModelFolder = None,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """Covers found, false alarms and fill PSNR by measured skin tone."""
    from facemend.train.data.pack import Pack
    from facemend.train.evaluate.fairness import evaluate_fairness

    packs = Pack(faces), Pack(stickers) if stickers else None
    _run(context, "fairness", lambda nets: evaluate_fairness(*packs, nets, covers, limit, seed, progress))


@app.command()
def maps(
    context: typer.Context,
    faces: Faces,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the picture.")],
    holes: Holes = None,
    scenes: Scenes = None,
    limit: Annotated[int, typer.Option(min=1, max=50, help="Rows in the picture.")] = 6,
    seed: Seed = 0,
    models: ModelFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """A picture of the mask detector's frequency attention and patch-similarity map."""
    from itertools import groupby

    from facemend.train.data.pack import Pack
    from facemend.train.evaluate.inpainting import cases
    from facemend.train.evaluate.insides import mask_maps

    trials = cases(Pack(faces), Pack(holes) if holes else None, Pack(scenes) if scenes else None, limit, seed)
    by_face = [list(same) for _, same in groupby(trials, lambda case: case.face.tobytes())]
    covered = [same[turn % len(same)].covered for turn, same in enumerate(by_face)]
    _run(context, "maps", lambda nets: mask_maps(covered, nets))


@app.command()
def edges(
    context: typer.Context,
    pack: Annotated[Path, typer.Argument(help="A pack of labelled clips.")],
    limit: Limit = None,
    seed: Seed = 0,
    models: ModelFolder = None,
    output: Output = None,
    overwrite: Overwrite = False,
) -> None:
    """The structure predictor's error, and pictures of the edges that it predicts."""
    from facemend.train.data.pack import Pack
    from facemend.train.evaluate.insides import predicted_edges

    _run(context, "edges", lambda nets: predicted_edges(Pack(pack), nets, limit, seed, progress))
