"""The voxel stage: one frame's sightings in, people out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.errors import KinevoxError
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import root
from kinevox.voxel.candidate import Candidate
from kinevox.voxel.claims import Claims
from kinevox.voxel.depth import estimate_rays, usable
from kinevox.voxel.detection import search
from kinevox.voxel.features import box_around, cube_at, cube_planes
from kinevox.voxel.networks import Networks
from kinevox.voxel.placement import Placement, place
from kinevox.voxel.rays import Rays
from kinevox.voxel.veto import is_double, vetoed

# Every sighting is compared with every other. Thirty people in sixteen views make 480.
_MOST_SIGHTINGS = 2000


class VoxelStage:
    """Holds nothing from one frame to the next."""

    def __init__(self, rig: Rig, networks: Networks, *, refined: bool = True) -> None:
        """`rig` is upright. Without `refined`, the joints are the network's own."""
        self._rig, self._networks, self._refined = rig, networks, refined

    def find(
        self,
        sightings: Sightings,
        predictions: Sequence[Prediction] = (),
        *,
        floor: float | None = None,
        absent: frozenset[int] = frozenset(),
    ) -> list[Person]:
        """Everyone in a frame, vetoed people included. `absent` are the views with no data."""
        kept = usable(sightings)
        if len(kept) > _MOST_SIGHTINGS:
            raise KinevoxError(
                f"A frame has {len(kept)} sightings of people, and the limit is {_MOST_SIGHTINGS}. "
                "Use fewer cameras, or drop the detector's least sure people."
            )
        if not kept.size:
            return []
        both_ways = sightings[kept].with_mirrors()
        rays = estimate_rays(both_ways, self._rig, self._networks.depth)
        views = np.array([view for view in range(len(self._rig)) if view not in absent])
        candidates = []
        for claimed, placement, box, known in self._claim(rays, views, predictions, floor):
            rows = np.full(len(self._rig), -1)
            rows[rays.view[claimed]] = kept[claimed // 2]
            own, mirrored = (rays[claimed], both_ways[claimed]), bool((claimed % 2).all())
            candidates.append(Candidate(*own, rows, mirrored, placement, box, known))
        # Of two who turn out to be one, the first stays: the better seen, or the better known.
        candidates.sort(key=lambda candidate: -len(candidate.rays))
        people: list[Person] = []
        for candidate, pose in zip(
            candidates, self._localise(candidates, rays, views), strict=True
        ):
            if not is_double(candidate.rays, pose, candidate.placement.size, people):
                people.append(candidate.person(pose, floor, refined=self._refined))
        vetoes = vetoed(people, self._rig, views) if people else ()
        return [replace(p, vetoed=True) if no else p for p, no in zip(people, vetoes, strict=True)]

    def _claim(
        self, rays: Rays, views: Ints, predictions: Sequence[Prediction], floor: float | None
    ) -> Iterator[tuple[Ints, Placement, Floats, Prediction | None]]:
        """Each known person's rows, place, box and prediction, and then each newcomer's."""
        claims = Claims(rays)
        for known, rows in zip(predictions, claims.follow(predictions), strict=True):
            if len(rows):
                box = box_around(known.joints, root(known.joints))
                yield rows, place(rays[rows], known, floor), box, known
        for proposal, rows in search(claims, self._rig, views, self._networks):
            placement = place(rays[rows], floor=floor)
            if not self._networks.preset.settle:
                centre = np.append(proposal.centre[:2], placement.root[2])
                placement = replace(placement, root=centre)
            yield rows, placement, proposal.box, None

    def _localise(self, candidates: list[Candidate], rays: Rays, views: Ints) -> Iterator[Floats]:
        """Run the Joint Localization Network on each person's cube."""
        preset, as_they_came = self._networks.preset, rays[np.arange(0, len(rays), 2)]
        cubes = [cube_at(c.placement, c.box, preset) for c in candidates]
        planes = (
            cube_planes(as_they_came, c.rays, c.placement.size, cube, self._rig, views, preset)
            for c, cube in zip(candidates, cubes, strict=True)
        )
        for cube, (pose, _) in zip(cubes, self._networks.localisation.each(planes), strict=True):
            yield cube.centre + pose * cube.voxel_m * cube.shape[0]
