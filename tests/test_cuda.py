"""The cuda device's code, on ONNX Runtime's CPU provider. Nothing here needs or uses a GPU."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from batches import photos
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scenes import scribbled, stranger

from facemend import Models
from facemend.models import cuda
from facemend.models.merging import Merged


@pytest.fixture
def onnxruntime(monkeypatch):
    monkeypatch.setitem(os.environ, "ORT_DISABLE_TELEMETRY", "1")
    return pytest.importorskip("onnxruntime")


@pytest.fixture
def stand_in(onnxruntime, monkeypatch):
    monkeypatch.setattr(cuda, "PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(cuda, "SETTINGS", {})


def together(run, feeds, **limits):
    """Holds the graph busy until all `feeds` have queued. Returns their futures, and the feeds that the graph got."""
    busy, seen = threading.Event(), []

    def graph(feed):
        if not busy.is_set():
            busy.set()
            while len(merged.waiting) < len(feeds):
                time.sleep(0.001)
            return []
        seen.append(feed)
        return run(feed)

    merged = Merged(graph, **limits)
    with ThreadPoolExecutor(len(feeds) + 1) as pool:
        pool.submit(merged, {"x": np.zeros(1)})
        busy.wait()
        futures = [pool.submit(merged, feed) for feed in feeds]
    assert not merged.waiting
    return futures, seen


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=8), st.sampled_from([100, 9999]))
def test_each_caller_gets_its_own_rows(shapes, most_bytes):
    feeds = [{"x": np.random.default_rng(seed).random(shape)} for seed, shape in enumerate(shapes)]
    futures, seen = together(lambda feed: [-feed["x"], feed["x"][:, 0]], feeds, most_bytes=most_bytes)
    for feed, future in zip(feeds, futures, strict=True):
        np.testing.assert_equal(future.result(), [-feed["x"], feed["x"][:, 0]])
    assert all(feed["x"].nbytes <= most_bytes for feed in seen)
    assert most_bytes == 100 or len(seen) == len({width for _, width in shapes})


def test_a_faulty_call_fails_alone():
    def picky(feed):
        if (feed["x"] == 2).any():
            raise ValueError
        return [feed["x"]]

    futures, _ = together(picky, [{"x": np.array([number])} for number in range(4)])
    assert [None if future.exception() else future.result()[0][0] for future in futures] == [0, 1, None, 3]


def feed_for(name, picture):
    """What the network's wrapper would send for this picture."""
    models, feeds = Models(), []

    def record(feed):
        feeds.append(feed)
        raise InterruptedError

    def image(side):
        return np.array(Image.fromarray(picture).resize((side, side)))

    def plane(side):
        return image(side)[..., 0] / np.float32(255)

    models.graph = lambda *_, **__: record
    size = models.manifest.entry(name).config.get("size", 256)
    calls = {
        "deblur": lambda: models.deblurrer([image(size)] * 3, plane(size // 2), plane(2)[0] * 10, None),
        "detector": lambda: models.detector(image(96), 0.5),
        "inpaint": lambda: models.inpainter(image(64), plane(64) > 0.8, plane(32)),
        "landmarks": lambda: models.landmarker(image(size)[None]),
        "mask": lambda: models.mask_detector(image(size)),
        "streak": lambda: models.streak_gauge([image(size)])[0],
        "structure": lambda: models.structure_predictor(plane(size), np.roll(plane(size), 1, 1)),
    }
    with pytest.raises(InterruptedError):
        calls[name]()
    return feeds[0]


@pytest.mark.parametrize("name", ["deblur", "detector", "inpaint", "landmarks", "mask", "streak", "structure"])
def test_a_batch_agrees_with_single_calls_on_the_cpu(stand_in, name):
    cpu = Models(precision="f32")
    feeds = [feed_for(name, scribbled()), feed_for(name, stranger())]
    futures, seen = together(Models(device="cuda").graph(name), feeds)
    assert len(seen) == 1
    for feed, future in zip(feeds, futures, strict=True):
        for batched, single in zip(future.result(), cpu.graph(name)(feed), strict=True):
            np.testing.assert_allclose(batched, single, atol=0.01)


def test_a_folder_comes_out_as_on_the_cpu(cli, stand_in):
    paths = photos("in", 3)
    assert cli("restore", "in", "-o", "gpu", "--device", "cuda")[1].startswith("1 file mended")
    cli("restore", "in", "-o", "cpu", "--precision", "f32")
    for path in paths:
        gpu, cpu = (np.array(Image.open(Path(out, *path.parts[1:])), int) for out in ("gpu", "cpu"))
        assert np.abs(gpu - cpu).max() <= 8 and np.abs(gpu - cpu).mean() < 0.05


@pytest.mark.parametrize("missing", ["package", "provider", "libraries", "driver"])
def test_no_gpu_gets_one_line(cli, onnxruntime, monkeypatch, missing):
    real = onnxruntime.InferenceSession

    def session(path, **_):
        if missing == "driver":
            raise RuntimeError("CUDA failure 100:\nno CUDA-capable device is detected")
        return real(path, providers=["CPUExecutionProvider"])

    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [cuda.PROVIDER] * (missing != "provider"))
    if missing == "package":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    photos("in", 5)
    status, said = cli("restore", "in", "-o", "out", "--device", "cuda")
    assert status == 1 and "GPU" in said and len(said.splitlines()) == 1 and not list(Path("out").rglob("*.png"))
