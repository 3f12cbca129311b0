"""One frame, after tracking."""

from dataclasses import dataclass

from kinevox.core.camera import Camera
from kinevox.core.person import Person
from kinevox.tracking.track import Track


@dataclass(frozen=True, eq=False)
class Moment:
    """Everyone found in a frame, believable or not, and whose tracks they are."""

    number: int
    time: float
    since_cut: int  # frames, this one included
    people: dict[Track, Person]
    # Of a lone camera: its shot, and the camera in the upright world unless it is the rig's own.
    shot: int = 0
    camera: Camera | None = None
