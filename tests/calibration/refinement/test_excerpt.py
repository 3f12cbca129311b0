from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from mishaps import by_number, strollers, uneven_ring
from studio import FPS, film

from kinevox.calibration.diagnostics.faults import ALWAYS
from kinevox.calibration.refinement.excerpt import Excerpt, SightedTake
from kinevox.calibration.solving.rig_state import RigState
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.storage.checkpoint import Work

RIG = uneven_ring(3)
FRAMES = list(film(RIG, strollers(50), STANDARD_FAULTS))
STATED = RigState.of(RIG.cameras, np.zeros(3))
TICKS = (-10, 0, 2)


def excerpt_of(sample, model):
    return Excerpt(SightedTake(sample, range(3), RIG.cameras, model, FPS), ALWAYS, STATED.lag)


def test_lags_that_are_tried_together_match_as_each_does_alone(networks):
    together = excerpt_of(by_number(FRAMES), networks.depth).matches_at_lags(STATED, TICKS)
    for view, index in np.ndindex(together.shape[:2]):
        alone = excerpt_of(by_number(FRAMES), networks.depth)
        layout = replace(STATED, lag=TICKS[index] * alone.step * np.eye(3)[view])
        expected = alone.agreement(layout)[0][:, view].sum(1)
        assert together[view, index] == pytest.approx(expected, abs=1e-5)
    assert (together.sum(2).argmax(1) == TICKS.index(0)).all()


def test_a_logged_take_matches_the_same_and_no_sighting_is_lifted_twice(networks):
    lifted = []

    def counting(features):
        lifted.extend(features)
        return networks.depth(features)

    with closing(Work()) as work:
        log = SightingLog(work, "pass", len(RIG))
        for frame in FRAMES:
            log.add(frame, frame.sightings)
        log.flush()
        found = excerpt_of(log, counting).matches_at_lags(STATED, TICKS)
    expected = excerpt_of(by_number(FRAMES), networks.depth).matches_at_lags(STATED, TICKS)
    assert found == pytest.approx(expected, abs=1e-3)
    assert 0 < len(lifted) == len(np.unique(lifted, axis=0))
