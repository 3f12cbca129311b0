"""A scene for Rerun that is made frame by frame."""

from collections.abc import Sequence

import numpy as np
import rerun as rr

from kinevox.core.frame import Frame
from kinevox.core.pose import Pose
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS
from kinevox.display.rerun_scene import People, RerunScene


class StreamedScene:
    """It is sent to the viewer at `url`."""

    def __init__(self, url: str, rig: Rig, fps: float) -> None:
        self._stream = rr.RecordingStream("kinevox")
        self._stream.connect_grpc(url)
        self._scene = RerunScene(self._stream, rig, fps, moving=len(rig) == 1)
        self._scene.lay_out(fps)

    def send(self, frame: Frame, poses: Sequence[Pose], rig: Rig, *, images: bool) -> bool:
        """The people in 3D, and with `images` in the footage too. False if the viewer is gone.

        `rig` is this frame's.
        """
        hands = [pose.hands for pose in poses if pose.hands is not None]
        people = People(
            np.array([frame.number]),
            np.full(len(poses), frame.number),
            np.array([pose.track for pose in poses], int),
            np.array([pose.joints for pose in poses]).reshape(-1, JOINTS, 3),
            np.array([pose.contact for pose in poses]).reshape(-1, 4),
            rig.cameras if len(rig) == 1 else (),
            np.array(hands) if hands else None,
        )
        self._scene.send_people(people)
        if images:
            self._scene.send_overlays(people)
            self._scene.send_images(frame)
        try:
            self._stream.flush()  # so that nothing piles up for a viewer that is slow
        except RuntimeError:
            return False
        return True
