"""Runs many tasks on all cores, in order and in flat memory. One bad file doesn't stop the rest."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from facemend.batch.job import Job, Progress, Tally, run_task
from facemend.batch.tasks import Task, protect
from facemend.errors import FacemendError, InputError, OutputError
from facemend.models.loader import Models

Item = TypeVar("Item")
Result = TypeVar("Result")
QUEUED_PER_WORKER = 16  # so that one slow file doesn't idle the other workers


@dataclass(frozen=True)
class Outcome:
    task: Task
    tally: Tally | None
    error: str = ""


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Generator[Result, None, None]:
    """Like `map`. While one worker reads or writes, another's network has the cores."""
    if workers == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(workers, "facemend")
    queued: deque[Future[Result]] = deque()
    try:
        for item in items:
            queued.append(pool.submit(work, item))
            if len(queued) > QUEUED_PER_WORKER * workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def check(job: Job, tasks: Sequence[Task]) -> None:
    """Before anything is written: no task may write what any task reads."""
    inputs = [task.source for task in tasks]
    for task in tasks:
        with suppress(FacemendError):  # a missing mask fails its own task only
            inputs += job.inputs(task)
    protect(inputs, [output for task in tasks for output in job.outputs(task)])


def attempt(job: Job, task: Task, models: Models, overwrite: bool, progress: Progress) -> Outcome:
    """A fault of the file becomes its outcome. A fault of the models would fail every file, so it is raised."""
    try:
        return Outcome(task, run_task(job, task, models, overwrite, progress))
    except (InputError, OutputError) as error:
        return Outcome(task, None, str(error))
    except MemoryError:
        return Outcome(task, None, f"{task.source}: not enough memory")
