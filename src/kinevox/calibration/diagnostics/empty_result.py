"""The reason that a run found nobody."""

import numpy as np

from kinevox.calibration.sampling import Sample, head_counts
from kinevox.core.errors import listed
from kinevox.formats.recording import KEYPOINTS, Recording
from kinevox.geometry.lifting import MIN_BODY_JOINTS, usable


def why_nobody(recording: Recording, seen: Sample) -> str:
    """By how far the sightings got."""
    names = recording.rig.names
    numbers, counts = head_counts(seen)
    tally = np.zeros(len(names), int)
    for number in numbers[counts.any(1)].tolist():
        sightings = seen[number]
        np.add.at(tally, sightings.view[usable(sightings)], 1)
    seeing = [name for name, count in zip(names, tally, strict=True) if count]
    if not counts.any():
        reason = (
            "the keypoint files list nobody in these frames."
            if recording.detector == KEYPOINTS
            else "the detector saw no person in any image. If there are people, they may be too "
            "small in it or seen from above: try --detector rtmpose."
        )
    elif not seeing:
        reason = (
            f"no detection has {MIN_BODY_JOINTS} joints of the body that are confident and apart. "
            "Check that the keypoints are in pixels and their confidences run from 0 to 1."
        )
    elif len(names) == 1:
        reason = f"the {tally[0]} detections were too faint or too brief to be taken for people."
    elif len(seeing) == 1:
        blind = listed([name for name in names if name not in seeing])
        reason = (
            f"only camera {seeing[0]} saw anyone, and {blind} saw nobody there. If the people are "
            f"real, run with --cameras {seeing[0]}."
        )
    else:
        reason = (
            f"cameras {listed(seeing)} saw people, but never the same one in one place for three "
            "frames. Check that the calibration is this recording's, and that each file has its "
            "camera's name."
        )
    return f"Nobody was found: {reason}"
