"""Times every job through the command line, the library and the page, beside the peers that are installed.

python benchmarks/timing.py [--only WORD...] [--precision f32] [--peers PYTHON...]
Prints Markdown tables. Needs Linux or macOS; the page needs the `web` extra.
"""

import argparse
import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from inputs import made

import facemend
from facemend.media.formats import is_video

HERE = Path(__file__).parent
PHOTOS = ("thumbnail.jpg", "0.7MP.jpg", "24MP.jpg", "30-faces.jpg")
FILMS = ("360p-1000.mp4", "720p-streaked-250.mp4", "1080p-30-faces-100.mp4", "4K-100.mp4", "4K-streaked-50.mp4")
CASES = [
    *(("restore", name) for name in (*PHOTOS, "60-photos", "600-photos", "360p-covered-100.mp4", "4K-covered-25.mp4")),
    *(("landmarks", name) for name in (*PHOTOS, "60-photos")),
    *((job, name) for job in ("track", "deblur") for name in (*FILMS, "360p-10000.mp4")),
]
# A small process in between, since a child's peak memory starts from its parent's.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
said = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start, peak, said)
"""


def process(*command: object) -> tuple[float, float, str]:
    """A whole process's seconds, peak MiB and output."""
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)], capture_output=True, text=True, check=True
    )
    seconds, peak, said = done.stdout.split(" ", 2)
    return float(seconds), float(peak), said


def best(measure: Callable[[], float]) -> float:
    """Of three runs, or of one where that takes long enough to be steady."""
    first = measure()
    return first if first > 3 else min(first, measure(), measure())


def through_command(job: str, source: Path, scratch: Path, precision: str) -> tuple[float, float]:
    output = scratch / ("out.csv" if job in ("landmarks", "track") else f"out{source.suffix}")
    peaks = []

    def once() -> float:
        command = "-m", "facemend", job, source, "-o", output, "--overwrite", "--precision", precision
        seconds, peak, _ = process(sys.executable, *command)
        peaks.append(peak)
        return seconds

    return best(once), peaks[-1]


def through_library(job: str, source: Path, scratch: Path, models: facemend.Models) -> float:
    """With the models loaded. Photos are read and written; video is decoded but not encoded."""

    def once() -> float:
        start = time.perf_counter()
        if is_video(source):
            deque(getattr(facemend, "restore_video" if job == "restore" else job)(source, models=models), maxlen=0)
        elif job == "restore":
            facemend.restore_file(source, scratch / "library.jpg", overwrite=True, models=models)
        else:
            facemend.find_faces(source, models=models)
        return time.perf_counter() - start

    return best(once)


def peer(pythons: Sequence[str], *arguments: object) -> tuple[float, str] | None:
    """Whole-process seconds and output, from the first interpreter that has the peer."""
    for python in pythons:
        try:
            seconds, _, said = process(python, HERE / "peers.py", *arguments)
        except subprocess.CalledProcessError:
            continue
        return seconds, said
    return None


def row(job: str, source: Path, scratch: Path, models: facemend.Models, pythons: Sequence[str]) -> str:
    seconds, peak = through_command(job, source, scratch, models.runtime.precision)
    library = (
        "" if source.is_dir() or "10000" in source.name else f"{through_library(job, source, scratch, models):.3f}"
    )
    frames = re.search(r"-(\d+)\.mp4", source.name)
    rival, faces = "", 30 if "30-faces" in source.name else 1
    if (
        job in ("landmarks", "track")
        and source.is_file()
        and "10000" not in source.name
        and (result := peer(pythons, "mediapipe", source, faces))
    ):
        found = result[1].splitlines()[0]
        rival = f"{result[0]:.2f}" + ("" if found == f"found {faces} of {faces}" else f" ({found})")
    rate = f"{int(frames[1]) / seconds:.0f}" if frames else ""
    return f"| {job} | {source.name} | {seconds:.2f} | {rate} | {peak:.0f} | {library} | {rival} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="rows whose 'job input' holds one of these; page; peers"
    )
    parser.add_argument("--precision", default="auto", choices=["auto", "float", "f32"])
    parser.add_argument("--peers", nargs="+", default=[sys.executable], help="interpreters that have the peers")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "facemend-timing"))
    arguments = parser.parse_args()

    def wanted(label: str) -> bool:
        return any(word in label for word in arguments.only)

    models = facemend.Models(precision=arguments.precision)
    print(
        "| Job | Input | Command, s | Frames/s | Peak MiB | Library, s | MediaPipe's process, s |\n" + "|---" * 7 + "|"
    )
    for job, name in CASES:
        if wanted(f"{job} {name}"):
            scratch = Path(tempfile.mkdtemp())
            print(row(job, made(name, arguments.cache), scratch, models, arguments.peers), flush=True)
            shutil.rmtree(scratch)
    if wanted("help"):
        print(f"\n--help: {best(lambda: process(sys.executable, '-m', 'facemend', '--help')[0]):.2f} s")
    for name in ("lama", "fan") if wanted("peers") else ():
        result = peer(arguments.peers, name)
        print(f"{name}: {f'{float(result[1]):.3f} s a face, network only' if result else 'not installed'}")
    if wanted("page") and importlib.util.find_spec("starlette"):
        print(process(sys.executable, HERE / "page.py")[2])


if __name__ == "__main__":
    main()
