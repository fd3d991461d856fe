import numpy as np
import pytest
import torch
from PIL import Image
from scenes import head, scribbled

from facemend import ModelError, Models, find_faces
from facemend.faces.sharpen import streaked
from facemend.models.manifest import SHIPPED, Manifest, Provenance
from facemend.train.export import folder
from facemend.train.nets.catalogue import NETWORKS, build, load_weights, save_weights
from facemend.train.nets.graph import Examples
from facemend.train.nets.layers import doubled_smoothly

UNTRAINED = Provenance("nothing", "untrained", "none")


def test_the_shipped_graphs_agree_with_pytorch():
    manifest = Manifest.read(SHIPPED)
    for name in manifest.entries:
        manifest.verified_files(name)
        network, _ = load_weights(SHIPPED / f"{name}.safetensors")
        for part in network.graphs(Examples(1)):
            assert folder.difference_from_pytorch(network, SHIPPED / f"{name}{part}.onnx") < folder.TOLERANCE


def test_paper_sizes_export_and_hold_no_second_copy_of_their_weights(tmp_path):
    torch.manual_seed(0)
    paths = [tmp_path / f"{name}.safetensors" for name in NETWORKS]
    for path in paths:
        save_weights(build(path.stem, "paper"), path, UNTRAINED)
    assert max(folder.export(paths, tmp_path / "models").values()) < folder.TOLERANCE
    assert all(path.stat().st_size < 400_000 for path in (tmp_path / "models").glob("*.onnx"))


def test_missing_networks_come_from_the_shipped_ones(tmp_path):
    folder.export([SHIPPED / "landmarks.safetensors"], tmp_path)
    assert np.allclose(find_faces(head(), models=Models(tmp_path))[0].points, find_faces(head())[0].points, atol=0.3)


def test_a_graph_that_disagrees_is_not_written(tmp_path, monkeypatch):
    trace, other = folder.trace, build("detector", depths=(1, 1, 1, 1)).eval()
    monkeypatch.setattr(folder, "trace", lambda *_: trace(other, other.graphs(Examples(1))[""]))
    with pytest.raises(ModelError, match="differs from PyTorch"):
        folder.export([SHIPPED / "detector.safetensors"], tmp_path / "models")
    assert not (tmp_path / "models").exists()


def test_a_pickle_is_refused(tmp_path):
    torch.save({}, tmp_path / "old.safetensors")
    with pytest.raises(ModelError, match="not a facemend weights file"):
        load_weights(tmp_path / "old.safetensors")


def test_calibration_gives_the_deblurrer_an_int8_graph_for_tracking_alone(tmp_path):
    Image.fromarray(scribbled()).save(photo := tmp_path / "covered.png")
    folder.export([SHIPPED / "deblur.safetensors"], tmp_path / "models", calibration=[photo] * 8)
    models, frames = (
        Models(tmp_path / "models"),
        [streaked(head()[40:184, 56:200], np.array([n, 2])) for n in (3, 6, 9)],
    )
    exact, quick = (run(frames, None, np.array([9, 2]), None)[0] for run in (models.deblurrer, models.quick_deblurrer))
    assert (tmp_path / "models" / "deblur.int8.onnx").exists()
    assert (0 < (quick - exact).std() < 0.15 * exact.std()) == models.runtime.takes_int8


def test_the_deblurrer_sees_its_edges_doubled_smoothly():
    network, random, seen = build("deblur", "fast"), torch.Generator().manual_seed(0), []
    frames, edges, motion = (
        torch.rand(1, *shape, generator=random) for shape in ((9, 16, 24), (1, 8, 12), (2, 16, 24))
    )
    network.encoder[0].register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    network(frames, edges, motion)
    expected = torch.cat([frames, doubled_smoothly(edges), motion], 1)  # as all stored weights were trained
    assert torch.allclose(torch.pixel_shuffle(seen[0], 2), expected, atol=1e-6)
