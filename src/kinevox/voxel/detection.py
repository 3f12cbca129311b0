"""The search for people with the Human Detection Network (FasterVoxelPose+, section 3.5).

There is no capture volume. Tiles are laid wherever unassigned sightings point, at their height.
The first round may see each ray as its own view gives it, so that the network can tell a person
from a chance crossing. Those whom their views misplace are found by a later, settled round.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import kernel
from kinevox.core.preset import Preset
from kinevox.core.rig import Rig
from kinevox.geometry.assignment import Assignment, Group
from kinevox.voxel.features import TILE_CORE, tile_at, tile_features
from kinevox.voxel.networks import Networks
from kinevox.voxel.volume import Volume

# Low, because one view of a far person gives a weak peak. Association and vetoes reject the rest.
_MIN_SCORE = 0.1
# A proposal may be assigned sightings that triangulate this near it.
_ASSIGNMENT_GATE_M = 0.5
# The views that agree decide who is assigned first. The score and the distance break ties.
_SCORE_MERIT, _MERIT_PER_M = 0.5, 0.3
# People in contact make one peak. The other shows once the first has taken their rays away.
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Proposal:
    """A peak of the centre map."""

    centre: Floats  # (3,) at the tile's height
    score: float
    box: Floats  # (4,) metres to the low x, low y, high x and high y sides


def search(
    assignment: Assignment, rig: Rig, views: Ints, networks: Networks
) -> list[tuple[Proposal, Ints]]:
    """Find people among the unassigned sightings, each with the rows that they are assigned."""
    found: list[tuple[Proposal, Ints]] = []
    groups, preset = assignment.groups(), networks.preset
    for index in range(_ROUNDS):
        if not groups:
            break
        tiles = lay_tiles(np.array([group.root for group in groups]), preset)
        settle = preset.settle and not (preset.unsettled_first and index == 0)
        rays = assignment.evidence(settle=settle)
        features = tile_features(rays, tiles, rig, views, preset)
        proposals = [
            proposal
            for tile, outputs in zip(tiles, networks.detect(features), strict=True)
            for proposal in peaks(tile, *outputs)
        ]
        before = len(found)
        while match := _best_supported(proposals, groups):
            proposal, group = match
            proposals.remove(proposal)
            found.append((proposal, group.rows))
            assignment.take(group.rows)
            groups = assignment.groups()
        if len(found) == before and settle == preset.settle:
            break
    return found


def lay_tiles(points: Floats, preset: Preset) -> list[Volume]:
    """Few tiles, such that each point (N, 3) lies in the core of one."""
    reach = TILE_CORE * np.array(preset.tile_shape) * preset.tile_voxel_m
    tiles = []
    while len(points):
        low = high = points[points[:, 0].argmin()]
        for point in points[np.argsort(np.abs(points - low).sum(1))]:
            wider = np.minimum(low, point), np.maximum(high, point)
            if (wider[1] - wider[0] <= 2 * reach).all():
                low, high = wider
        tiles.append(tile_at((low + high) / 2, preset))
        points = points[((points < low) | (points > high)).any(1)]
    return tiles


def peaks(tile: Volume, centre_map: Floats, size_map: Floats) -> list[Proposal]:
    """Non-maximum suppression on a centre map (X, Y), with boxes from the size map (4, X, Y)."""
    padded = np.pad(centre_map, 1)
    around = sliding_window_view(padded, (3, 3))
    x, y = np.nonzero(centre_map >= _MIN_SCORE)
    top = centre_map[x, y] >= around[x, y].max((1, 2))
    first = tile.first
    return [
        Proposal(
            np.array([first[0] + i * tile.voxel_m, first[1] + j * tile.voxel_m, tile.centre[2]]),
            float(centre_map[i, j]),
            size_map[:, i, j].astype(float),
        )
        for i, j in zip(x[top], y[top], strict=True)
    ]


def _best_supported(
    proposals: list[Proposal], groups: list[Group]
) -> tuple[Proposal, Group] | None:
    if not proposals or not groups:
        return None
    scores, supports = np.array([p.score for p in proposals]), np.array([g.support for g in groups])
    centres, roots = np.array([p.centre for p in proposals]), np.array([g.root for g in groups])
    proposal, group = _best_pair(centres, scores, roots, supports)
    return (proposals[proposal], groups[group]) if proposal >= 0 else None


@kernel
def _best_pair(centres: Floats, scores: Floats, roots: Floats, supports: Floats) -> tuple[int, int]:
    best, most = (-1, -1), -np.inf
    for p in range(len(centres)):
        for g in range(len(roots)):
            apart = np.sqrt((centres[p, 0] - roots[g, 0]) ** 2 + (centres[p, 1] - roots[g, 1]) ** 2)
            merit = _SCORE_MERIT * scores[p] - _MERIT_PER_M * apart + supports[g]
            if apart < _ASSIGNMENT_GATE_M and merit > most:
                best, most = (p, g), merit
    return best
