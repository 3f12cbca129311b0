"""Footage that comes with no calibration, or with no common clock."""

import statistics
from dataclasses import replace
from typing import Any

import numpy as np

from kinevox.calibration import solving
from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import NoCalibration
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.runner.context import RunContext
from kinevox.runner.notes import Notes
from kinevox.runner.replay import Replay
from kinevox.storage.atomic import remove_leftovers
from kinevox.storage.locks import free_name


def open_footage(opener: Opener) -> tuple[Recording, Opener]:
    """The recording, with default cameras if it has no calibration, and what opens it again."""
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


def calibrated(
    recording: Recording, opener: Opener | None, run: RunContext, notes: Notes
) -> Recording:
    """With cameras and time offsets from its people, if it has none. One camera needs none.

    The calibration is saved beside the take's first output, under a name that is free.
    """
    if "poses" not in recording.rig.unknown or len(recording.rig) == 1:
        return recording
    if opener is None:
        raise KinevoxError(
            "The recording was opened without a calibration. Pass its folder instead, or make one "
            "with `kinevox calibrate`."
        )
    run.say("There is no calibration, so one is made from the people.", False)
    take, detectors = run.take, Replay(run.work, "calibration").open_detector
    found = run.work.once(
        "calibration",
        lambda: solving.calibrate(
            recording, height=take.settings.height, open_detector=detectors, **_keywords(run)
        ),
    )
    run.say(found.quality.describe(), False)
    notes.said += found.quality.caveats
    if warning := found.quality.warning:
        notes.add(warning, warning=True)
    if take.outputs:
        wanted = take.outputs[0].with_suffix(".toml")
        path = wanted.with_name(run.work.once("calibration-file", lambda: free_name(wanted).name))
        run.work.save()  # or a resumed run would write a second file
        if not path.exists():
            remove_leftovers(path)
            found.save(path)
        run.say(f"Wrote {path}. Give it as --calibration while the cameras stay put.", False)
    offsets = dict(zip(recording.rig.names, found.offsets, strict=True))
    return replace(opener(offsets=offsets), rig=found.rig)


def large_lags(recording: Recording, run: RunContext) -> Floats:
    """(V,) whole frames of any number, by audio synchronisation or from the people's sightings.

    They are against the clock that most cameras share, or else the first camera's.
    """
    try:
        offsets = solving.find_offsets(recording, **_keywords(run))
    except KinevoxError as error:
        if isinstance(error.__cause__, OSError):  # a full disk says nothing of the cameras
            raise
        # Too little movement or too many cameras: the first finding stands.
        offsets = recording.offsets
    lags = np.rint(np.subtract(offsets, recording.offsets) * recording.fps)
    return lags - statistics.mode(lags.tolist())


def offsets_of(recording: Recording) -> dict[str, float]:
    return dict(zip(recording.rig.names, recording.offsets, strict=True))


def _keywords(run: RunContext) -> dict[str, Any]:
    return {
        "frames": run.take.frames,
        "detector": run.take.detector,
        "weights": run.take.weights,
        "device": run.take.device,
        "progress": lambda done, _: run.progress(done),
    }
