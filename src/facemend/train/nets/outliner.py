"""Corrects a mask pixel by pixel, from how each pixel's colour compares with the cover's and with the face's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facemend.train.nets.layers import ConvUnit, Residual

LEVEL = 2 / 255
CELL = 8


def _apart(difference: Tensor) -> Tensor:
    """A colour distance on a log scale from -1 to 1, which tells "the same ink" from "nearly the same"."""
    return (difference.abs().sum(1, keepdim=True) + LEVEL).log() / 3 + 0.6


def _nearby_mean(image: Tensor, weight: Tensor) -> Tensor:
    sums = F.avg_pool2d(F.avg_pool2d(torch.cat([image * weight, weight], 1), CELL), 3, 1, 1)
    return F.interpolate(sums[:, :3] / (sums[:, 3:] + 1e-4), scale_factor=CELL, mode="bilinear")


def _ink(image: Tensor, weight: Tensor) -> Tensor:
    """The cover's commonest colour, by mean shift on a quarter of the pixels."""
    image, weight = image[:, :, ::2, ::2], weight[:, :, ::2, ::2]
    pull = weight
    for _ in range(3):
        ink = (image * pull).sum((2, 3), keepdim=True) / (pull.sum((2, 3), keepdim=True) + 1e-6)
        pull = weight / ((image - ink).square().sum(1, keepdim=True) + LEVEL**2)
    return ink


@torch.no_grad()
def clues(image: Tensor, logit: Tensor) -> Tensor:
    """[N, 10, H, W]"""
    belief = logit.sigmoid()
    covered, bare = belief.square(), (1 - belief).square()
    padded = F.pad(image, (0, 1, 0, 1), mode="replicate")
    references = (
        padded[:, :, :-1, 1:],
        padded[:, :, 1:, :-1],
        _ink(image, covered),
        _nearby_mean(image, covered),
        _nearby_mean(image, bare),
    )
    distances = [_apart(image - reference) for reference in references]
    return torch.cat([image, 2 * belief - 1, (logit / 8).clamp(-1.5, 1.5), *distances], 1)


class Outliner(nn.Module):
    """Image and logit -> a better logit. It starts by changing nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.full = ConvUnit(10, 16)
        self.half_size = ConvUnit(16, 32, stride=2)
        self.quarter = nn.Sequential(
            ConvUnit(32, 48, stride=2), Residual(48, 48, dilation=2), nn.Conv2d(48, 4 * 32, 1), nn.PixelShuffle(2)
        )
        self.rise = nn.Sequential(ConvUnit(32, 32), nn.Conv2d(32, 4 * 16, 1), nn.PixelShuffle(2))
        self.head = nn.Conv2d(16, 1, 3, padding=1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor, logit: Tensor) -> Tensor:
        full = self.full(clues(image.float(), logit).contiguous(memory_format=torch.channels_last))
        half = self.half_size(full)
        return logit + 4 * self.head(F.relu(full + self.rise(half + self.quarter(half)))).float()
