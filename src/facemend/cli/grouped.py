"""Lets several commands take one dataclass of options, which Typer can only read from each one's own signature."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """The fields of each parameter that is a dataclass become options, after the command's own."""
    declared = inspect.signature(command).parameters
    kinds: dict[str, Any] = {name: each.annotation for name, each in declared.items() if is_dataclass(each.annotation)}
    fields = {name: inspect.signature(kind).parameters for name, kind in kinds.items()}

    @functools.wraps(command)
    def call(**values: Any) -> None:
        groups = {
            name: kind(**{field: values.pop(field) for field in fields[name] if field in values})
            for name, kind in kinds.items()
        }
        command(**groups, **values)

    own = [each for name, each in declared.items() if name not in kinds]
    shared = [each for group in fields.values() for each in group.values()]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
