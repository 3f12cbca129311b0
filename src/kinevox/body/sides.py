"""Settles left and right over a person's whole stretch of frames.

Detectors exchange a person's sides for many frames at a time: the legs, the arms, or all of the
body, which also turns it to face the other way. The Viterbi algorithm finds the labelling that is
most continuous while it overrules the detector least.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from kinevox.body.evidence import Evidence
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.jit import kernel
from kinevox.core.skeleton import ARMS, JOINTS, LEGS, MIRROR, root

_LEGS, _ARMS = (np.isin(np.arange(JOINTS), limb) for limb in (LEGS[2:], ARMS[2:]))
_PARTS = np.array([~_LEGS & ~_ARMS, _LEGS, _ARMS])
# Each state says whether the trunk, the legs and the arms are exchanged.
_STATES = np.array(list(product([0, 1], repeat=len(_PARTS))))
_ORDERS = np.where(_STATES @ _PARTS, MIRROR, np.arange(JOINTS))
# The metres of needless movement that it is worth to overrule the detector for a second: on the
# whole body, or on one pair of limbs.
_WHOLE_M_S, _LIMBS_M_S = 1.5, 3.0
# The metres that it costs to change the state, and beyond which a keypoint's jump says no more.
_CHANGE_M, _FAR_M = 0.12, 0.4


def with_settled_sides(evidence: Evidence, mirrored: Mask, size: float) -> Evidence:
    """Each view's keypoints are relabelled by their own continuity, and by the other views.

    `mirrored` (T,) marks the frames whose sides the tracker has already exchanged.
    """
    lone = evidence.views[evidence.frame] == 1
    ranges = np.linalg.norm(root(evidence.joints)[evidence.frame] - evidence.origin, axis=-1)
    own, states = np.argsort(evidence.view, kind="stable"), np.empty(len(lone), int)
    states[own] = _likeliest_states(evidence, own, ranges[own] / size, lone[own], mirrored)
    order, flipped = _ORDERS[states], _STATES[states, 0] > 0
    rows = np.arange(len(order))[:, None]
    # A detector that mistook the sides mistook front and back too.
    depth = np.where(flipped[:, None], np.nan, evidence.depth[rows, order])
    joints, frames, origin = (
        evidence.joints.copy(),
        evidence.frame[lone],
        evidence.origin[lone, None],
    )
    sight = joints[frames[:, None], order[lone]] - origin
    beyond = np.linalg.norm(sight, axis=-1) - ranges[lone, None]
    joints[frames] = origin + sight - 2 * (flipped[lone, None] * beyond)[..., None] * unit(sight)
    direction, confidence = evidence.direction[rows, order], evidence.confidence[rows, order]
    labels = np.tile(np.arange(JOINTS), (len(evidence), 1))
    labels[frames] = order[lone]
    return replace(
        evidence,
        joints=joints,
        direction=direction,
        confidence=confidence,
        depth=depth,
        labels=labels,
    )


def _likeliest_states(
    evidence: Evidence, own: Ints, ranges: Floats, lone: Mask, mirrored: Mask
) -> Ints:
    """Of the sightings, which are ordered by view. Lengths are for an average adult."""
    frames, confidence = evidence.frame[own], evidence.confidence[own]
    direction, time = evidence.direction[own], evidence.time[frames]
    places = (direction - root(direction)[:, None]) * ranges[:, None, None]
    same_view = np.diff(evidence.view[own]) == 0
    steps = np.diff(time)[same_view]
    # (S - 1, parts, 2): each part's movement, as labelled and if exchanged in one of two frames.
    movement = _distances(places[1:], confidence[1:], places[:-1], confidence[:-1])
    changed = _STATES[:, None] != _STATES
    transitions = movement[:, np.arange(len(_PARTS)), changed.astype(int)].sum(-1)
    transitions = (transitions + _CHANGE_M * changed.any(-1)) * same_view[:, None, None]
    limbs = (_STATES[:, 1:] != _STATES[:, :1]).sum(1)
    overruling = _WHOLE_M_S * (_STATES[:, 0] != mirrored[frames, None]) + _LIMBS_M_S * limbs
    costs = overruling * (np.median(steps) if len(steps) else 1)
    # Where there are several views, the voxel stage's pose has settled it.
    voxel = unit(evidence.joints[frames] - evidence.origin[own, None]) * ranges[:, None, None]
    gaps = _distances(
        direction * ranges[:, None, None], confidence, voxel, np.ones(confidence.shape)
    )
    costs += ~lone[:, None] * gaps[:, np.arange(len(_PARTS)), _STATES].sum(-1)
    return _viterbi(costs, np.ascontiguousarray(transitions))


def _distances(
    first: Floats, first_weight: Floats, second: Floats, second_weight: Floats
) -> Floats:
    """(S, parts, 2): between two sets of keypoints, as they are and with the second's exchanged."""
    orders = np.array([np.arange(JOINTS), MIRROR])
    gaps = np.minimum(np.linalg.norm(first[:, None] - second[:, orders], axis=-1), _FAR_M)
    # Both orders are weighed alike, or the one with less sure pairs would seem nearer.
    weight = np.minimum(first_weight, second_weight)
    weight = np.sqrt(np.minimum(weight, weight[:, MIRROR]))
    return ((weight[:, None] * gaps) @ _PARTS.T).mT


@kernel
def _viterbi(costs: Floats, transitions: Floats) -> Ints:
    """The cheapest states (S,), by their own costs (S, K) and those of each step (S - 1, K, K)."""
    count, states = costs.shape
    totals, before = costs.copy(), np.zeros((count, states), np.int64)
    for t in range(1, count):
        for state in range(states):
            best = np.inf
            for earlier in range(states):
                total = totals[t - 1, earlier] + transitions[t - 1, earlier, state]
                if total < best:
                    best, before[t, state] = total, earlier
            totals[t, state] += best
    path = np.empty(count, np.int64)
    path[-1] = totals[-1].argmin()
    for t in range(count - 1, 0, -1):
        path[t - 1] = before[t, path[t]]
    return path
