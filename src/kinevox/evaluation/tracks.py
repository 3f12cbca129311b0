"""What the papers' metrics miss: false people, doubles and identity switches."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.evaluation.skeletons import Skeletons, errors_by_frame

# Someone this near a true person is that person, however poor the pose.
FOUND_M = 0.5
_WELL_FOUND_M = 0.1  # for recall and precision, as in AP100
_DOUBLE_M = 0.25
# After a longer absence a new identity is no switch.
_UNBROKEN_FRAMES = 10


@dataclass(frozen=True)
class TrackScores:
    """Each true person is paired with at most one found person in each frame."""

    recall: float  # percent of true people found within 100 mm
    precision: float  # percent of found people within 100 mm of a true one
    error_mm: float  # mean joint error of the pairs within 500 mm
    false_people: int  # rows that are within 500 mm of nobody left to pair with
    doubles: int  # those of them within 250 mm of somebody already paired
    identity_switches: int


def score_tracks(truth: Skeletons, found: Skeletons) -> TrackScores:
    errors, doubles, switches = [], 0, 0
    latest: dict[int, tuple[int, int]] = {}
    for true_rows, found_rows, error in errors_by_frame(truth, found):
        spare = np.ones(len(found_rows), bool)
        for i, j in zip(*linear_sum_assignment(np.minimum(error, FOUND_M)), strict=True):
            if error[i, j] < FOUND_M:
                errors.append(error[i, j])
                spare[j] = False
                who, frame = int(truth.identity[true_rows[i]]), int(truth.frame[true_rows[i]])
                track = int(found.identity[found_rows[j]])
                last_frame, last_track = latest.get(who, (frame, track))
                switches += track != last_track and frame - last_frame <= _UNBROKEN_FRAMES
                latest[who] = frame, track
        doubles += int((error[:, spare] < _DOUBLE_M).any(0).sum())
    good = int((np.array(errors) < _WELL_FOUND_M).sum())
    return TrackScores(
        recall=100 * good / max(len(truth), 1),
        precision=100 * good / max(len(found), 1),
        error_mm=1000 * float(np.mean(errors)) if errors else np.nan,
        false_people=len(found) - len(errors),
        doubles=doubles,
        identity_switches=switches,
    )
