"""One moment of a recording."""

from dataclasses import dataclass

from kinevox.core.flow import Flow
from kinevox.core.image import AnyImage
from kinevox.core.sighting import Sightings


@dataclass(frozen=True, eq=False)
class Frame:
    """What the cameras hold at one moment: images, or keypoints from another detector."""

    number: int  # the source's own
    time: float  # seconds
    # One per view: RGB, or what `np.asarray` makes RGB. None where a camera has no image.
    images: tuple[AnyImage | None, ...] = ()
    sightings: Sightings | None = None
    # Views that have no data for this moment, which differs from seeing nobody.
    absent: frozenset[int] = frozenset()
    flow: Flow | None = None  # of a lone camera, if its sightings were saved with it
