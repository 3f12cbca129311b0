import numpy as np
import pytest

from kinevox import KinevoxError, Sightings


def test_coco_17_with_gaps_and_odd_confidences_is_taken_as_it_is():
    keypoints, confidence = np.full((1, 17, 2), 5.0), np.full((1, 17), 1.3)
    keypoints[0, 3], confidence[0, 4] = np.nan, np.nan
    sightings = Sightings.in_view(2, keypoints, confidence)
    assert sightings.confidence.tolist() == [[1, 1, 1, 0, 0] + [1] * 12 + [0] * 6]
    assert np.isfinite(sightings.keypoints).all()


def test_another_skeleton_is_refused():
    with pytest.raises(KinevoxError, match="17 or 23 joints"):
        Sightings.in_view(0, np.ones((1, 25, 2)), np.ones((1, 25)))
