"""Feature extractors. Each returns its features at strides 2, 4, 8, ... and lists their channels in `widths`."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from facemend.train.nets.layers import ConvUnit, Residual


class Trunk(nn.Module):
    """A chain of stages, each of which halves the picture."""

    def __init__(self, stages: Sequence[nn.Module], widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.widths = tuple(widths)

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := stage(x) for stage in self.stages]


def _residuals(inputs: int, outputs: int, depth: int, stride: int) -> nn.Sequential:
    return nn.Sequential(Residual(inputs, outputs, stride), *(Residual(outputs, outputs) for _ in range(depth - 1)))


def slim(widths: Sequence[int], depths: Sequence[int]) -> Trunk:
    """A narrow ResNet. Plain 3 x 3 convolutions run closer to a CPU's peak than separable ones."""
    second = nn.Sequential(ConvUnit(16, widths[0], stride=2), *_residuals(widths[0], widths[0], depths[0], 1))
    rest = [_residuals(a, b, depth, 2) for (a, b), depth in zip(pairwise(widths), depths[1:], strict=True)]
    return Trunk([ConvUnit(3, 16, stride=2), second, *rest], (16, *widths))


def plain(widths: Sequence[int]) -> Trunk:
    """One convolution a stage."""
    return Trunk([ConvUnit(a, b, stride=2) for a, b in pairwise((3, *widths))], widths)


class ResNet18(nn.Module):
    """The first `depth` of ResNet-18's four layers, under timm's names, so that ImageNet weights load."""

    def __init__(self, depth: int = 4) -> None:
        super().__init__()
        self.widths = (64, 64, 128, 256, 512)[: depth + 1]
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        for number, (inputs, outputs) in enumerate(pairwise(self.widths), 1):
            self.add_module(f"layer{number}", _residuals(inputs, outputs, 2, min(number, 2)))

    def forward(self, x: Tensor) -> list[Tensor]:
        stem = F.relu(self.bn1(self.conv1(2.2 * x + 0.2)))  # close to ImageNet's normalisation
        x = F.max_pool2d(stem, 3, 2, 1)
        return [stem, *[x := self.get_submodule(f"layer{number}")(x) for number in range(1, len(self.widths))]]


class _PreActivated(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(inputs)
        self.branch = nn.Sequential(
            ConvUnit(inputs, outputs, stride=stride), nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else None

    def forward(self, x: Tensor) -> Tensor:
        active = F.relu(self.norm(x))
        return self.branch(active) + (x if self.shortcut is None else self.shortcut(active))


def preactivated_resnet18() -> Trunk:
    """He et al.'s pre-activation ResNet-18, FAB's landmark trunk."""
    widths = (64, 64, 128, 256, 512)
    stages = [nn.Sequential(nn.MaxPool2d(3, 2, 1), _PreActivated(64, 64), _PreActivated(64, 64))]
    stages += [nn.Sequential(_PreActivated(a, b, 2), _PreActivated(b, b)) for a, b in pairwise(widths[1:])]
    stages[-1].extend([nn.BatchNorm2d(512), nn.ReLU()])
    return Trunk([ConvUnit(3, 64, 7, 2), *stages], widths)


class _Inverted(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, expansion: int = 6) -> None:
        super().__init__()
        wide = inputs * expansion
        expand = [nn.Conv2d(inputs, wide, 1, bias=False), nn.BatchNorm2d(wide), nn.ReLU6()] if expansion > 1 else []
        self.branch = nn.Sequential(
            *expand,
            *(nn.Conv2d(wide, wide, 3, stride, 1, groups=wide, bias=False), nn.BatchNorm2d(wide), nn.ReLU6()),
            *(nn.Conv2d(wide, outputs, 1, bias=False), nn.BatchNorm2d(outputs)),
        )
        self.residual = (stride, inputs) == (1, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x) if self.residual else self.branch(x)


def mobilenet_v2() -> Trunk:
    """MobileNetV2, the trunk of LaFIn's landmark module, which FT-TDR adopts."""
    plan = [(16, 24, 24), (24, 32, 32, 32), (32, 64, 64, 64, 64, 96, 96, 96), (96, 160, 160, 160, 320)]
    stages = [nn.Sequential(ConvUnit(3, 32, stride=2), _Inverted(32, 16, expansion=1))]
    for widths in plan:
        stages.append(nn.Sequential(*(_Inverted(a, b, 1 if i else 2) for i, (a, b) in enumerate(pairwise(widths)))))
    stages[-1].append(ConvUnit(320, 1280, 1))
    return Trunk(stages, (16, 24, 32, 96, 1280))
