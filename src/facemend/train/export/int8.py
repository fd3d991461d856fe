"""A second graph for the same weights file, whose large convolutions run in 8-bit integers."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from facemend.api.pictures import restore
from facemend.api.streams import Tracker
from facemend.errors import InputError, ModelError
from facemend.faces.sharpen import streaked
from facemend.models.engine import Feed, Infer, Runtime, open_graph
from facemend.models.loader import Models
from facemend.models.runtime import Shapes

WEIGHT_LEVELS = 63  # 7 bits, since without VNNI an x86 CPU adds pairs of products in 16 bits, and 8 would overflow
NARROWEST = 32  # output channels; narrower layers gain little, and hold the finest detail
MOST_FEEDS = 48
FRAMES, USUAL_STREAK = 3, 0.1  # of the clip made of each photo; the streak is a share of the face's width
TOLERANCE = 0.1  # of the spread of the float graph's output


class _Recording(Models):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, precision="f32")
        self.feeds: dict[str, list[Feed]] = defaultdict(list)

    def graph(self, name: str, exact: bool = False, small: Shapes | None = None) -> Infer:
        run = super().graph(name, exact, small)

        def recorded(feed: Feed) -> list[Any]:
            self.feeds[name].append({key: value.copy() for key, value in feed.items()})
            return run(feed)

        return recorded


def record_feeds(folder: Path, photos: Sequence[Path]) -> dict[str, list[Feed]]:
    """What each network is given while these photos are mended, and the deblurrer while they are tracked streaked."""
    models, filmed, random = _Recording(folder), _Recording(folder), np.random.default_rng(0)
    for photo in photos[:MOST_FEEDS]:
        mended, tracker = restore(photo, models=models), Tracker(models=filmed)
        for face in mended.faces[:1]:
            for streak in random.normal(0, USUAL_STREAK * face.width, (FRAMES, 2)):
                tracker.update(streaked(mended.rgb, streak))
    models.feeds["deblur"] = filmed.feeds["deblur"]
    if len(models.feeds["inpaint"]) < 8:
        raise InputError("calibration needs at least 8 photos of covered faces")
    return {name: feeds[:: max(len(feeds) // MOST_FEEDS, 1)] for name, feeds in models.feeds.items()}


def _ranges(model: onnx.ModelProto, names: Sequence[str], feeds: Sequence[Feed]) -> dict[str, tuple[float, bool]]:
    """Each tensor's largest usual magnitude, and whether it is ever negative."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(probe, path := Path(scratch, "probe.onnx"))
        run = open_graph(path, Runtime(precision="f32"))
        seen = np.array([[(np.abs(values).max(), values.min()) for values in run(feed)] for feed in feeds])
    peaks, lows = np.quantile(seen[..., 0], 0.9, axis=0), seen[..., 1].min(0)
    return {name: (max(float(peak), 1e-6), bool(low < 0)) for name, peak, low in zip(names, peaks, lows, strict=True)}


def quantise(model: onnx.ModelProto, feeds: Sequence[Feed]) -> None:
    """Mark the inputs and kernels of the wide convolutions. The engine rounds the kernels when it loads them."""
    graph = model.graph
    kernels = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    first = next(node for node in graph.node if node.op_type == "Conv").name

    def is_wide(node: onnx.NodeProto) -> bool:
        # Not transposed ones: OpenVINO's int8 version of those triples the error.
        # Nor the first: the deblurrer's takes small differences between frames, which rounded kernels would swamp.
        if node.op_type != "Conv" or node.input[1] not in kernels or node.name == first:
            return False
        outputs, inputs = kernels[node.input[1]].shape[:2]
        return min(outputs, 2 * inputs) >= NARROWEST and not any(part in node.input[1] for part in ("head", "outliner"))

    ranges = _ranges(model, list(dict.fromkeys(node.input[0] for node in graph.node if is_wide(node))), feeds)
    nodes: list[onnx.NodeProto] = []
    marked: set[str] = set()

    def rounded(name: str, scale: Any, kind: type, **axis: int) -> str:
        if name not in marked:
            marked.add(name)
            scale, grid = np.asarray(scale, np.float32), [f"{name}.scale", f"{name}.zero"]
            graph.initializer.extend(map(numpy_helper.from_array, (scale, np.zeros_like(scale, kind)), grid))
            nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}.int8"], **axis))  # type: ignore[arg-type]
            nodes.append(helper.make_node("DequantizeLinear", [f"{name}.int8", *grid], [f"{name}.rounded"], **axis))  # type: ignore[arg-type]
        return f"{name}.rounded"

    for node in graph.node:
        if is_wide(node):
            peak, signed = ranges[node.input[0]]
            peaks = np.abs(kernels[node.input[1]]).max((1, 2, 3)).clip(1e-8)
            node.input[0] = rounded(node.input[0], peak / (127 if signed else 255), np.int8 if signed else np.uint8)
            node.input[1] = rounded(node.input[1], peaks / WEIGHT_LEVELS, np.int8, axis=0)
        nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)


def check(rounded: Path, exact: Path, feeds: Sequence[Feed]) -> None:
    ours, theirs = (
        np.concatenate([run(feed)[0].ravel() for feed in feeds[::4]])
        for run in (open_graph(path, Runtime(precision="f32")) for path in (rounded, exact))
    )
    if not (difference := np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.std()) <= TOLERANCE:
        raise ModelError(f"{rounded.name} is {difference:.0%} off the float graph; export without calibration")
