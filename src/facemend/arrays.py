"""Names for the kinds of array that cross module boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Rgb: TypeAlias = NDArray[Any]
"""uint8 [height, width, 3], as displayed."""

Mask: TypeAlias = NDArray[Any]
"""bool [height, width]; True where a face is covered or was repainted."""

Points: TypeAlias = NDArray[Any]
"""float [count, 2] of (x, y) in pixels; (0, 0) is the centre of the top-left pixel."""

Floats: TypeAlias = NDArray[Any]
"""A float array whose shape is stated where it is used."""
