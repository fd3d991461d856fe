"""ImageNet backbones: timm's weights, from the Hugging Face hub or its cache, loaded into this project's modules."""

from safetensors.torch import load_file
from torch import Tensor, nn

from facemend.errors import ModelError
from facemend.train.nets.trunks import ResNet18

RESNET = "timm/resnet18.a1_in1k"
VGG = {"vgg16": "timm/vgg16.tv_in1k", "vgg19": "timm/vgg19.tv_in1k"}


def _download(repository: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download

    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        hint = "; `--set inpaint.backbone=vgg16` takes VGG-16 instead" * (repository == VGG["vgg19"])
        raise ModelError(f"{repository}: can't be downloaded ({type(error).__name__}){hint}") from error


def load_into(module: nn.Module, repository: str) -> None:
    """The module may stop short of the backbone's last layers."""
    weights = _download(repository)
    module.load_state_dict({key: weights[key] for key in module.state_dict()})


def load_trunk(network: nn.Module) -> bool:
    """Whether the network has a trunk that ImageNet weights fit."""
    trunk = getattr(network, "trunk", None)
    if isinstance(trunk, ResNet18):
        load_into(trunk, RESNET)
    return isinstance(trunk, ResNet18)
