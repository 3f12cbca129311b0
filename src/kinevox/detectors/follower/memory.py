"""What a follower keeps from frame to frame. It is replaced, and never changed."""

from dataclasses import dataclass, field

from kinevox.core.arrays import Ints
from kinevox.detectors.follower.optical_flow import FlowTemplate
from kinevox.detectors.follower.search import Glances


@dataclass(frozen=True, eq=False)
class Row:
    """One sighting."""

    look: FlowTemplate
    unclaimed_frames: int = 0


@dataclass(frozen=True, eq=False)
class Missed:
    """How long each view has been without one person."""

    track: int
    frames: Ints  # (V,)


@dataclass(frozen=True, eq=False)
class FollowerMemory:
    glances: Glances
    frames: int = 0  # since a cut
    rows: list[Row] = field(default_factory=list)  # the sightings last returned
    missed: list[Missed] = field(default_factory=list)
