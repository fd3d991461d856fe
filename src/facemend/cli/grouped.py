"""Lets several commands take one dataclass of options, which Typer can only read from each one's own signature."""

import functools
import inspect
from collections.abc import Callable
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """The command's first parameter is a dataclass. Its fields become options, after the command's own."""
    first, *own = inspect.signature(command).parameters.values()
    fields = inspect.signature(first.annotation).parameters

    @functools.wraps(command)
    def call(**values: Any) -> None:
        command(first.annotation(**{name: values.pop(name) for name in fields}), **values)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *fields.values())]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
