"""The stopwatch, the sizes and the tables."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from kinevox.training.motions import MotionBank


@dataclass(frozen=True)
class Size:
    repeats: int  # of what takes seconds or less. The median counts.
    real_frames: int | None  # of each real recording, or all
    steps: int  # frames of each rig and crowd
    file_frames: tuple[int, ...]  # for readers and exporters
    loop_frames: tuple[int, ...]  # through the whole loop
    calibrated_cameras: tuple[int, ...]
    takes: int


SIZES = {
    "quick": Size(1, 4, 4, (100, 2000), (20, 100), (2,), 2),
    "usual": Size(3, None, 20, (100, 100_000), (100, 2000), (2, 4), 10),
    "full": Size(3, None, 40, (100, 100_000), (100, 1000, 10_000, 100_000), (2, 4, 8, 16), 100),
}


@dataclass
class Bench:
    data: Path
    scratch: Path
    size: Size
    cpu: bool

    @cached_property
    def bank(self):
        return MotionBank.load(self.data / "motions", "val")

    def folder(self):
        """A new one, in which no earlier result can spare a run its work."""
        return Path(mkdtemp(dir=self.scratch))

    def once(self, work, *arguments, **keywords):
        """The seconds that a call takes, and what it gives."""
        start = self._now()
        given = work(*arguments, **keywords)
        return self._now() - start, given

    def seconds(self, work, *arguments, **keywords):
        return self.once(work, *arguments, **keywords)[0]

    def median(self, work, *arguments, **keywords):
        times = (self.seconds(work, *arguments, **keywords) for _ in range(self.size.repeats))
        return median(times)

    def kinevox(self, *arguments, folder=None):
        """The command, as a process of its own."""
        line = [sys.executable, "-m", "kinevox", *map(str, arguments)]
        done = subprocess.run(line, cwd=folder or self.folder(), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(line)}\n{done.stdout}{done.stderr}")

    def table(self, title, *headings):
        print(f"\n### {title}{' (CPU time)' * self.cpu}\n")
        row(*headings)
        row(*["---"] * len(headings))

    def _now(self):
        if not self.cpu:
            return time.perf_counter()
        return time.process_time() + os.times().children_user + os.times().children_system


def row(*cells):
    print("|", " | ".join(map(_text, cells)), "|", flush=True)


def counted(count, one, many=None):
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def _text(cell):
    if isinstance(cell, float):
        return f"{cell:,.{(cell < 100) + (cell < 10) + (cell < 0.1)}f}"
    return f"{cell:,}" if isinstance(cell, int) else cell
