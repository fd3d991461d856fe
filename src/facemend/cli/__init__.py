"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import os
import signal
import sys
import warnings

from facemend.errors import FacemendError

# What each extra brings, to tell a user which one a missing module belongs to.
EXTRAS = {
    "train": {
        "torch",
        "lightning_fabric",
        "onnx",
        "safetensors",
        "pydantic",
        "skimage",
        "array_api_compat",
        "matplotlib",
        "tensorboardX",
        "huggingface_hub",
    },
    "timm": {"timm", "torchvision"},
    "web": {"starlette", "uvicorn"},
    "ray": {"ray"},
}


def main() -> None:
    from facemend.cli.app import app

    warnings.filterwarnings("ignore", module=r"PIL\.")  # a damaged file gets one line, ours
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's products here are tiny, and idle threads spin
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed, as on Ctrl-C
    try:
        app()
    except FacemendError as error:
        sys.exit(f"facemend: {error}")
    except ModuleNotFoundError as error:
        for extra, modules in EXTRAS.items():
            if (error.name or "").partition(".")[0] in modules:
                sys.exit(f"facemend: this needs the `{extra}` extra: in a checkout, pip install '.[{extra}]'")
        raise
