"""Loads or compiles the kernels before the clock starts, which an empty room would not."""

import numpy as np

from kinevox.calibration.rig_check import RigCheck
from kinevox.core.camera import aimed_camera
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.runner.context import RunContext

# Someone who stands at the origin, in metres: the nose, then COCO's joints on the left side.
_NOSE = (0, 0.12, 1.6)
_LEFT = [
    *[(-0.03, 0.1, 1.63), (-0.07, 0.02, 1.62)],
    *[(-0.18, 0, 1.42), (-0.21, 0, 1.13), (-0.22, 0.08, 0.89)],
    *[(-0.1, 0, 0.91), (-0.1, 0.02, 0.49), (-0.1, 0, 0.08)],
]
# The views that see them in each frame: they are found, followed, and then placed by one camera.
_VIEWS = [(0, 1)] * 4 + [(0,)]


def warm_up(run: RunContext) -> None:
    """Follows a synthetic person through a synthetic rig."""
    pairs = np.array(_LEFT)[:, None] * [[1, 1, 1], [-1, 1, 1]]
    person, hips = np.vstack([_NOSE, *pairs])[None], np.array([0, 0, 1.0])
    cameras = [aimed_camera(str(x), np.array([x, 4, 2.0]), hips, 1, (640, 480)) for x in (-3, 3)]
    pipeline = run.pipeline(RigCheck(Rig(tuple(cameras))))
    confidence = np.ones(person.shape[:2])
    for number, views in enumerate(_VIEWS):
        seen = [Sightings.in_view(v, cameras[v].project(person), confidence) for v in views]
        pipeline.step(Frame(number, number / 30, sightings=Sightings.join(seen)))
