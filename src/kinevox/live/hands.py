"""`live --hands`."""

import numpy as np

from kinevox.core.frame import Frame
from kinevox.core.pose import Pose
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS
from kinevox.hands.causal import CausalHands
from kinevox.hands.sightings import HAND_SIGHTING
from kinevox.runner.context import RunContext
from kinevox.storage.table import Table


class LiveHands:
    """With `record`, it keeps a `log` of what it saw, from which a result's hands are fitted."""

    def __init__(self, run: RunContext, record: bool) -> None:
        self._finder, self._fit = run.hand_finder, CausalHands(run.take.settings.cutoff_hz)
        self._record, self.log = record, Table(HAND_SIGHTING)

    def add(self, frame: Frame, poses: list[Pose], rig: Rig) -> list[Pose]:
        """The frame's people, with their hands."""
        tracks = np.array([pose.track for pose in poses], int)
        joints = np.array([pose.joints for pose in poses]).reshape(-1, JOINTS, 3)
        sightings = self._finder.find(frame, tracks, joints, rig.cameras)
        if self._record:
            self.log.append(sightings)
        return self._fit.add(frame.time, poses, sightings, rig.cameras)
