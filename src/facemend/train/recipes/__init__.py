"""The recipes that ship, and how any recipe is read."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from facemend.errors import InputError
from facemend.train.recipe import Recipe

FOLDER = Path(__file__).parent
REPLACED_WHOLE = ("sources", "kinds", "worn")  # merging lists of weights would leave no way to drop an entry


def shipped() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def locate(name: str, beside: Path = Path()) -> Path:
    """A shipped recipe by its name, or a file."""
    path = FOLDER / f"{name}.toml" if name in shipped() else beside / name
    if not path.is_file():
        raise InputError(f"{name}: neither a file nor a shipped recipe; `facemend train --list` names those")
    return path


def load(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """`overrides` are lines such as `optimiser.rate=1e-4`."""
    fields = _read(locate(name))
    for line in overrides:
        _override(fields, line)
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{name}: {'; '.join(map(_describe, error.errors()))}") from error


def _describe(fault: Any) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
    return f"{key}: {cause}" if key else cause


def _read(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path}: extends itself")
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not readable as UTF-8 TOML: {error}") from error
    if "extends" not in fields:
        return fields
    return _merged(_read(locate(str(fields.pop("extends")), path.parent), (*children, path.resolve())), fields)


def _merged(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in child if isinstance(child[key], dict) and isinstance(parent.get(key), dict))
    return parent | child | {key: _merged(parent[key], child[key]) for key in tables if key not in REPLACED_WHOLE}


def _override(fields: dict[str, Any], line: str) -> None:
    path, equals, text = (part.strip() for part in line.partition("="))
    if not equals:
        raise InputError(f"--set {line}: expected KEY=VALUE")
    *tables, key = path.split(".")
    for table in tables:
        fields = fields.setdefault(table, {})
        if not isinstance(fields, dict):
            raise InputError(f"--set {line}: {table} is not a table")
    if text == "none":  # TOML has no way to say so
        fields.pop(key, None)
        return
    try:
        fields[key] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        fields[key] = text  # a shell has eaten the quotes
