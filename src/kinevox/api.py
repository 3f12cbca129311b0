"""Whole recordings, for Python callers and for the command line."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path

from kinevox.calibration.capture import capture
from kinevox.calibration.footage import calibrated, needs_calibrating, open_footage
from kinevox.calibration.passes import Job
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.settings import DEFAULT_SMOOTH_HZ, Settings
from kinevox.formats.npz import read_npz
from kinevox.formats.opener import Opener as Opener
from kinevox.formats.recording import Recording
from kinevox.takes import Outcome as Outcome
from kinevox.takes import Take as Take
from kinevox.takes import run_take as run_take


def run(
    recording: Recording | Path | str,
    *,
    frames: tuple[int | None, int | None] = (None, None),
    detector: str | None = None,
    weights: Path | str | None = None,
    device: str = "cpu",
    people: int | None = None,
    smooth: float = DEFAULT_SMOOTH_HZ,
    raw: bool = False,
    height: float | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Result:
    """Every person's skeleton over a recording, or over its `frames` from one up to another.

    The options are those of `kinevox run`. `progress` is told how many frames are done.
    """
    settings = Settings(people, smooth, raw, height)
    folder = Path(weights) if weights else None
    job = Job(settings, [frames], detector, folder, progress, say, device)
    if isinstance(recording, Recording):
        return run_job(recording, None, job)[0]
    opener = Opener(Path(recording), prefer_images=detector is not None)
    return run_job(*open_footage(opener), job)[0]


def load(path: Path | str) -> Result:
    """A result from its `.npz` file."""
    return read_npz(Path(path))


def run_job(
    recording: Recording, opener: Opener | None, job: Job, calibration: Path | None = None
) -> tuple[Result, Recording]:
    """The result, and the recording on its clock. A `calibration` that is made is saved there."""
    if needs_calibrating(recording):
        if opener is None:
            raise KinevoxError(
                "The recording was opened without a calibration. Pass its folder instead, or "
                "make one with `kinevox calibrate`."
            )
        recording = calibrated(recording, opener, job, calibration)
    captured = capture(recording, job, opener)
    result, faults = captured.result, captured.survey.faults
    if result is None:
        raise KinevoxError(" ".join(["Too few cameras agree.", *(f.message for f in faults)]))
    if not len(result) and any(fault.cause == "disagree" for fault in faults):
        raise KinevoxError(" ".join(["Nobody was found.", *(f.message for f in faults)]))
    return result, captured.recording


def say(note: str, warning: bool) -> None:
    if warning:
        warnings.warn(note, stacklevel=2)
    else:
        logging.getLogger("kinevox").info(note)
