"""Every network by name, its two sizes, and its weights file: safetensors, with the configuration inside."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from facemend.errors import InputError, ModelError
from facemend.geometry.windows import FACE_MARGIN
from facemend.media.atomic import write_whole
from facemend.models.manifest import Provenance
from facemend.train.nets.deblur import DeblurConfig, Deblurrer
from facemend.train.nets.detector import Detector, DetectorConfig
from facemend.train.nets.features import FeatureConfig, FeatureReader
from facemend.train.nets.graph import Network
from facemend.train.nets.inpaint import Critic, CriticConfig, InpaintConfig, Inpainter
from facemend.train.nets.landmarks import LandmarkConfig, Landmarker
from facemend.train.nets.mask import MaskConfig, MaskDetector
from facemend.train.nets.parts import PartFinder, PartsConfig
from facemend.train.nets.scratches import ScratchConfig, ScratchFinder
from facemend.train.nets.streak import StreakConfig, StreakGauge
from facemend.train.nets.structure import StructureConfig, StructurePredictor

Size = Literal["fast", "paper"]


@dataclass(frozen=True)
class Kind:
    module: Callable[[Any], Network]
    fast: Any
    paper: Any
    int8: bool = False
    """Whether rounding it to 8 bits saves time worth having, and keeps its results."""


NETWORKS = {
    "detector": Kind(Detector, DetectorConfig(), DetectorConfig(widths=(32, 64, 128, 256)), int8=True),
    "landmarks": Kind(
        Landmarker, LandmarkConfig(), LandmarkConfig("preactivated_resnet18", "regress", size=256), int8=True
    ),
    "features": Kind(FeatureReader, FeatureConfig(), FeatureConfig()),
    "mask": Kind(MaskDetector, MaskConfig(), MaskConfig(backbone="plain", width=64), int8=True),
    "parts": Kind(PartFinder, PartsConfig(), PartsConfig()),
    "scratches": Kind(ScratchFinder, ScratchConfig(), ScratchConfig()),
    "inpaint": Kind(
        Inpainter,
        InpaintConfig(),
        InpaintConfig((64, 128, 256), (7, 4, 4), (2,) * 7, "instance", decoder_block=False, widen_masks=0),
        int8=True,
    ),
    "critic": Kind(Critic, CriticConfig(), CriticConfig((64, 128, 256, 512))),
    "streak": Kind(StreakGauge, StreakConfig(), StreakConfig()),
    "structure": Kind(StructurePredictor, StructureConfig(), StructureConfig(width=32, size=128)),
    "deblur": Kind(
        Deblurrer,
        DeblurConfig(),
        DeblurConfig(256, FACE_MARGIN, (64, 128), ((1, 1), (1, 1)), ((1, 1), (1, 1)), motion=False),
        int8=True,
    ),
}


def name_of(network: nn.Module) -> str:
    return next(name for name, kind in NETWORKS.items() if type(network) is kind.module)


def build(name: str, size: Size = "fast", /, **changes: Any) -> Network:
    """An untrained network; `changes` replace fields of its configuration."""
    kind = NETWORKS[name]
    preset = getattr(kind, size)
    try:
        config = TypeAdapter(type(preset)).validate_python(asdict(replace(preset, **changes)))
    except (TypeError, ValidationError) as error:
        raise InputError(f"bad settings for the {name} network: {' '.join(str(error).split())}") from error
    return kind.module(config)


def config_of(network: nn.Module) -> dict[str, Any]:
    config: Any = network.config
    return asdict(config)


def save_weights(network: nn.Module, path: Path, provenance: Provenance) -> None:
    """Kernels are stored in half precision. The rest is small, and its statistics need the full range."""
    state = {
        key: (value.half() if value.ndim == 4 else value).cpu().contiguous()
        for key, value in network.state_dict().items()
    }
    record = {"network": name_of(network), "config": config_of(network), "provenance": asdict(provenance)}
    # One key, since safetensors writes several in a random order and the file's hash should be repeatable.
    write_whole(path, save(state, {"facemend": json.dumps(record)}))


def load_weights(path: Path) -> tuple[Network, Provenance]:
    """The network that a weights file describes, in evaluation mode."""
    try:
        with safe_open(path, "pt") as file:
            record = json.loads((file.metadata() or {})["facemend"])
            state: dict[str, torch.Tensor] = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        network = build(record["network"], **record["config"])
        network.load_state_dict(state)
    except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path}: not a facemend weights file ({' '.join(str(error).split())[:200]})") from error
    return network.eval(), Provenance(**record["provenance"])
