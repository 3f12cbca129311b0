"""The voxel stage: one frame's sightings in, people out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS, body_size, root
from kinevox.voxel.claims import Claims
from kinevox.voxel.depth import estimate_rays, usable
from kinevox.voxel.detection import search
from kinevox.voxel.features import box_around, cube_at, cube_planes
from kinevox.voxel.networks import Networks
from kinevox.voxel.placement import Placement, place, size_on_floor
from kinevox.voxel.rays import Rays
from kinevox.voxel.refinement import refine, uncross
from kinevox.voxel.veto import is_double, vetoed

# A ray supports its joint if it passes this near, for an average adult.
_SUPPORT_M = 0.08
# One sure ray gives a joint this confidence, as it leaves the depth open. None gives the least.
_ONE_RAY_CONFIDENCE = 0.65
_GUESS_CONFIDENCE = 0.1
_TRIANGULATED_SIZE_SIGMA = 0.03


@dataclass(frozen=True, eq=False)
class _Candidate:
    rows: Ints  # of the frame's rays
    own: Rays
    placement: Placement
    box: Floats
    known: Prediction | None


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
        if not kept.size:
            return []
        both_ways = sightings[kept].with_mirrors()
        rays = estimate_rays(both_ways, self._rig, self._networks.depth)
        views = np.array([view for view in range(len(self._rig)) if view not in absent])
        candidates = self._candidates(rays, views, predictions, floor)
        if not candidates:
            return []
        poses = self._localise(candidates, rays, views)
        people: list[Person] = []
        for candidate, pose in zip(candidates, poses, strict=True):
            if not is_double(candidate.own, pose, candidate.placement.size, people):
                rows = np.full(len(self._rig), -1)
                rows[candidate.own.view] = kept[candidate.rows // 2]
                people.append(self._person(candidate, pose, both_ways[candidate.rows], rows, floor))
        joints, rows = np.array([p.joints for p in people]), np.array([p.rows for p in people])
        vetoes = vetoed(joints, rows >= 0, self._rig, views)
        return [
            replace(p, vetoed=True) if veto else p for p, veto in zip(people, vetoes, strict=True)
        ]

    def _candidates(
        self, rays: Rays, views: Ints, predictions: Sequence[Prediction], floor: float | None
    ) -> list[_Candidate]:
        """Known people, then newcomers, and among both the best seen first."""
        claims, candidates = Claims(rays), []
        for known, rows in zip(predictions, claims.follow(predictions), strict=True):
            if len(rows):
                own, box = rays[rows], box_around(known.joints, root(known.joints))
                candidates.append(_Candidate(rows, own, place(own, known, floor), box, known))
        for proposal, rows in search(claims, self._rig, views, self._networks):
            own = rays[rows]
            placement = place(own, floor=floor)
            if not self._networks.preset.settle:
                placement = replace(
                    placement, root=np.append(proposal.centre[:2], placement.root[2])
                )
            candidates.append(_Candidate(rows, own, placement, proposal.box, None))
        return sorted(candidates, key=lambda candidate: -len(candidate.rows))

    def _localise(self, candidates: list[_Candidate], rays: Rays, views: Ints) -> list[Floats]:
        """Run the Joint Localization Network on each person's cube."""
        preset, as_they_came = self._networks.preset, rays[np.arange(0, len(rays), 2)]
        cubes = [cube_at(c.placement, c.box, preset) for c in candidates]
        planes = [
            cube_planes(as_they_came, c.own, c.placement.size, cube, self._rig, views, preset)
            for c, cube in zip(candidates, cubes, strict=True)
        ]
        poses = self._networks.localisation(np.stack(planes))[0].astype(float)
        return [
            cube.centre + pose * cube.voxel_m * cube.shape[0]
            for cube, pose in zip(cubes, poses, strict=True)
        ]

    def _person(
        self,
        candidate: _Candidate,
        joints: Floats,
        sightings: Sightings,
        rows: Ints,
        floor: float | None,
    ) -> Person:
        own, size, known = candidate.own, candidate.placement.size, candidate.known
        information: Floats = np.zeros((JOINTS, 3, 3))
        if self._refined:
            own = uncross(own, joints)
            joints, information = refine(joints, own, size, known.bones if known else None)
        support = own.confidence * (own.misses(joints) < _SUPPORT_M * size)
        ranges = np.linalg.norm(root(joints) - own.origin, axis=1)
        measured = (
            (float(body_size(joints)), _TRIANGULATED_SIZE_SIGMA)
            if len(own) > 1
            else size_on_floor(own, floor)
        )
        return Person(
            joints=joints,
            information=information,
            root_covariance=candidate.placement.covariance,
            confidence=np.maximum(
                1 - (1 - _ONE_RAY_CONFIDENCE * support).prod(0), _GUESS_CONFIDENCE
            ),
            views=(support > 0).sum(0),
            sightings=sightings,
            rows=rows,
            track=known.track if known else None,
            size=measured[0],
            size_sigma=measured[1],
            ground=float(
                root(joints)[2]
                - np.average(own.drop * ranges, weights=(own.drop_sigma * ranges) ** -2)
            ),
            vetoed=False,
            mirrored=bool((candidate.rows % 2).all()),
        )
