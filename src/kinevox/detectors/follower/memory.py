"""A follower's state between frames. It is immutable."""

from dataclasses import dataclass, field

from kinevox.core.arrays import Ints
from kinevox.detectors.follower.optical_flow import FlowTemplate
from kinevox.detectors.follower.search import Backgrounds


@dataclass(frozen=True, eq=False)
class Detection:
    """One sighting, and how long it has been without a track."""

    template: FlowTemplate
    unmatched_frames: int = 0


@dataclass(frozen=True, eq=False)
class Missed:
    """For how many frames each view has missed one person."""

    track: int
    frames: Ints  # (V,)


@dataclass(frozen=True, eq=False)
class FollowerMemory:
    backgrounds: Backgrounds
    steps: float = 0  # of the search, since a cut
    detections: list[Detection] = field(default_factory=list)  # the sightings last returned
    missed: list[Missed] = field(default_factory=list)
