"""OpenVINO on the CPU."""

import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from facemend.errors import ModelError, OutputError
from facemend.media.atomic import write_whole
from facemend.models.runtime import Feed, Runtime, Shapes, cores

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # it would report home while being imported
import openvino

# A graph of free shape keeps kernels for each shape that it meets, 2 MB a shape for the detector, by default almost
# without end. This many hold the handful of shapes that a video goes through.
KERNELS_KEPT = 200
MOST_COPIES = 4  # of a brief network; past that, Python's share of each call leaves nothing to gain
BLOCK = 4  # rows at once from a long batch: a seventh faster than singly, and no slower than more
ROWS_PER_THREAD = 10  # fewer don't repay another thread, and another copy of the weights in the cache

_homes: list[int] = []
"""The process that first compiled a graph. OpenVINO's threads exist only there, and not in a fork of it."""


@cache
def _core() -> Any:
    return openvino.Core()


def capabilities() -> list[str]:
    return _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _has_bf16() -> bool:
    """Whether the engine would choose bf16 itself."""
    return _core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16


def _is_forked() -> bool:
    if not _homes:
        _homes.append(os.getpid())
    return _homes[0] != os.getpid()


class _Requests:
    """Lends each caller an infer request of its own, on one of up to `copies` compiled models."""

    def __init__(self, compile_model: Callable[[], Any], copies: int) -> None:
        self._compile_model, self._copies = compile_model, copies
        self._models = [compile_model()]
        self._idle: list[_Request] = []
        self._count = 0
        self._lock = threading.Lock()
        shapes = [entry.partial_shape for entry in self._models[0].inputs]
        self.is_fixed = all(shape.is_static and len(shape) for shape in shapes)

    def run(self, feed: Feed, rows: range | None = None) -> list[tuple[NDArray[Any], ...]]:
        """The outputs for the block that starts at each of the `rows`, or one set for the whole feed."""
        request = self._take()
        try:
            return [request.run(feed)] if rows is None else [request.run_block(feed, row) for row in rows]
        finally:
            self._idle.append(request)

    def _take(self) -> "_Request":
        with suppress(IndexError):
            return self._idle.pop()
        with self._lock:
            copy = self._count % self._copies
            if copy == len(self._models):
                self._models.append(self._compile_model())
            self._count += 1
            return _Request(self._models[copy].create_infer_request())


class _Request:
    """Uses the low-level calls: the convenient `infer` spends a tenth of a small network's time on its arguments."""

    def __init__(self, request: Any) -> None:
        self._request = request
        self._inputs: dict[str, NDArray[Any]] = {}

    def run(self, feed: Feed) -> tuple[NDArray[Any], ...]:
        arrays = {name: np.require(value, requirements=("C", "W")) for name, value in feed.items()}
        for name, array in arrays.items():
            self._request.set_tensor(name, openvino.Tensor(array, shared_memory=True))
        return self._request.infer().to_tuple()

    def run_block(self, feed: Feed, first: int) -> tuple[NDArray[Any], ...]:
        for name, value in feed.items():
            if name not in self._inputs:
                self._inputs[name] = self._request.get_tensor(name).data
            block = self._inputs[name]
            block[:] = value[first : first + len(block)]
        return self._request.infer().to_tuple()


