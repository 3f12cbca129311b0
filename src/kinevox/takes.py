"""One take from its files to its outputs, which the same call resumes if it was cut short."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from kinevox.calibration.footage import open_footage
from kinevox.calibration.passes import Job
from kinevox.calibration.sample import Span
from kinevox.core.settings import Settings
from kinevox.formats.opener import Opener
from kinevox.formats.recording import Recording
from kinevox.outputs import check_output, save

_PREVIEWS = (".mp4", ".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class Take:
    """All that is asked for one recording."""

    opener: Opener
    outputs: tuple[Path, ...]
    settings: Settings = field(default_factory=Settings)
    frames: Span = (None, None)
    detector: str | None = None
    weights: Path | None = None
    device: str = "cpu"
    named: bool = True
    redo: bool = False


@dataclass(frozen=True)
class Outcome:
    """What became of a take."""

    state: Literal["done", "resumed", "skipped"]
    outputs: tuple[Path, ...]
    frames: int
    people: int
    rows: int
    camera_error_px: dict[str, float | None]
    notes: tuple[str, ...]
    seconds: float
    new_frames: int


def run_take(
    take: Take,
    *,
    opened: Callable[[Recording], None] = lambda _: None,
    progress: Callable[[int, str, int | None], None] = lambda *_: None,
    say: Callable[[str, bool], None] | None = None,
) -> Outcome:
    from kinevox import api

    recording, opener = open_footage(take.opener)
    outputs = sorted(
        take.outputs, key=lambda p: (p.suffix.lower() in _PREVIEWS, p.suffix.lower() != ".npz")
    )
    if not take.named and take.opener.path.is_file() and recording.count() == 1:
        outputs.append(outputs[0].with_name(f"{outputs[0].stem}-preview.jpg"))
    outputs = outputs if take.named else [_free(path) for path in outputs]
    for path in outputs:
        check_output(path, recording)
    opened(recording)
    start, total = time.perf_counter(), recording.count(*take.frames)
    job = Job(
        take.settings,
        [take.frames],
        take.detector,
        take.weights,
        lambda done: progress(done, "Frames", total),
        say or api.say,
        take.device,
    )
    result, recording = api.run_job(recording, opener, job, _free(outputs[0].with_suffix(".toml")))
    seconds, frames = time.perf_counter() - start, len(result.processed_frames)
    for path in outputs:
        save(result, path, recording, lambda done, name=path.name: progress(done, name, frames))
    about, people = result.metadata, len(np.unique(result.track))
    counts = frames, people, len(result)
    return Outcome(
        "done", (*outputs,), *counts, about.camera_error_px, about.notes, seconds, frames
    )


def _free(path: Path) -> Path:
    free, number = path, 1
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free
