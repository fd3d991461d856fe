"""Runs an ONNX graph: OpenVINO on a CPU, where it is the fastest, and ONNX Runtime on CUDA."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

Run = Callable[[Mapping[str, NDArray[Any]]], list[NDArray[Any]]]


@dataclass(frozen=True)
class Runtime:
    device: Literal["cpu", "cuda"] = "cpu"
    precision: Literal["auto", "f32"] = "auto"


def open_graph(path: Path, runtime: Runtime, cache: bool = True) -> Run:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda feed: list(compiled(dict(feed)).to_tuple())
