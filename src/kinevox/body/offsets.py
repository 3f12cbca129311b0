"""Where a detector's keypoints lie, against the model's joint centres and landmarks."""

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import JOINT_NAMES

# Millimetres forward, to the left and up, on the segment that carries each keypoint of the left
# side. `tools/fit_detector_errors.py` measures them on renders, whose faces are too plain to use.
_OFFSETS_MM: dict[str, dict[str, tuple[int, int, int]]] = {
    "blazepose": {
        "shoulder": (-3, -2, 16),
        "elbow": (7, -4, 26),
        "wrist": (9, -7, 1),
        "hip": (1, 9, -16),
        "knee": (-3, -3, 7),
        "ankle": (1, 3, 32),
        "big_toe": (-26, 10, 13),
        "heel": (-1, -3, 5),
    },
}
# One person's keypoints differ from those by their build and their clothes, on both sides alike.
# Each row is one standard deviation.
_PERSONAL_MM = (
    ("shoulder", (0, 12, 0)),
    ("shoulder", (0, 0, 14)),
    ("hip", (10, 0, 0)),
    ("hip", (0, 12, 0)),
    ("hip", (0, 0, 24)),
    ("knee", (8, 0, 0)),
    ("knee", (0, 14, 0)),  # bow legs and knock knees, which a hinge cannot show
    ("knee", (0, 0, 16)),
    ("ankle", (0, 0, 10)),
)
PERSONAL_OFFSETS = len(_PERSONAL_MM)


def is_measured(detector: str) -> bool:
    """Any other detector's keypoints are taken for the joints' centres themselves."""
    return detector in _OFFSETS_MM


def keypoint_offsets(detector: str) -> Floats:
    """(23, 3) metres."""
    return _on_both_sides(_OFFSETS_MM.get(detector, {}))


def personal_offsets(detector: str) -> Floats:
    """(PERSONAL_OFFSETS, 23, 3) metres: the ways in which one person's differ from those."""
    return is_measured(detector) * np.array([_on_both_sides(dict([row])) for row in _PERSONAL_MM])


def _on_both_sides(left_mm: dict[str, tuple[int, int, int]]) -> Floats:
    parts = (name.split("_", 1)[-1] for name in JOINT_NAMES)
    offsets = np.array([left_mm.get(part, (0, 0, 0)) for part in parts]) / 1000
    offsets[[name.startswith("right") for name in JOINT_NAMES], 1] *= -1
    return offsets
