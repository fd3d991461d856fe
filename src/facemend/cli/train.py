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
