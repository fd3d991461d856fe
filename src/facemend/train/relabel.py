"""A copy of a pack with its points read again by a better landmark network."""

import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from facemend.errors import InputError, OutputError
from facemend.geometry.schemes import mean_shape, scheme_of
from facemend.geometry.windows import half_side, move, upright
from facemend.media.atomic import whole_file
from facemend.train.corrupt.warps import mirrored
from facemend.train.data.pack import LABELS, Pack
from facemend.train.nets.catalogue import config_of
from facemend.train.networks import stored
from facemend.train.sources import Item, as_floats
from facemend.train.tasks.landmarks import seen_through

SIDE, AT_ONCE = 256, 32
GREATEST_CHANGE = 0.4  # in the log of a face's size; more means that the network has lost the face


def _look(network: nn.Module, images: Tensor, points: Tensor, flip: bool = False) -> Tensor:
    window = mirrored(upright(points), torch.full((len(points),), flip))
    found = move(window, network(seen_through(images, window, config_of(network)["size"])).points.cpu())
    return found[:, list(scheme_of(found.shape[1]).mirror)] if flip else found


@torch.no_grad()
def relabel(source: Path, models: Path, target: Path) -> tuple[int, int]:
    """Faces without points are taken to be aligned. Returns how many were relabelled, and how many not."""
    if target.exists():
        raise OutputError(f"{target}: already exists")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    pack, network = Pack(source), stored("landmarks", models)[0].to(device)
    points = pack.label("points").astype(np.float32)
    if points.shape[1] != (count := config_of(network)["points"]):
        raise InputError(f"{source}: its faces have {points.shape[1]} points, and the network finds {count}")
    changed = 0
    for item in (Item(pack, number) for number in range(len(pack))):
        pixels, side = item.decode(SIDE)
        known = item.points(side)
        if not np.isfinite(known).all():
            if count != len(mean_shape()):
                raise InputError(f"{source}: item {item.number} has no points to start from")
            known = np.where(np.isfinite(known), known, mean_shape())
        results = []
        for frames, rough in zip(
            torch.from_numpy(pixels).split(AT_ONCE), torch.tensor(known).float().split(AT_ONCE), strict=True
        ):
            images = as_floats(frames.to(device).unbind())
            closer = _look(network, images, rough)
            found = (_look(network, images, closer) + _look(network, images, closer, flip=True)) / 2
            sane = (half_side(upright(found)) / half_side(upright(rough))).log().abs() < GREATEST_CHANGE
            results.append(torch.where(sane[:, None, None], found, rough))
            changed += int(sane.sum())
        points[item.rows()] = ((torch.cat(results) + 1) * side / 2 - 0.5).numpy()
    with whole_file(target) as draft, zipfile.ZipFile(source) as old, zipfile.ZipFile(draft, "w") as new:
        for member in old.infolist():
            if member.filename != LABELS:
                new.writestr(member, old.read(member))
        with new.open(LABELS, "w", force_zip64=True) as file:
            np.savez_compressed(file, allow_pickle=False, **pack.labels | {"points": points})
    return changed, len(points) - changed
