"""The terms of a fit's cost. Each is linearised at the present motion, with its robust weights.

`slack` widens every robust loss in the first iterations (graduated non-convexity).
"""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from kinevox.body.evidence import CHI_SQUARED_MEDIAN, Evidence
from kinevox.body.kinematics import Motion, log
from kinevox.body.model import CONTACTS, HIGHEST, LOWEST, POINTS
from kinevox.body.normal_equations import FITTED, ROTATIONS, SHIFT, System
from kinevox.body.prior import Prior
from kinevox.body.subject import Subject
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.jit import long_kernel
from kinevox.core.skeleton import ANKLES, HIPS, JOINTS, root
from kinevox.geometry.robust import cauchy_weight, geman_mcclure_weight

# A sure keypoint's error across its ray, for an average adult. Detectors are vague about hips.
_KEYPOINT_M, _HIP_SHARE = 0.016, 1.5
_CONFIDENCE_POWER = 1.5
# Views that agree better than a usual detector's outweigh the priors, up to this best. Jitter
# counts for only a share of its variance, as smoothing removes it. The gain is this power of the
# ratio of the variances, since the prior has learned to undo biases that a good detector lacks.
_USUAL_RESIDUAL_M, _BEST_KEYPOINT_M, _JITTER_SHARE, _GAIN_POWER = 0.02, 0.004, 0.15, 1.7
# A residual of this many standard deviations counts half.
_OUTLIER = 1.8
# A calibration's error moves all of a view's rays alike, by about this much.
_VIEW_SHIFT_M = 0.006

# A departure from the prior of this many standard deviations counts half.
_PRIOR_OUTLIER = 2.0
# The voxel stage's root only has to hold a frame that no camera saw. This is a share of the range.
_ROOT_SHARE = 0.08
_LIMIT = np.radians(1.5)

# The smoothing's cutoff is exact for a keypoint that is known this well, and for such an angle.
_WELL_SEEN_M, _WELL_SEEN_ANGLE = 0.012, np.radians(6)
# An acceleration this hard costs half (pseudo-Huber), which spares impacts.
_HARD_M_PER_S2 = 25.0
# The same two for the pelvis, as a whole body changes course more slowly than its limbs.
_WELL_SEEN_ROOT_M, _HARD_ROOT_M_PER_S2 = 0.003, 3.0

# How fast a planted sole still moves, and the speed at which it is taken to slide after all.
_PLANTED_M_S, _SLIDING_M_S = 0.02, 0.35
_CONTACT_POWER = 3.0
# The ground moves, as a treadmill's belt does, if over some seconds the planted feet keep up this
# speed, and this share of the pelvis's speed over them or through the world.
_BELT_M_S, _BELT_SHARE, _BELT_S = 0.2, 0.6, 3.0
_TIPTOE_SHARE = 0.1  # of a flat foot's weight in that speed
# A planted sole lies this near the ground, unless it is so far off as to be on something else.
_ON_GROUND_M, _OFF_GROUND_M, _BELOW_GROUND_M = 0.015, 0.028, 0.012
# Nothing goes below the ground, unless it is so deep that the ground is lower there.
_LOWER_GROUND_M = 0.1
# In one view a distant sprinter's brief contacts go unnoticed. No flight lasts as long as a stride,
# so the lower sole of someone this fast is drawn to the ground, unless it is far above (Cauchy).
_RUNNING_M_S, _STRIDE_S, _RUNNING_M, _FLYING_M = 3.0, 0.7, 0.05, 0.3


def keypoint_gains(evidence: Evidence, *, smoothed: bool) -> Floats:
    """(T, 23): how much more than usual a keypoint counts, as its views agree so well."""
    lasting, jitter = evidence.triangulation_variances
    variance = _BEST_KEYPOINT_M**2 + lasting + (_JITTER_SHARE if smoothed else 1) * jitter
    return np.where(
        evidence.keypoint_views > 1, max(_USUAL_RESIDUAL_M**2 / variance, 1) ** _GAIN_POWER, 1
    )


def add_keypoints(
    system: System, points: Floats, evidence: Evidence, gains: Floats, size: float, slack: float
) -> None:
    """Each keypoint's reprojection error, in metres at the person's range (Geman-McClure)."""
    sigma = np.full(JOINTS, size**0.5 * _KEYPOINT_M)
    sigma[HIPS] *= _HIP_SHARE
    information = evidence.confidence**_CONFIDENCE_POWER / sigma**2
    ranges = np.linalg.norm(root(evidence.joints)[evidence.frame] - evidence.origin, axis=-1)
    sight = points[evidence.frame, :JOINTS] - evidence.origin[:, None]
    along = np.maximum(np.vecdot(sight, evidence.direction), 0.1 * ranges[:, None])
    zoom = ranges[:, None] / along
    residual = zoom[..., None] * (sight - along[..., None] * evidence.direction)
    chi_squared = information * np.vecdot(residual, residual)
    # Small figures and poor calibrations are noisier than the standard deviations say.
    noise = max(np.median(chi_squared[information > 0]) / CHI_SQUARED_MEDIAN, 1)
    weight = information / noise * _geman_mcclure(chi_squared / noise / (slack * _OUTLIER) ** 2)
    shift = np.vecmat(weight, residual) / (weight.sum(1, keepdims=True) + _VIEW_SHIFT_M**-2)
    residual -= (evidence.views[evidence.frame, None] > 1)[..., None] * shift[:, None]
    weight *= gains[evidence.frame]
    rays = evidence.frame, evidence.direction, residual, weight * zoom, zoom, along
    _add_rays(*rays, system.points.gradient, system.absolute)


