"""What a live run gives for each frame."""

from dataclasses import dataclass

from kinevox.core.frame import Frame
from kinevox.core.pose import Pose
from kinevox.core.rig import Rig


@dataclass(frozen=True, eq=False)
class Update:
    """The people of one frame, as soon as they are known."""

    frame: Frame  # with its images. Numbers count from the start, and skip dropped frames
    poses: list[Pose]
    arrived: float  # Unix time at which the first of its images came in
    rig: Rig  # the same throughout, unless it is a lone camera that moves
    fps: float
    has_hands: bool = False  # whether the run looks for them

    @property
    def absent(self) -> list[str]:
        """The cameras that had no image."""
        pairs = zip(self.rig.names, self.frame.images, strict=True)
        return [name for name, image in pairs if image is None]


def has_images(frame: Frame) -> bool:
    """If not, every camera is out, and the frame says only that time has passed."""
    return any(image is not None for image in frame.images)
