"""Building blocks that several networks share."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Norm = Literal["batch", "instance"]


def normaliser(kind: Norm, width: int) -> nn.Module:
    return nn.BatchNorm2d(width) if kind == "batch" else nn.InstanceNorm2d(width, affine=True)


class ConvUnit(nn.Module):
    """Convolution, normalisation, ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, norm: Norm = "batch") -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
        self.norm = normaliser(norm, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.norm(self.conv(x)))


class Residual(nn.Module):
    """ResNet's basic block. The parameters have timm's names, so that its weights load."""

    def __init__(
        self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1, rectify: bool = True, norm: Norm = "batch"
    ) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
        self.bn1 = normaliser(norm, outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = normaliser(norm, outputs)
        nn.init.constant_(self.bn2.get_parameter("weight"), 0.2)  # each block starts near the identity
        reshape = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), normaliser(norm, outputs)]
        self.downsample = nn.Sequential(*reshape if (stride, inputs) != (1, outputs) else ())
        self.rectify = rectify

    def forward(self, x: Tensor) -> Tensor:
        x = self.downsample(x) + self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        return F.relu(x) if self.rectify else x


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="nearest")


def doubled_smoothly(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")


def resizing_matrices(size: int, factor: int) -> tuple[Tensor, Tensor]:
    """Average pooling and bilinear enlarging along one axis. The engine's own are slow on a single channel."""
    up = F.interpolate(torch.eye(size // factor)[None], size, mode="linear")[0]
    return F.avg_pool1d(torch.eye(size), factor).T.contiguous(), up.T.contiguous()


def pixel_grid(size: int, device: torch.device | None = None) -> Tensor:
    """[size, size, 2]: each pixel's centre in crop coordinates."""
    axis = (torch.arange(size, dtype=torch.float32, device=device) + 0.5) * (2 / size) - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)


def dct_basis(size: int) -> Tensor:
    """The orthonormal DCT-II, a frequency a row."""
    steps = torch.arange(size, dtype=torch.float64)
    return F.normalize(torch.cos(torch.outer(steps, steps + 0.5) * (torch.pi / size)), dim=1).float()