def add_prior(
    system: System, motion: Motion, points: Floats, prior: Prior, growth: float, slack: float
) -> None:
    """The learned prior (Cauchy), for a body that is `growth` times the size that it assumed."""
    keypoints = points[:, :JOINTS] - root(points)[:, None]
    residual = (keypoints - growth * prior.keypoints) @ prior.axes.mT
    weight = _cauchy(residual, prior.keypoint_sigma * prior.widening, slack)
    pull = (weight * residual) @ prior.axes
    pull[:, HIPS] -= pull.sum(1, keepdims=True) / 2
    system.points.gradient[:, :JOINTS] += pull
    outer = (prior.axes[..., None] * prior.axes[..., None, :]).reshape(-1, 3, 9)
    system.relative[:, :JOINTS] += (weight @ outer).reshape(-1, JOINTS, 3, 3)

    turn = log(prior.orientation.mT @ motion.orientation)
    residual = np.hstack([turn, (motion.angles - prior.angles)[:, FITTED]])
    sigma = np.hstack([prior.orientation_sigma, prior.angle_sigma[:, FITTED]])
    _add_to_unknowns(system, ROTATIONS, residual, _cauchy(residual, sigma, slack))


def add_root(system: System, motion: Motion, evidence: Evidence) -> None:
    """The voxel stage's root."""
    roots = root(evidence.joints)
    ranges = np.linalg.norm(roots - evidence.viewpoint, axis=-1)
    _add_to_unknowns(system, SHIFT, motion.position - roots, (_ROOT_SHARE * ranges[:, None]) ** -2)


def add_joint_limits(system: System, motion: Motion) -> None:
    excess = (motion.angles - motion.angles.clip(LOWEST, HIGHEST))[:, FITTED]
    _add_to_unknowns(system, slice(-len(FITTED), None), excess, (excess != 0) / _LIMIT**2)


def add_smoothness(
    system: System, motion: Motion, points: Floats, time: Floats, gains: Floats, cutoff_hz: float
) -> None:
    """A penalty on acceleration. For well-seen keypoints it is a second-order Butterworth filter
    run both ways. Poorly seen directions, such as one camera's depth, are smoothed harder.
    """
    steps = np.diff(time)
    before, after = steps[:-1], steps[1:]
    stencil = 2 / (before + after) * np.array([1 / before, -1 / before - 1 / after, 1 / after])
    # The cutoff as sampled points feel it. Beyond half the frame rate, the smoothing fades out.
    step = float(np.median(steps))
    nyquists = 2 * cutoff_hz * step
    omega = 2 / step * math.sin(math.pi / 2 * min(nyquists, 1)) * max(nyquists, 1)

    def accelerations(changes: Floats) -> Floats:
        return (changes[1:].T * stencil[2] - changes[:-1].T * stencil[0]).T

    acceleration = accelerations(np.diff(points, axis=0))
    hardness = np.vecdot(acceleration, acceleration) / _HARD_M_PER_S2**2
    weight = (_WELL_SEEN_M * omega**2) ** -2 / np.sqrt(1 + 3 * hardness)
    weight[:, :JOINTS] *= gains[1:-1]
    weight[:, CONTACTS] = 0
    system.points.add_difference(stencil, weight, acceleration)
    turns = log(motion.orientation[:-1].mT @ motion.orientation[1:])
    changes = [np.diff(motion.position, axis=0), turns, np.diff(motion.angles[:, FITTED], axis=0)]
    acceleration = accelerations(np.hstack(changes))
    weight = np.full(acceleration.shape, (_WELL_SEEN_ANGLE * omega**2) ** -2)
    hardness = np.vecdot(acceleration[:, SHIFT], acceleration[:, SHIFT]) / _HARD_ROOT_M_PER_S2**2
    weight[:, SHIFT] = (1 / np.sqrt(1 + 3 * hardness))[:, None] * (
        _WELL_SEEN_ROOT_M * omega**2
    ) ** -2
    system.unknowns.add_difference(stencil, weight, acceleration)


