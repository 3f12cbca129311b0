"""The voxel stage: one frame's sightings in, people out."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import root
from kinevox.core.threads import Prefetcher
from kinevox.geometry.assignment import Assignment
from kinevox.geometry.lifting import estimate_rays, usable
from kinevox.geometry.placement import Placement, place
from kinevox.geometry.rays import Rays
from kinevox.voxel.candidate import Candidate
from kinevox.voxel.detection import search
from kinevox.voxel.features import box_around, cube_at, cube_features, cube_rays
from kinevox.voxel.networks import Networks
from kinevox.voxel.veto import is_double, with_vetoes

# A search compares every sighting with every other. Thirty people in sixteen views make 480.
_MOST_SIGHTINGS = 2000


@dataclass(frozen=True, eq=False)
class _Evidence:
    """A frame's usable sightings, each as it came and then mirrored."""

    rows: Ints  # of the frame's sightings
    both_ways: Sightings
    rays: Rays
    assignment: Assignment


class VoxelStage:
    """What it finds in a frame depends on no other frame."""

    def __init__(self, rig: Rig, networks: Networks, *, refined: bool = True) -> None:
        """`rig` is upright. Without `refined`, the joints are the network's own."""
        self._rig, self._networks, self._refined = rig, networks, refined
        self._prepared: WeakKeyDictionary[Sightings, _Evidence | None] = WeakKeyDictionary()
        self._coming: Prefetcher[Frame] | None = None

    def seen_by(self, rig: Rig) -> "VoxelStage":
        """For a frame whose camera has moved."""
        return VoxelStage(rig, self._networks, refined=self._refined)

    def ahead(self, frames: Iterator[Frame]) -> Generator[Frame, None, None]:
        """The same frames. The next one's keypoints are read and compared during `find`."""

        def prepared(frame: Frame) -> Frame:
            if frame.sightings is not None:
                self._prepared[frame.sightings] = self._evidence(frame.sightings)
            return frame

        self._coming = Prefetcher(map(prepared, frames))
        try:
            yield from self._coming
        finally:
            self._coming = None

    def find(
        self,
        sightings: Sightings,
        predictions: Sequence[Prediction] = (),
        *,
        floor: float | None = None,
        absent: frozenset[int] = frozenset(),
    ) -> list[Person]:
        """Everyone in a frame, vetoed people included. `absent` are the views with no data."""
        prepared = self._prepared.pop(sightings, None)
        evidence = prepared or self._evidence(sightings)
        if evidence is None:
            return []
        rays, views = evidence.rays, np.array(sorted(set(range(len(self._rig))) - absent))
        # Of two who turn out to be one, the first stays: the better seen, or the better known.
        assigned = sorted(
            self._assign(evidence, views, predictions, floor), key=lambda person: -len(person[0])
        )
        if not assigned:
            return []
        candidates = []
        for taken, own, placement, box, known in assigned:
            rows = np.full(len(self._rig), -1)
            rows[own.view] = evidence.rows[taken]
            seen, mirrored = evidence.both_ways[taken], all(row % 2 for row in taken.tolist())
            candidates.append(Candidate(own, seen, rows, mirrored, placement, box, known))
        inside = self._cube_rays(rays, [(taken, placement) for taken, _, placement, *_ in assigned])
        if self._coming and prepared:
            self._coming.before_spreading(len(candidates))
        people: list[Person] = []
        for candidate, pose in zip(
            candidates, self._localise(candidates, inside, views), strict=True
        ):
            if not is_double(candidate.rays, pose, candidate.placement.size, people):
                people.append(candidate.person(pose, floor, refined=self._refined))
        return with_vetoes(people, self._rig, views) if people else []

    def _evidence(self, sightings: Sightings) -> _Evidence | None:
        kept = usable(sightings)
        if len(kept) > _MOST_SIGHTINGS:
            raise KinevoxError(
                f"A frame has {len(kept)} sightings of people, and the limit is {_MOST_SIGHTINGS}. "
                "Use fewer cameras, or drop the detector's least confident people."
            )
        if not kept.size:
            return None
        both_ways = sightings[kept].with_mirrors()
        rays = estimate_rays(both_ways, self._rig, self._networks.depth)
        # Heatmaps are too large for a `Person` to keep.
        return _Evidence(kept.repeat(2), replace(both_ways, heatmaps=None), rays, Assignment(rays))

    def _assign(
        self,
        evidence: _Evidence,
        views: Ints,
        predictions: Sequence[Prediction],
        floor: float | None,
    ) -> Iterator[tuple[Ints, Rays, Placement, Floats, Prediction | None]]:
        """Each known person's rows, rays, place, box and prediction, and then each newcomer's."""
        for known, rows in zip(predictions, evidence.assignment.follow(predictions), strict=True):
            if len(rows):
                own, box = evidence.rays[rows], box_around(known.joints, root(known.joints))
                yield rows, own, place(own, known, floor), box, known
        for proposal, rows in search(evidence.assignment, self._rig, views, self._networks):
            own = evidence.rays[rows]
            placement = place(own, floor=floor)
            if not self._networks.preset.settle:
                centre = np.append(proposal.centre[:2], placement.root[2])
                placement = replace(placement, root=centre)
            yield rows, own, placement, proposal.box, None

    def _cube_rays(self, rays: Rays, people: list[tuple[Ints, Placement]]) -> list[Rays]:
        everyone, preset = np.arange(0, len(rays), 2), self._networks.preset
        if preset.settle:  # which also settles each sighting's left and right
            for rows, _ in people:
                everyone[rows // 2] = rows
        return cube_rays(rays, people, everyone, preset)

    def _localise(
        self, candidates: list[Candidate], inside: list[Rays], views: Ints
    ) -> Iterator[Floats]:
        """Run the Joint Localization Network on each person's cube."""
        preset = self._networks.preset
        cubes = [cube_at(c.placement, c.box, preset) for c in candidates]
        features = (
            cube_features(rays, cube, self._rig, views, preset)
            for rays, cube in zip(inside, cubes, strict=True)
        )
        for cube, pose in zip(cubes, self._networks.localise(features), strict=True):
            yield cube.centre + pose * cube.voxel_m * cube.shape[0]
