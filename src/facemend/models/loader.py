"""The set of networks that a job runs with. Each is loaded on first use, once."""

import os
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import get_args

from facemend.errors import InputError, ModelError
from facemend.models.engine import Device, Infer, Precision, Runtime, cores, open_graph
from facemend.models.manifest import SHIPPED, Manifest
from facemend.models.networks import (
    Deblurrer,
    Detector,
    FeatureReader,
    Inpainter,
    Landmarker,
    MaskDetector,
    PartFinder,
    ScratchFinder,
    StreakGauge,
    StructurePredictor,
)
from facemend.models.runtime import Shapes
from facemend.models.sam import Segmenter, open_segmenter

BRIEF = {"landmarks", "features", "streak", "structure"}
OTHER_STAGES = 2  # the cores that decoding, following and reading keep busy while `track` deblurs
USUAL_SHAPES: dict[str, Shapes] = {
    "inpaint": {"image": (256, 256, 3), "hole": (256, 256), "edges": (128, 128)},
    "scratches": {"image": (ScratchFinder.size, ScratchFinder.size, 3)},
}


class Models:
    """The shipped networks, or those in a `folder` made by `facemend export`. Threads may share one instance.

    `precision="auto"` uses the fastest arithmetic that the CPU has and the scores allow. `callers` is how many threads
    will use the models at once, and `threads` how many cores they share (all, by default).
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        device: Device = "cpu",
        precision: Precision = "auto",
        callers: int = 1,
        threads: int | None = None,
    ) -> None:
        if device not in get_args(Device) or precision not in get_args(Precision):
            raise InputError(f"the device is cpu or cuda and the precision auto, float or f32: {device}, {precision}")
        if not isinstance(folder, str | os.PathLike | None):
            raise InputError(f"a folder of models is a path, not {type(folder).__name__}")
        self.manifest = Manifest.read(SHIPPED if folder is None else Path(folder))
        self.runtime = Runtime(device, precision, callers, threads)
        self._graphs: dict[tuple[str, bool, int | None, bool], Infer] = {}
        self._locks = {name: threading.Lock() for name in self.manifest.entries}
        self._segmenter: Segmenter | None = None
        self._segmenter_lock = threading.Lock()

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two sets of models that give the same results."""
        files = [entry.files for entry in self.manifest.entries.values()]
        return repr((files, self.runtime.device, self.runtime.precision))

    @property
    def point_count(self) -> int:
        return self.manifest.entry("landmarks").config["points"]

    def graph(self, name: str, exact: bool = False, small: Shapes | None = None) -> Infer:
        """By its file's stem: a network's name, or that and a part. An `exact` one is never int8.

        With `small`, it is a copy for only those shapes.
        """
        network = name.partition(".")[0]
        entry = self.manifest.entry(network)
        rounded = self.runtime.takes_int8 and not exact and f"{name}.int8.onnx" in entry.files
        file = f"{name}.int8.onnx" if rounded else f"{name}.onnx"
        runtime = replace(self.runtime, brief=name in BRIEF or bool(small), shapes=small or self._usual_shapes(name))
        if name in BRIEF and not exact:
            runtime = replace(runtime, blocks=True)
        if name == "deblur" and not exact:  # its idle threads would spin against the tracker's other stages
            available = runtime.threads or cores()
            runtime = replace(runtime, threads=max(available - OTHER_STAGES, min(runtime.callers, available)))
        with self._locks[network]:
            if (slot := (file, bool(small), runtime.threads, runtime.blocks)) not in self._graphs:
                self.manifest.verified_files(network)
                key = repr((entry.files, runtime.brief)) if self.manifest.folder == SHIPPED else None
                self._graphs[slot] = open_graph(self.manifest.folder / file, runtime, key)
            return self._graphs[slot]

    def _usual_shapes(self, name: str) -> Shapes | None:
        if name != "deblur":
            return USUAL_SHAPES.get(name)
        config = self.manifest.entry(name).config
        side, widths = Deblurrer.coarser(config["size"]), config["widths"]
        state = widths[-1], *[side >> len(widths)] * 2
        return {"frames": (side, side, 9), "edges": (side // 2,) * 2, "motion": (2,), "state": state, "carry": ()}

    def prepare(self, *wrappers: str) -> None:
        """Start loading networks that will soon be needed, while the caller gets on with something else."""

        def load() -> None:
            with suppress(ModelError):  # the caller meets it again on first use
                for wrapper in wrappers:
                    getattr(self, wrapper)

        threading.Thread(target=load, name="facemend-loader").start()

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.graph("detector"))

    @cached_property
    def close_detector(self) -> Detector:
        """For views of one face. The other would spend most of its time on changing its shape."""
        return Detector(self.graph("detector", small={"image": (Detector.CLOSE_SIDE, Detector.CLOSE_SIDE, 3)}))

    @cached_property
    def landmarker(self) -> Landmarker:
        return Landmarker(self.graph("landmarks", exact=True), self.manifest.entry("landmarks").config["size"])

    @cached_property
    def quick_landmarker(self) -> Landmarker:
        """A third faster and a little noisier, for clear faces in video, whose points are averaged."""
        return replace(self.landmarker, run=self.graph("landmarks"))

    @cached_property
    def feature_reader(self) -> FeatureReader | None:
        """None in a folder without that network, or whose faces have 98 points."""
        if "features" not in self.manifest.entries or self.point_count != 68:
            return None
        return FeatureReader(self.graph("features"), self.manifest.entry("features").config["size"])

    @cached_property
    def mask_detector(self) -> MaskDetector:
        return MaskDetector(self.graph("mask"))

    @cached_property
    def exact_mask_detector(self) -> MaskDetector:
        """With the outliner, if the weights have one. It pays only where the mask is to get no margin."""
        outlined = self.manifest.entry("mask").config.get("outliner")
        return MaskDetector(self.graph("mask"), self.graph("mask.outline") if outlined else None)

    @cached_property
    def part_finder(self) -> PartFinder:
        return PartFinder(self.graph("parts"), self.manifest.entry("parts").config["size"])

    @cached_property
    def scratch_finder(self) -> ScratchFinder:
        return ScratchFinder(self.graph("scratches"))

    @cached_property
    def inpainter(self) -> Inpainter:
        return Inpainter(self.graph("inpaint"))

    @cached_property
    def streak_gauge(self) -> StreakGauge:
        return StreakGauge(self.graph("streak"), self.manifest.entry("streak").config["size"])

    @cached_property
    def structure_predictor(self) -> StructurePredictor:
        return StructurePredictor(self.graph("structure"))

    @cached_property
    def guided(self) -> bool:
        """Whether the deblurrer gets predicted edges. In video, one that is told the motion does as well without."""
        config = self.manifest.entry("deblur").config
        return config["edges"] and not config["motion"]

    @cached_property
    def deblurrer(self) -> Deblurrer:
        return self._deblurrer(exact=True)

    @cached_property
    def quick_deblurrer(self) -> Deblurrer:
        """About a level noisier, for pictures that only the landmark network will see."""
        return self._deblurrer(exact=False)

    def _deblurrer(self, exact: bool) -> Deblurrer:
        config = self.manifest.entry("deblur").config
        return Deblurrer(
            self.graph("deblur", exact), config["size"], config["margin"], tuple(config["widths"]), self.guided
        )

    @property
    def segmenter(self) -> Segmenter | None:
        """None until `facemend download` has fetched it, which may happen while these models are in use."""
        with self._segmenter_lock:
            self._segmenter = self._segmenter or open_segmenter(self.runtime)
            return self._segmenter


@cache
def shipped_models() -> Models:
    return Models()
