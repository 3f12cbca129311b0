"""Settles left and right over a person's whole stretch of frames.

Detectors exchange a person's sides for many frames at a time: the legs, the arms, or all of the
body, which also turns it to face the other way. The Viterbi algorithm finds the labelling that is
smoothest while it overrules the detector least. Legs that cross in the image show which is which
only by their velocities, so each survivor path has an alpha-beta filter of its keypoints
(per-survivor processing).
"""

import math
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
_PART_OF = _PARTS.argmax(0)
_STATES = np.array(list(product([0, 1], repeat=len(_PARTS))))
_ORDERS = np.where(_STATES @ _PARTS, MIRROR, np.arange(JOINTS))
# The metres of needless movement that it is worth to overrule the detector for a second: on the
# whole body, or on one pair of limbs that it is sure of.
_WHOLE_M_S, _LIMBS_M_S = 1.5, 3.0
_LEAST_SURENESS = 0.05  # added to their confidence, so that unseen limbs are left alone
# The metres that it costs to change the state, and beyond which a keypoint's jump says no more.
_CHANGE_M, _FAR_M = 0.12, 0.4
# The filter's time constant, and that with which a velocity is forgotten in a gap.
_FILTER_S, _COASTING_S = 0.045, 0.3


def with_settled_sides(evidence: Evidence, mirrored: Mask, size: float) -> tuple[Evidence, Ints]:
    """Each view's keypoints are relabelled by their own continuity, and by the other views.

    `mirrored` (T,) marks the frames whose sides the tracker has already exchanged. Also returns
    the detector's label (T, 23) of each joint, in the frames that have one view.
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
    settled = replace(
        evidence, joints=joints, direction=direction, confidence=confidence, depth=depth
    )
    return settled, labels


def _likeliest_states(
    evidence: Evidence, own: Ints, ranges: Floats, lone: Mask, mirrored: Mask
) -> Ints:
    """Of the sightings, which are ordered by view. Lengths are for an average adult."""
    frames, confidence = evidence.frame[own], evidence.confidence[own]
    direction, time = evidence.direction[own], evidence.time[frames]
    places = (direction - root(direction)[:, None]) * ranges[:, None, None]
    # Each view starts afresh.
    steps = np.where(np.diff(evidence.view[own], prepend=-1) == 0, np.diff(time, prepend=0), np.inf)
    weights = np.minimum(confidence, confidence[:, MIRROR])
    sureness = weights @ (_PARTS[1:].T / _PARTS[1:].sum(1))
    limbs = (_LEAST_SURENESS + sureness) @ (_STATES[:, 1:] != _STATES[:, :1]).T
    overruling = _WHOLE_M_S * (_STATES[:, 0] != mirrored[frames, None]) + _LIMBS_M_S * limbs
    costs = overruling * (np.median(within) if len(within := steps[steps < np.inf]) else 1)
    # Where there are several views, the voxel stage's pose has settled it.
    voxel = unit(evidence.joints[frames] - evidence.origin[own, None]) * ranges[:, None, None]
    gaps = _distances(
        direction * ranges[:, None, None], confidence, voxel, np.ones(confidence.shape)
    )
    costs += ~lone[:, None] * gaps[:, np.arange(len(_PARTS)), _STATES].sum(-1)
    return _viterbi(costs, places, np.sqrt(weights), steps)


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
def _viterbi(costs: Floats, places: Floats, weights: Floats, steps: Floats) -> Ints:
    """The cheapest states (S,), by their own costs (S, K) and by how far their filters must be
    corrected to follow the keypoints (S, 23, 3), which come `steps` (S,) seconds apart.
    """
    count, states = costs.shape
    totals, before = costs.copy(), np.zeros((count, states), np.int64)
    # Each survivor's places and velocities, now and a step earlier.
    filters, previous = np.zeros((2, states, 2, JOINTS, 3))
    corrections = np.empty((states, len(_PARTS), 2))
    for t in range(count):
        filters, previous = previous, filters
        is_first, memory = steps[t] == np.inf, math.exp(-steps[t] / _FILTER_S)
        alpha, beta = 1 - memory**2, 0 if is_first else (1 - memory) ** 2 / steps[t]
        lead = 0 if is_first else steps[t] * math.exp(-steps[t] / _COASTING_S)
        corrections[:] = 0
        for earlier in range(0 if is_first else states):
            own = previous[earlier]
            for k in range(JOINTS):
                for i in range(3):
                    own[0, k, i] += lead * own[1, k, i]
                for exchanged in range(2):
                    seen, squared = places[t, MIRROR[k] if exchanged else k], 0.0
                    for i in range(3):
                        squared += (seen[i] - own[0, k, i]) ** 2
                    weight = alpha * min(weights[t, k], weights[t - 1, k])
                    corrections[earlier, _PART_OF[k], exchanged] += weight * min(
                        math.sqrt(squared), _FAR_M
                    )
        for state in range(states):
            best = np.inf if t else 0.0
            for earlier in range(states if t else 0):
                total = totals[t - 1, earlier] + _CHANGE_M * (state != earlier and not is_first)
                for part in range(len(_PARTS)):
                    total += corrections[earlier, part, _STATES[state, part]]
                if total < best:
                    best, before[t, state] = total, earlier
            totals[t, state] += best
            own = previous[before[t, state]]
            for k in range(JOINTS):
                is_followed = not is_first and min(weights[t, k], weights[t - 1, k]) > 0
                for i in range(3):
                    seen_at = places[t, _ORDERS[state, k], i]
                    residual = seen_at - own[0, k, i]
                    filters[state, 0, k, i] = seen_at - is_followed * (1 - alpha) * residual
                    filters[state, 1, k, i] = is_followed * (own[1, k, i] + beta * residual)
    path = np.empty(count, np.int64)
    path[-1] = totals[-1].argmin()
    for t in range(count - 1, 0, -1):
        path[t - 1] = before[t, path[t]]
    return path
