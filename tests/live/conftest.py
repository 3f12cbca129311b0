from types import SimpleNamespace

import numpy as np
import pytest
from studio import walk, write_recording

from kinevox import Rig
from kinevox.core.camera import aimed_camera
from kinevox.training.rendering.filming import Studio


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """Two small cameras, their calibration, and their pictures with and without someone."""
    # Unlike each other, or their pictures would fit just as well if they were swapped.
    places = {"cam0": [(2.8, 1.2, 2.4), (0, -0.4, 1)], "cam1": [(-2, 1.6, 1.1), (0.5, 0.3, 0.9)]}
    rig = Rig(tuple(aimed_camera(n, *np.array(p), 1.0, (480, 360)) for n, p in places.items()))
    folder = write_recording(tmp_path_factory.mktemp("room"), rig, [])
    studio, pose = Studio.random(np.random.default_rng(0), rig, 1, texture_seed=3), walk(3)[2:]
    return SimpleNamespace(
        rig=rig,
        studio=studio,
        calibration=folder / "calibration.json",
        pictures=studio.film(pose),
        empty=[np.full((360, 480, 3), level, np.uint8) for level in (60, 160)],
        truth=studio.joints(pose)[0],
    )