def add_planted_feet(
    system: System,
    motion: Motion,
    points: Floats,
    time: Floats,
    contact: Floats,
    gains: Floats,
    slack: float,
) -> None:
    """A sole in contact keeps still on the ground (Geman-McClure), which may itself be moving."""
    steps = np.diff(time)
    held = np.zeros((len(steps), POINTS))
    held[:, CONTACTS] = np.minimum(contact[1:], contact[:-1]) ** _CONTACT_POWER
    # A foot that rests on both ends does not roll about them either.
    held[:, ANKLES] = held[:, CONTACTS].reshape(-1, 2, 2).prod(-1)
    velocity = np.diff(points, axis=0) / steps[:, None, None]
    pelvis = np.diff(motion.position, axis=0) / steps[:, None]
    soles = velocity[:, CONTACTS], held[:, CONTACTS]
    velocity -= _ground_velocity(*soles, pelvis, _BELT_S / steps.mean())[:, None]
    robust = _geman_mcclure(np.vecdot(velocity, velocity) / (slack * _SLIDING_M_S) ** 2)
    weight = (
        held
        * robust
        * np.sqrt(gains[1:, ANKLES].mean(1, keepdims=True))
        / (slack * _PLANTED_M_S) ** 2
    )
    system.points.add_difference(np.array([-1 / steps, 1 / steps]), weight, velocity)


def running_unplanted(evidence: Evidence, contact: Floats) -> Mask:
    """(T,): where one view shows someone running for a whole stride with no foot in contact."""
    time, roots = evidence.time, root(evidence.joints)[:, :2]
    first, last = (time.searchsorted(time + side * _STRIDE_S / 2) for side in (-1, 1))
    last = np.minimum(last, len(time) - 1)
    way = np.linalg.norm(roots[last] - roots[first], axis=1)
    planted = np.append(0, np.cumsum(contact.max(1) > 0.5))
    is_fast = way > _RUNNING_M_S * np.maximum(time[last] - time[first], _STRIDE_S / 2)
    return is_fast & (planted[last + 1] == planted[first]) & (evidence.views <= 1)


def add_ground(
    system: System, points: Floats, subject: Subject, contact: Floats, running: Mask, slack: float
) -> tuple[Floats, Floats]:
    """Planted soles lie on the ground, and nothing below it. Returns the heights and weights."""
    height = subject.heights(points)
    depth = height.min(1, keepdims=True) / _LOWER_GROUND_M
    weight = (height < 0) * _geman_mcclure(depth**2) / _BELOW_GROUND_M**2
    near = _geman_mcclure((height[:, CONTACTS] / (slack * _OFF_GROUND_M)) ** 2)
    weight[:, CONTACTS] += contact**_CONTACT_POWER * near / _ON_GROUND_M**2
    lowest = np.flatnonzero(running), height[running].argmin(1)
    weight[lowest] += cauchy_weight(height[lowest] ** 2, slack * _FLYING_M) / _RUNNING_M**2
    weight /= slack**2
    system.points.gradient[:] += (weight * height)[..., None] * subject.up
    system.absolute[:] += weight[..., None, None] * np.outer(subject.up, subject.up)
    return height, weight


def _ground_velocity(soles: Floats, held: Floats, pelvis: Floats, frames: float) -> Floats:
    """(T - 1, 3): that of a belt or a vehicle that carries the planted soles, or else zero.

    A planted heel rolls forward, so it is measured at the toes, and mostly of flat feet.
    """
    weight = held[:, 1::2] * (held[:, ::2] + _TIPTOE_SHARE)
    sums = np.column_stack(
        [np.vecmat(weight, soles[:, 1::2]), weight.sum(1), pelvis, np.ones(len(held))]
    )
    means = uniform_filter1d(sums, int(frames) // 2 * 2 + 1, 0, mode="constant")
    feet, pelvis = means[:, :3] / np.maximum(means[:, 3:4], 1e-9), means[:, 4:7] / means[:, 7:]
    speeds = np.linalg.norm([feet, pelvis, pelvis - feet], axis=-1)
    return feet * (speeds[0] > _BELT_M_S + _BELT_SHARE * speeds[1:].min(0))[:, None]


def _add_to_unknowns(system: System, which: slice, residual: Floats, weight: Floats) -> None:
    system.unknowns.gradient[:, which] += weight * residual
    system.unknowns.bands[0, :, which] += weight


def _geman_mcclure(squared: Floats) -> Floats:
    """The weight, which is a half at one. Unlike Cauchy's, it lets a far outlier go altogether."""
    return geman_mcclure_weight(squared, (2**0.5 - 1) ** -0.5)


def _cauchy(residual: Floats, sigma: Floats, slack: float) -> Floats:
    return cauchy_weight((residual / sigma) ** 2, slack * _PRIOR_OUTLIER) / sigma**2


@long_kernel
def _add_rays(
    frame: Ints,
    direction: Floats,
    residual: Floats,
    weight: Floats,
    zoom: Floats,
    along: Floats,
    gradient: Floats,
    information: Floats,
) -> None:
    for s in range(len(frame)):
        for k in range(JOINTS):
            ray, gap, own = direction[s, k], residual[s, k], weight[s, k]
            # A point that moves away along its ray lessens the angle by which the ray misses it.
            recession = (gap[0] ** 2 + gap[1] ** 2 + gap[2] ** 2) / (zoom[s, k] * along[s, k])
            for i in range(3):
                gradient[frame[s], k, i] += own * (gap[i] - recession * ray[i])
                for j in range(3):
                    information[frame[s], k, i, j] += (
                        own * zoom[s, k] * ((i == j) - ray[i] * ray[j])
                    )
