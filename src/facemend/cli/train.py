"""`facemend train` and `facemend ablate`."""

from pathlib import Path
from typing import Annotated

import typer

from facemend.errors import InputError, OutputError
from facemend.media.atomic import write_whole

Data = Annotated[Path, typer.Option("--data", metavar="DIR", help="The folder of packs.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="RUN", help="Default: runs/NAME.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a field of the recipe, such as optimiser.rate=1e-4."),
]


def train(
    recipe: Annotated[str | None, typer.Argument(help="A shipped recipe's name, or a TOML file.")] = None,
    data: Data = Path("data"),
    output: Output = None,
    overrides: Overrides = None,
    listing: Annotated[bool, typer.Option("--list", help="List the shipped recipes.")] = False,
    copy: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the recipe there, to edit.")] = None,
) -> None:
    """Train by a recipe, into a folder that --models takes. The same command resumes a run that was stopped."""
    from facemend.train import recipes

    if listing:
        for name in recipes.shipped():
            typer.echo(f"{name:24}{recipes.load(name).about}")
    elif recipe is None:
        raise InputError("name a recipe; `facemend train --list` shows those that ship")
    elif copy:
        if copy.exists():
            raise OutputError(f"{copy}: already exists")
        write_whole(copy, recipes.locate(recipe).read_bytes())
    else:
        chosen = recipes.load(recipe, overrides or ())
        from facemend.train import loop

        loop.train(chosen, data, output or Path("runs", Path(recipe).stem), typer.echo)


def ablate(
    table: Annotated[
        str, typer.Argument(help="ft-tdr-table-5, ft-tdr-table-6, fab-table-4, fab-figure-8 or fab-figure-9.")
    ],
    data: Data = Path("data"),
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR")] = Path("runs/ablations"),
    overrides: Overrides = None,
) -> None:
    """Train the variants behind one of the papers' ablation tables, and score them on held-out examples."""
    from facemend.train import ablation

    typer.echo(ablation.ablate(table, data, output, overrides or (), typer.echo))


def relabel(
    pack: Path,
    models: Annotated[Path, typer.Option(metavar="DIR", help="The run or folder of models that is the teacher.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PACK")],
) -> None:
    """Copy a pack, with its points read again by a teacher network."""
    from facemend.train import relabel as teacher

    changed, kept = teacher.relabel(pack, models, output)
    typer.echo(
        f"{output}: {changed:,} faces model-labelled; {kept:,} kept their points, where the teacher lost the face"
    )
