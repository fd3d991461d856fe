"""FAB's structure-aware deblurring network with dynamic temporal blending, equation 4."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facemend.geometry.windows import FACE_MARGIN
from facemend.train.nets.graph import Examples, Graph, Network, from_bytes


@dataclass(frozen=True)
class DeblurConfig:
    size: int = 192
    margin: float = FACE_MARGIN
    """The window, in squares around the points."""
    widths: tuple[int, ...] = (32, 64, 128)
    """Channels at a half, a quarter, ... of the size."""
    encoder: tuple[tuple[int, ...], ...] = ((1,), (1,), (1, 2))
    """For each width, the dilations of its residual blocks."""
    decoder: tuple[tuple[int, ...], ...] = ((1,), (1,), (3, 1))
    edges: bool = True
    """Without the structure prior this is the paper's FA+SMD."""
    motion: bool = True
    """The tracker's estimate of the motion, an input that the paper lacks."""


class _Block(nn.Module):
    """A residual block without normalisation, which would cost a restoration network its absolute levels."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x + 0.3 * self.second(F.relu(self.first(x)))


def _halves(x: Tensor, axis: int) -> list[Tensor]:
    """The even and the odd samples of a linear doubling. The engine's own is slow on a single channel."""
    along = (slice(None),) * axis
    before = torch.cat([x[*along, :1], x[*along, :-1]], axis)
    after = torch.cat([x[*along, 1:], x[*along, -1:]], axis)
    return [0.75 * x + 0.25 * before, 0.75 * x + 0.25 * after]


class Deblurrer(Network):
    """Sharpens the newest of three frames, and returns it with the state for the next call.

    frames: [N, 9, size, size], t-2, t-1 and t, each in the upright window of its own points.
    edges: [N, 1, size/2, size/2], the structure predicted for t.
    motion: [N, 2, size, size], how far each pixel moves in a frame, in quarters of the crop's side.
    state: the last call's, or None. `carry` [N, 1, 1, 1] is 0 for the faces whose state is to be ignored.
    """

    def __init__(self, config: DeblurConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for level, (width, down, up) in enumerate(zip(config.widths, config.encoder, config.decoder, strict=True)):
            if level:
                finer = config.widths[level - 1]
                enter, leave = nn.Conv2d(finer, width, 4, 2, 1), nn.Conv2d(width, 4 * finer, 1)
            else:
                enter = nn.Conv2d(4 * (9 + config.edges + 2 * config.motion), width, 3, padding=1)
                leave = nn.Conv2d(width, 4 * 3, 3, padding=1)
                for parameter in leave.parameters():  # start by changing nothing
                    nn.init.zeros_(parameter)
            self.encoder.append(nn.Sequential(enter, *(_Block(width, dilation) for dilation in down)))
            self.decoder.append(nn.Sequential(*(_Block(width, dilation) for dilation in up), leave, nn.PixelShuffle(2)))
        self.blend = nn.Conv2d(2 * config.widths[-1], config.widths[-1], 1)

    def forward(
        self, frames: Tensor, edges: Tensor, motion: Tensor, state: Tensor | None = None, carry: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        inputs = [F.pixel_unshuffle(frames, 2)]
        if self.config.edges:
            inputs += [quarter for half in _halves(edges, 2) for quarter in _halves(half, 3)]
        if self.config.motion:
            inputs.append(F.pixel_unshuffle(motion, 2))
        x = torch.cat(inputs, 1)
        *skips, now = [x := level(x) for level in self.encoder]
        before = now if state is None else state if carry is None else now + carry * (state - now)
        x = state = now + torch.sigmoid(self.blend(torch.cat([now, before], 1)) - 1) * (before - now)
        for level in reversed(self.decoder):
            x = level(x) + skips.pop() if skips else level(x)
        return frames[:, 6:] + x.float(), state

    def graphs(self, examples: Examples) -> dict[str, Graph]:
        def sharpen(
            frames: Tensor, edges: Tensor, motion: Tensor, state: Tensor, carry: Tensor
        ) -> tuple[Tensor, Tensor]:
            seen = from_bytes(frames)
            steps = motion[:, :, None, None].expand(-1, -1, seen.shape[2], seen.shape[3])
            sharp, state = self(seen, edges[:, None], steps, state, carry.reshape(-1, 1, 1, 1))
            return (sharp - seen[:, 6:]).permute(0, 2, 3, 1), state

        size, widths = self.config.size + 16 * (examples.batch - 1), self.config.widths
        example = {
            "frames": examples.picture(size, 9),
            "edges": examples.plane(size // 2),
            "motion": examples.field(1, 2)[:, 0, 0] / 4,
            "state": examples.field(size >> len(widths), widths[-1]).permute(0, 3, 1, 2).contiguous(),
            "carry": torch.ones(examples.batch),
        }
        return {"": Graph(sharpen, example, ("change", "next_state"), {"frames": 1, "edges": 1, "state": 2})}
