"""Runs many files on all cores, in order and in flat memory. One bad file doesn't stop the rest."""

import errno
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import cv2

from facemend.errors import FacemendError, ModelError, OutputError
from facemend.jobs.job import FileResult, Job, Progress, run_item
from facemend.jobs.planning import WorkItem
from facemend.models.loader import Models

Argument = TypeVar("Argument")
Result = TypeVar("Result")
QUEUED_PER_WORKER = 16  # so that one slow file doesn't idle the other workers


@dataclass(frozen=True)
class Outcome:
    item: WorkItem
    result: FileResult | None
    error: str = ""


def own_process() -> None:
    """Settings for a process that runs nothing but facemend."""
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]  # a third of OpenVINO's import time
    # A second store of kernels, beneath OpenVINO's own, that would grow by 50 MB over pictures of many sizes.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
    cv2.setNumThreads(1)  # its pictures are small here, and its idle threads would spin against the networks'
    # glibc keeps twice the largest block yet freed. Without this one, each photo's memory is paged in anew.
    bytes(16 << 20)


def in_parallel(
    work: Callable[[Argument], Result],
    items: Iterable[Argument],
    workers: int,
    stop: Callable[[], object] = lambda: None,
) -> Generator[Result, None, None]:
    """Like `map`. While one worker reads or writes, another's network has the cores.

    It ends only when its workers have; `stop` is called first, to cut long work short.
    """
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
        stop()
        pool.shutdown(cancel_futures=True)


def _full_disk(error: BaseException | None) -> OSError | None:
    if error is None or (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
        return error
    return _full_disk(error.__cause__)


def attempt(job: Job, item: WorkItem, models: Models, overwrite: bool, progress: Progress) -> Outcome:
    """A fault of the file becomes its outcome. Faulty models or a full disk would fail every file, so they raise."""
    try:
        return Outcome(item, run_item(job, item, models, overwrite, progress))
    except ModelError:
        raise
    except MemoryError:
        return Outcome(item, None, f"{item.source}: not enough memory")
    except Exception as error:
        if full := _full_disk(error):
            raise OutputError(f"{item.output}: can't be written: {full.strerror}") from error
        if isinstance(error, FacemendError):
            return Outcome(item, None, str(error))
        return Outcome(item, None, f"{item.source}: unexpected {type(error).__name__}: {' '.join(str(error).split())}")
