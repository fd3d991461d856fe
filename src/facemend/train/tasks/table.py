"""The tasks by the names that recipes use."""

from typing import Any

from facemend.train.tasks.base import Task
from facemend.train.tasks.landmarks import LandmarkTask
from facemend.train.tasks.mask import MaskTask

TASKS: dict[str, type[Task[Any]]] = {"landmarks": LandmarkTask, "mask": MaskTask}
