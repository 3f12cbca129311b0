"""`--hands`: another pass over the footage, with the fitted bodies to say where to look."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from kinevox.calibration.rig_check import RigCheck
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import ARMS
from kinevox.detectors.hand_finder import LEAST_LENGTH_PX
from kinevox.formats.recording import Recording
from kinevox.formats.results.npz import StoredResult
from kinevox.hands.offline import StoredBodies, fit_hands
from kinevox.hands.sightings import HAND_SIGHTING
from kinevox.runner.context import RunContext
from kinevox.runner.loop import without_views
from kinevox.storage.table import Table

_STEP = "hands-sightings"


def prepare_hands(recording: Recording, run: RunContext) -> None:
    """Fails now, rather than after the bodies' long pass."""
    if not recording.has_images:
        raise KinevoxError(
            "--hands needs images, but the recording has only keypoints. Add each camera's "
            "video, or leave out --hands."
        )
    if recording.joints is not None and not recording.joints[ARMS].all():
        raise KinevoxError(
            "--hands needs the shoulders, elbows and wrists, and the keypoint files lack some. "
            "Name a --detector to read the videos instead."
        )
    _ = run.hand_finder  # which may have to be downloaded


def find_hands(
    result: StoredResult, recording: Recording, check: RigCheck, run: RunContext
) -> Table:
    """A log of `HAND_SIGHTING`. It resumes the checkpoint's."""
    bodies, finder, work = _bodies(result), run.hand_finder, run.work
    log, numbers = work.table(_STEP, HAND_SIGHTING), np.unique(bodies.rows.frames)
    following, finder.memory = work.state.get(_STEP, (0, finder.memory))
    if not len(numbers) or following > numbers[-1]:
        return log
    processed = np.concatenate([*result.frames.column("number")])
    span = max(following, int(numbers[0])), int(numbers[-1]) + 1
    with closing(recording.frames(*span, images=True)) as frames:
        for frame in frames:
            number, people = frame.number, bodies.rows.read(frame.number, frame.number)
            # The result's rig and the recording's clock are as they were at first.
            unusable = check.left_out(number) | check.changed(number)
            if len(people):
                seen, cameras = without_views(frame, unusable), bodies.cameras(number)
                log.append(finder.find(seen, people["track"], people["joints"], cameras))
            work.state[_STEP] = number + 1, finder.memory
            if work.is_due:
                work.save()
            run.progress(int(np.searchsorted(processed, number, "right")))
    return log


def with_hands(result: StoredResult, log: Table, run: RunContext) -> StoredResult:
    """The result with the log's hands fitted to its people."""
    about = result.metadata
    rows = fit_hands(_bodies(result), log, about.fps, run.take.settings.cutoff_hz, run.work)
    return replace(
        result, rows=rows, metadata=replace(about, settings=about.settings | {"hands": True})
    )


def hands_note(result: StoredResult) -> tuple[str, bool]:
    """How often the hands were found, and whether that is worth a warning."""
    seen = sum(np.isfinite(hands[:, :, 0, 0]).sum(0) for hands in result.rows.column("hands"))
    if not np.any(seen):
        return f"No hand was found. A hand must be at least {LEAST_LENGTH_PX} px long.", True
    left, right = np.divide(seen, len(result))
    return f"Left hands were found {left:.0%} of the time, and right hands {right:.0%}.", False


def _bodies(result: StoredResult) -> StoredBodies:
    return StoredBodies(result.rows, result.metadata.rig, result.camera_path)
