"""ONNX Runtime on an NVIDIA GPU."""

import os
from pathlib import Path

from facemend.errors import ModelError
from facemend.models.engine import Run

PROVIDER = "CUDAExecutionProvider"


def open_on_cuda(path: Path) -> Run:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise ModelError("the cuda device needs an NVIDIA GPU and facemend's `cuda` extra") from error
    if PROVIDER not in onnxruntime.get_available_providers():
        raise ModelError("the cuda device needs onnxruntime-gpu, from facemend's `cuda` extra, and an NVIDIA GPU")
    session = onnxruntime.InferenceSession(path, providers=[PROVIDER])
    if PROVIDER not in session.get_providers():  # it falls back to the CPU on its own
        raise ModelError("no usable NVIDIA GPU was found; use the cpu device")
    return lambda feed: session.run(None, dict(feed))
