"""Runs a job's tasks for the command line, and says how it went."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import typer

from facemend.batch.job import Job, Tally
from facemend.batch.report import REPORT, write_report
from facemend.batch.runner import Outcome, attempt, check, in_parallel
from facemend.batch.tasks import Task, protect
from facemend.cli.progress import Display, counted, say
from facemend.errors import OutputError
from facemend.models.engine import Device, Precision, cores
from facemend.models.loader import Models

MOST_WORKERS = 8  # each may hold a large photo in memory


@dataclass(frozen=True)
class Machine:
    """Where and with what a job runs."""

    folder: Path | None
    device: Device
    precision: Precision
    jobs: int | None
    ray: str | None = None

    def models(self, files: int) -> Models:
        workers = min(self.jobs or min(cores(), MOST_WORKERS), files)
        # This process is ours alone, so it may skip OpenVINO's model converter, a third of the time to import it.
        sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
        cv2.setNumThreads(1)  # its pictures are small here, and its idle threads would spin against the networks'
        return Models(self.folder, device=self.device, precision=self.precision, callers=workers)


def run(
    job: Job,
    tasks: Sequence[Task],
    machine: Machine,
    overwrite: bool,
    report: Path | None,
    summary: Callable[[list[Tally]], str],
) -> None:
    started = time.perf_counter()
    check(job, tasks)
    if report:
        protect([task.source for task in tasks], [report])
        if report.suffix.lower() != ".csv" or any(report in job.outputs(task) for task in tasks):
            raise OutputError(f"{report}: the report needs a .csv name of its own")
        if report.exists() and not overwrite and not report.read_bytes().startswith(b'"file","faces","share_'):
            raise OutputError(f"{report}: already exists; --overwrite replaces it")
    elif tasks[0].ledger:
        report = tasks[0].ledger.with_name(REPORT)
    models = machine.models(len(tasks))
    outcomes = []
    with Display(len(tasks)) as display:

        def work(task: Task) -> Outcome:
            return attempt(job, task, models, overwrite, display.frames_of(task.source))

        for outcome in in_parallel(work, tasks, models.runtime.callers):
            outcomes.append(outcome)
            display.finished(outcome.task.source)
            if outcome.error:
                say(f"facemend: {outcome.error}")
            for note in outcome.tally.notes if outcome.tally else ():
                say(f"{outcome.task.source}: {note}")
    tallies = [outcome.tally for outcome in outcomes if outcome.tally]
    failed, resumed = len(outcomes) - len(tallies), sum(tally.resumed for tally in tallies)
    if report and (tallies or (len(tasks) > 1 and report.parent.is_dir())):
        write_report(report, outcomes)
    if tallies:
        extras = [f"{resumed:,} already done"] * bool(resumed) + [f"{counted(failed, 'file')} failed"] * bool(failed)
        where = (
            tasks[0].output if len(tasks) == 1 else tasks[0].ledger.parent if tasks[0].ledger else "beside the inputs"
        )
        say(f"{'; '.join([summary(tallies), *extras])} ({time.perf_counter() - started:.1f} s) -> {where}")
    if failed:
        raise typer.Exit(1)
