"""What the engines have in common: how a graph is called, and with what share of the machine."""

import math
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from facemend.errors import InputError

Feed = Mapping[str, NDArray[Any]]
Infer = Callable[[Feed], list[NDArray[Any]]]
"""Named inputs to outputs in order. Any number of threads may call it at once."""

Shapes = Mapping[str, tuple[int, ...]]
"""Of each named input, without the batch axis."""

Device = Literal["cpu", "cuda"]
Precision = Literal["auto", "float", "f32"]
"""`auto` is int8 where it pays and `float` elsewhere; `float` is bf16 on a CPU that has it, and otherwise f32."""


CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _quotas() -> Iterator[float]:
    """In cores: each limit that Linux sets on this process's control group or on one above it."""
    own = {Path("/"), *(Path(line.rpartition(":")[2]) for line in _words(OWN_CGROUPS))}
    for group in {str(each).lstrip("/") for path in own for each in (path, *path.parents)}:
        version_1 = CGROUPS / "cpu" / group
        limit = _words(CGROUPS / group / "cpu.max")
        limit = limit or _words(version_1 / "cpu.cfs_quota_us") + _words(version_1 / "cpu.cfs_period_us")
        if len(limit) == 2 and all(map(str.isdigit, limit)):  # no limit is "max", or -1
            yield int(limit[0]) / int(limit[1])


def cores() -> int:
    """How many this process can keep busy. A container sees all of its host's, whatever its quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *map(math.ceil, _quotas())])


@dataclass(frozen=True)
class Runtime:
    device: Device = "cpu"
    precision: Precision = "auto"
    callers: int = 1
    """How many threads will call at once; they share the cores."""
    threads: int | None = None
    """The cores to use, if not all."""
    brief: bool = False
    """The network takes about a millisecond, so a CPU runs it fastest on one thread."""
    blocks: bool = False
    """It gets many long batches, which repay the memory of a second copy that takes several rows at once."""
    shapes: Shapes | None = None
    """The usual shapes, of a graph that takes any but is given only a few. A CPU compiles it for each that it meets."""

    def __post_init__(self) -> None:
        for name, count in (("callers", self.callers), ("threads", 1 if self.threads is None else self.threads)):
            if type(count) is not int or count < 1:
                raise InputError(f"`{name}` is a whole number from 1, not {count!r:.80}")

    @property
    def takes_int8(self) -> bool:
        """OpenVINO only simulates it on Arm."""
        return (self.device, self.precision) == ("cpu", "auto") and platform.machine().lower() in ("x86_64", "amd64")
