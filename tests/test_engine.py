import gc
import multiprocessing
import sys

import numpy as np
import psutil
import pytest
from scenes import head

import facemend
from facemend.models import cpu, runtime
from facemend.models.engine import Runtime, open_graph
from facemend.models.manifest import SHIPPED

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forks, or reads Linux's control groups")


@linux_only
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000", "a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_the_cores_obey_a_quota(tmp_path, monkeypatch, files, expected):
    for name, text in {"own": "0::/a/b", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(runtime, "CGROUPS", tmp_path)
    monkeypatch.setattr(runtime, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    assert runtime.cores() == expected


def test_a_batch_spread_over_cores_keeps_its_order(monkeypatch):
    monkeypatch.setattr(cpu, "cores", lambda: 3)
    run = open_graph(SHIPPED / "streak.onnx", Runtime(brief=True))
    crops = np.random.default_rng(0).integers(0, 256, (11, 128, 128, 3), np.uint8)
    singly = np.concatenate([run({"image": crop[None]})[0] for crop in crops])
    assert len(np.unique(singly, axis=0)) == 11 and np.array_equal(run({"image": crops})[0], singly)


@pytest.mark.parametrize("count", [7, 8, 11, 45])
def test_a_long_batch_answers_as_its_rows_do(count, monkeypatch):
    monkeypatch.setattr(cpu, "cores", lambda: 8)
    network = facemend.Models(precision="f32").quick_landmarker
    views = np.random.default_rng(0).integers(0, 256, (count, network.size, network.size, 3), np.uint8)
    assert network(views).points == pytest.approx(np.array([network(view[None]).points[0] for view in views]), abs=1e-4)


def test_a_graph_compiled_for_each_shape_answers_as_a_free_one():
    fixed = open_graph(SHIPPED / "detector.onnx", Runtime(precision="f32", shapes={"image": (64, 64, 3)}))
    free = open_graph(SHIPPED / "detector.onnx", Runtime(precision="f32"))
    for side in (64, 96, 64):
        feed = {"image": np.stack([head()[:side, :side], head()[-side:, -side:]])}
        np.testing.assert_allclose(fixed(feed)[0], free(feed)[0], atol=1e-3)


def test_memory_stops_growing_with_new_shapes():
    run = open_graph(SHIPPED / "detector.onnx", Runtime())
    shapes = [(1, 32 * rows, 32 * columns, 3) for rows in range(12, 0, -1) for columns in range(12, 0, -1)]
    sizes = []
    for part in (shapes[:72], shapes[72:]):
        for shape in part:
            run({"image": np.zeros(shape, np.uint8)})
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[1] - sizes[0] < 30e6  # unbounded, the second half takes over 100 MB


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_models_work_in_a_forked_child(monkeypatch):
    monkeypatch.setattr(cpu, "cores", lambda: 2)
    models = facemend.Models(callers=2)
    expected = facemend.find_faces(head(), models=models)[0].points
    facemend.find_faces(head(), models=facemend.Models(callers=2))
    gc.collect()  # which leaves idle threads that OpenVINO would hand to the child's next network

    def work():
        for each in (models, facemend.Models(callers=2)):
            np.testing.assert_allclose(facemend.find_faces(head(), models=each)[0].points, expected, atol=0.1)

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("settings", [{"callers": 0}, {"callers": "2"}, {"threads": -1}])
def test_bad_counts_are_refused(settings):
    with pytest.raises(facemend.InputError, match="whole number"):
        facemend.Models(**settings)
