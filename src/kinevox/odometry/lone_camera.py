"""A lone camera through a take: its flow, its shots, and where it is in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kinevox.core.camera import Camera
from kinevox.core.flow import Flow, FlowState
from kinevox.core.frame import Frame
from kinevox.core.sighting import Sightings
from kinevox.odometry.background import BackgroundTracker
from kinevox.odometry.odometer import Odometer, Shot


@dataclass(eq=False)
class LoneCamera:
    """Call `follow` before a frame's people are sought, and `exclude` after."""

    shot: int = 0
    _has_begun: bool = False
    _odometer: Odometer | None = None
    _background: BackgroundTracker = field(default_factory=BackgroundTracker)

    def follow(
        self, frame: Frame, shots: Sequence[Shot] | None, assumed: Shot
    ) -> tuple[Flow, Camera | None]:
        """The frame's flow, and its camera unless that is the `assumed` shot's.

        Without `shots`, each starts as assumed. With them, any further ones are taken to be still.
        """
        flow = frame.flow or Flow()
        if frame.flow is None and frame.sightings is None and frame.images[0] is not None:
            flow = self._background.track(frame.images[0])
        if flow.state == FlowState.CUT and not self._has_begun:  # a range that starts there
            flow = Flow(FlowState.STILL)
        self._has_begun = True
        if flow.state == FlowState.CUT:
            self.shot, self._odometer = self.shot + 1, None
        if shots is not None and self.shot >= len(shots):
            return flow, None
        if flow.state == FlowState.MOVED and not self._odometer:
            self._odometer = Odometer.of(shots[self.shot] if shots else assumed)
        if self._odometer:
            return flow, self._odometer.follow(flow)
        return flow, shots[self.shot].camera if shots else None

    def exclude(self, frame: Frame, people: Sightings) -> None:
        if frame.sightings is None and frame.images[0] is not None:
            self._background.exclude(people, frame.images[0])
