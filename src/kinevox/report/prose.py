"""A result's methods and notes, in words that can be sent to anyone."""

import re
from importlib.metadata import version

import numpy as np

from kinevox.core.reliability import DOUBTS_PREFIX
from kinevox.core.result import Metadata, Result
from kinevox.core.skeleton import SEGMENTS

_DETECTORS = {
    "keypoints": "read from another tool's files",
    "blazepose": "detected with BlazePose",
    "rtmpose": "detected with RTMPose",
}
# A folder's name may hold spaces, so a path runs from the first word with a slash to the last.
# A unit such as m/s is none.
_PATH = re.compile(r"(?<!\S)(?![a-z]{1,3}/s\b)\S*[/\\](?:.*[/\\])?(?:.*?\.\w{2,9}\b|\S*[^\s.,:;])?")
_HIDDEN = "[a file]"


def methods(result: Result) -> str:
    """One paragraph, from the result's own metadata."""
    about, cameras = result.metadata, len(result.metadata.rig)
    rate = "an unknown rate" if about.fps_assumed else f"{about.fps:.4g} frames a second"
    sentences = [
        f"Movement was captured without markers by {cameras} camera{'s' * (cameras > 1)}, and is "
        f"given at {rate}.",
        f"2D keypoints were {_DETECTORS.get(about.detector, 'detected by a neural network')}, and "
        "people were localised in 3D by a voxel network with depth-wise projection decay.",
    ]
    if np.isfinite(result.rotations[:, 0, 0]).any():
        sentences.append(
            f"A kinematic model of {SEGMENTS} segments, scaled to each person, was fitted to the "
            "keypoints by robust least squares, under joint limits, foot contacts and a motion "
            "prior."
        )
    if (cutoff := about.settings.get("smooth")) and not about.settings.get("raw"):
        sentences.append(f"Smoothing has its cutoff at {cutoff:g} Hz.")
    if cameras == 1:
        sentences.append("One camera cannot measure depth or scale, so both are estimates.")
    if errors := [error for error in about.camera_error_px.values() if error is not None]:
        span = " to ".join(dict.fromkeys(f"{error:.1f}" for error in (min(errors), max(errors))))
        sentences.append(f"The median reprojection error is {span} pixels.")
    sentences.append(
        "Angles over time are between the lines that join the keypoints, and those over the gait "
        "cycle are between the body's segments, in the ISB's sequences. All are zero in upright "
        "standing, and are left out where no camera saw a joint. Gait events come from the feet's "
        "velocity. "
        f"This report is by kinevox {version('kinevox')}."
    )
    return " ".join(sentences)


def notes(about: Metadata) -> list[str]:
    """Without paths, and without the run's doubtful stretches, which an edit may have outdated."""
    return [_PATH.sub(_HIDDEN, note) for note in about.notes if not note.startswith(DOUBTS_PREFIX)]