class CpuGraph:
    """An `Infer`. Where its shapes can be fixed they are, and a batch runs in parts, which is an eighth faster."""

    def __init__(self, path: Path, runtime: Runtime, cache_key: str | None) -> None:
        self._path, self._runtime, self._cache_key = path, runtime, cache_key
        available = min(runtime.threads or cores(), cores())
        self._threads = min(available, runtime.callers) if runtime.brief else available
        self._streams = min(runtime.callers, self._threads)
        # Streams would send every call through another thread, so a lone caller's batch is spread over copies.
        # Half the cores, since the tracker runs two such networks at once.
        self._copies = min(max(available // 2, 1), MOST_COPIES) if runtime.brief and runtime.callers == 1 else 1
        self._compiled: dict[Hashable, _Requests] = {}
        self._lock = threading.Lock()
        self._requests_for(runtime.shapes)

    def __call__(self, feed: Feed) -> list[NDArray[Any]]:
        shapes = self._runtime.shapes and {name: value.shape[1:] for name, value in feed.items()}
        requests = self._requests_for(shapes)
        if not requests.is_fixed:
            return list(requests.run(feed)[0])
        count = len(next(iter(feed.values())))
        blocked = count - count % BLOCK if self._runtime.blocks and count >= 2 * BLOCK else 0
        results = self._run_blocks(self._requests_for(shapes, BLOCK), feed, blocked) if blocked else []
        results += requests.run(feed, range(blocked, count))
        return list(results[0]) if count == 1 else [np.concatenate(rows) for rows in zip(*results, strict=True)]

    def _run_blocks(self, requests: _Requests, feed: Feed, count: int) -> list[tuple[NDArray[Any], ...]]:
        threads = min(self._copies, count // ROWS_PER_THREAD)
        if threads < 2:
            return requests.run(feed, range(0, count, BLOCK))
        ends = [count // BLOCK * part // threads * BLOCK for part in range(threads + 1)]
        first, *others = (range(start, stop, BLOCK) for start, stop in pairwise(ends))
        with ThreadPoolExecutor(len(others), "facemend-rows") as pool:
            later = [pool.submit(requests.run, feed, rows) for rows in others]
            return requests.run(feed, first) + [result for each in later for result in each.result()]

    def _requests_for(self, shapes: Shapes | None, rows: int = 1) -> _Requests:
        # Each stream has its own working memory, so rare shapes get one.
        streams = self._streams if shapes == self._runtime.shapes else 1
        # One stream runs on the caller's thread, and so survives a fork. Several must be compiled again.
        key = (os.getpid() if streams > 1 else None, shapes and tuple(sorted(shapes.items())), rows)
        if key not in self._compiled:
            with self._lock:
                if key not in self._compiled:
                    exact = self._runtime.precision == "f32"
                    compile_model = partial(
                        _compile, self._path, shapes, rows, exact, self._threads, streams, self._cache_key
                    )
                    self._compiled[key] = _Requests(compile_model, self._copies)
        return self._compiled[key]


def _compile(
    path: Path, shapes: Shapes | None, rows: int, exact: bool, threads: int, streams: int, cache_key: str | None
) -> Any:
    settings = {
        # Named outright: on Arm the default is f16, whose range these networks were not checked for.
        "INFERENCE_PRECISION_HINT": "bf16" if not exact and _has_bf16() else "f32",
        "INFERENCE_NUM_THREADS": threads,
        # With 0 it needs no thread of its own. Otherwise it might wait for one that only the parent process has.
        "NUM_STREAMS": 0 if _is_forked() else streams,
        "ENABLE_CPU_PINNING": False,  # decoders and encoders share the cores
        "CPU_RUNTIME_CACHE_CAPACITY": str(KERNELS_KEPT),
    }

    def compile_graph() -> Any:
        model = _core().read_model(path)
        if shapes:
            model.reshape({name: [rows, *shape] for name, shape in shapes.items()})
        elif all(_is_free_only_in_batch(entry.partial_shape) for entry in model.inputs):
            model.reshape({entry: [rows, *list(entry.partial_shape)[1:]] for entry in model.inputs})
        return _core().compile_model(model, "CPU", settings)

    name = path.stem + (f".{max(side for shape in shapes.values() for side in shape)}" if shapes else "")
    name += f".x{rows}" if rows > 1 else ""
    try:
        return _compile_once(compile_graph, name, settings, repr((cache_key, shapes))) if cache_key else compile_graph()
    except RuntimeError as error:
        raise ModelError(f"{path}: can't be loaded: {' '.join(str(error).split())[-200:]}") from error


def _is_free_only_in_batch(shape: Any) -> bool:
    sides = list(shape)
    return bool(sides) and sides[0].is_dynamic and all(side.is_static for side in sides[1:])


def _compile_once(compile_graph: Callable[[], Any], name: str, settings: dict[str, Any], cache_key: str) -> Any:
    """Compiling takes three times as long as loading the result, so the result is kept in the user's cache folder."""
    machine = (openvino.get_version(), _core().get_property("CPU", "FULL_DEVICE_NAME"), capabilities())
    kind = f"{name}-{settings['INFERENCE_PRECISION_HINT']}"
    folder = platformdirs.user_cache_path("facemend", appauthor=False)
    stem = f"{kind}-{hashlib.sha256(repr((cache_key, machine)).encode()).hexdigest()[:16]}"
    for kept in folder.glob(f"{stem}-*.blob"):
        with suppress(OSError, ValueError, RuntimeError):
            content = np.memmap(kept, np.uint8, "c")
            # The engine would run damaged weights as they are.
            if kept.stem == f"{stem}-{zlib.crc32(content.data):08x}":
                compiled = _core().import_model(blob := openvino.Tensor(content, shared_memory=True), "CPU", settings)
                compiled.blob = blob  # the model reads its weights from this memory but doesn't keep it alive
                return compiled
    compiled = compile_graph()
    with suppress(OSError, OutputError):  # a read-only home only costs the time
        for stale in folder.glob(f"{kind}-*.blob"):
            stale.unlink()
        exported = compiled.export_model().getvalue()
        write_whole(folder / f"{stem}-{zlib.crc32(exported):08x}.blob", exported)
    return compiled
