"""Footage that comes with no calibration, or with no common clock."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kinevox.calibration import solving
from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import NoCalibration
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.runner.loop import Job
from kinevox.runner.replay import Replay
from kinevox.storage.atomic import remove_leftovers
from kinevox.storage.locks import free_name


def open_footage(opener: Opener) -> tuple[Recording, Opener]:
    """The recording, with stand-in cameras if it has no calibration, and what opens it again."""
    try:
        return opener(), opener
    except NoCalibration as error:
        opener = replace(opener, uncalibrated=True)
        recording = opener()
        if not recording.has_images:
            raise NoCalibration(
                f"{error} To make one from keypoints alone, use `kinevox calibrate --image-size`."
            ) from error
        return recording, opener


def needs_calibrating(recording: Recording) -> bool:
    """One camera defines its own world, but several must be placed against each other."""
    return "poses" in recording.rig.unknown and len(recording.rig) > 1


def calibrated(recording: Recording, opener: Opener, job: Job, wish: Path | None) -> Recording:
    """The recording with cameras and offsets from its people.

    They are also saved under the name `wish`, or one like it that is free.
    """
    job.say("There is no calibration, so one is made from the people.", False)
    found = job.work.once(
        "calibration",
        lambda: solving.calibrate(
            recording, height=job.settings.height, **_options(job, "calibration")
        ),
    )
    job.say(found.quality.describe(), False)
    if wish:
        path = wish.with_name(job.work.once("calibration-file", lambda: free_name(wish).name))
        job.work.save()  # or a resumed run would write a second file
        if not path.exists():
            remove_leftovers(path)
            found.save(path)
        job.say(f"Wrote {path}. Give it as --calibration while the cameras stay put.", False)
    offsets = dict(zip(recording.rig.names, found.offsets, strict=True))
    return replace(opener(offsets=offsets), rig=found.rig)


def large_time_offsets(recording: Recording, job: Job) -> list[Fault]:
    """The cameras that are out of step by any time, if the sound or the people can tell."""
    try:
        offsets = solving.find_offsets(recording, **_options(job, "offsets"))
    except KinevoxError as error:
        if isinstance(error.__cause__, OSError):  # a full disk says nothing of the cameras
            raise
        # Too little movement or too many cameras: the first finding stands.
        return []
    late = {
        name: new - old
        for (name, old), new in zip(offsets_of(recording).items(), offsets, strict=True)
    }
    return faults.sync_faults(late, recording.fps)


def offsets_of(recording: Recording) -> dict[str, float]:
    return dict(zip(recording.rig.names, recording.offsets, strict=True))


def _options(job: Job, name: str) -> dict[str, Any]:
    return {
        "frames": job.span,
        "detector": job.detector,
        "weights": job.weights,
        "device": job.device,
        "open_detector": Replay(job.work, name).open_detector,
        "progress": lambda done, _: job.progress(done),
    }
