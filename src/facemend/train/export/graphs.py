"""What each network looks like to inference: 8-bit pictures in, channels last, with named inputs and outputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facemend.geometry.windows import PORTRAIT_SIZE


@dataclass(frozen=True)
class Graph:
    call: Callable[..., Any]
    """Takes the network, then the inputs."""
    example: dict[str, Tensor]
    outputs: tuple[str, ...]
    any_size: dict[str, int] = field(default_factory=dict)
    """Inputs whose height and width are free, each with the axis of its height. The batch always is."""


class Wrapped(nn.Module):
    def __init__(self, network: nn.Module, graph: Graph) -> None:
        super().__init__()
        self.network, self.call = network, graph.call

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self.network, *inputs)


def _signed(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


def _plainly(network: nn.Module, image: Tensor) -> tuple[Tensor]:
    return (network(_signed(image)),)


def _locate(network: nn.Module, image: Tensor) -> tuple[Tensor, ...]:
    return tuple(network(_signed(image)))


def _find_cover(network: nn.Module, image: Tensor) -> tuple[Tensor]:
    return (network(_signed(image))[:, 0],)


def _outline(network: nn.Module, image: Tensor, logit: Tensor) -> tuple[Tensor]:
    return (network.get_submodule("outliner")(_signed(image), logit[:, None])[:, 0],)


def _fill(network: nn.Module, image: Tensor, hole: Tensor, edges: Tensor) -> tuple[Tensor]:
    return (network(_signed(image), hole[:, None].float(), edges[:, None]).permute(0, 2, 3, 1),)


def _predict(network: nn.Module, older: Tensor, newer: Tensor) -> tuple[Tensor]:
    return (network(older[:, None], newer[:, None])[:, 0],)


def _sharpen(
    network: nn.Module, frames: Tensor, edges: Tensor, motion: Tensor, state: Tensor, carry: Tensor
) -> tuple[Tensor, Tensor]:
    seen = _signed(frames)
    steps = motion[:, :, None, None].expand(-1, -1, seen.shape[2], seen.shape[3])
    sharp, state = network(seen, edges[:, None], steps, state, carry.reshape(-1, 1, 1, 1))
    return (sharp - seen[:, 6:]).permute(0, 2, 3, 1), state


def graph_names(name: str, config: dict[str, Any]) -> list[str]:
    """The graphs that a network is exported as. Only training uses the critic."""
    return [] if name == "critic" else [name] + [f"{name}.outline"] * config.get("outliner", False)


def graph_of(name: str, config: dict[str, Any], batch: int = 1) -> Graph:
    """The network's interface, with smooth made-up inputs to trace and check it on."""
    generator = torch.Generator().manual_seed(batch)

    def field_of(side: int, channels: int) -> Tensor:
        coarse = torch.rand(batch, channels, 12, 12, generator=generator)
        return F.interpolate(coarse, size=side, mode="bilinear").permute(0, 2, 3, 1).contiguous()

    def picture(side: int, channels: int = 3) -> Tensor:
        return (field_of(side, channels) * 255).byte()

    def plane(side: int) -> Tensor:
        return field_of(side, 1)[..., 0]

    size = config.get("size", PORTRAIT_SIZE)
    match name:
        case "detector":
            return Graph(_plainly, {"image": picture(96 * batch)}, ("cells",), {"image": 1})
        case "landmarks":
            return Graph(_locate, {"image": picture(size)}, ("points", "log_error", "covered_logit", "face_logit"))
        case "streak":
            return Graph(_plainly, {"image": picture(size)}, ("streak",))
        case "mask":
            return Graph(_find_cover, {"image": picture(size)}, ("logit",))
        case "mask.outline":
            return Graph(_outline, {"image": picture(size), "logit": 20 * plane(size) - 10}, ("outlined",))
        case "inpaint":
            side = 64 * batch
            example = {"image": picture(side), "hole": (plane(side) > 0.6).byte(), "edges": plane(side // 2)}
            return Graph(_fill, example, ("filled",), dict.fromkeys(example, 1))
        case "structure":
            return Graph(_predict, {"older": plane(size), "newer": plane(size)}, ("edges",))
        case _:
            size += 16 * (batch - 1)
            state = field_of(size >> len(config["widths"]), config["widths"][-1]).permute(0, 3, 1, 2).contiguous()
            example = {"frames": picture(size, 9), "edges": plane(size // 2), "motion": field_of(1, 2)[:, 0, 0] / 4}
            return Graph(
                _sharpen,
                example | {"state": state, "carry": torch.ones(batch)},
                ("change", "next_state"),
                {"frames": 1, "edges": 1, "state": 2},
            )
