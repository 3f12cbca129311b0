"""Which way is up for one camera, and how high it stands, from the people that it sees.

There are four cues. Bodies stand upright, which gives the roll. The depth network is surest of a
pose when it is told the true pitch. People near and far stand on one floor. And most cameras are
held nearly level, at about a person's height. One that pans stays level all the way round.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from kinevox.calibration.world import degrees_between
from kinevox.core.arrays import Floats, unit
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import ANKLES, FACE, HIPS, SHOULDERS
from kinevox.geometry.lifting import DepthModel, VirtualViews, estimate_rays, lift_view
from kinevox.geometry.placement import ADULT_SIZE_SIGMA
from kinevox.geometry.rays import Rays
from kinevox.geometry.robust import cauchy_loss

# Lines up a body, the best first, with how many degrees each strays from the vertical.
_AXES = ((ANKLES, SHOULDERS, 4.0), (HIPS, SHOULDERS, 10.0), (SHOULDERS, FACE, 20.0))
# Someone who is bent, or whose feet are apart, may lean by this share of those angles too.
_POSTURE_SHARE = 0.5
# The network is run at these pitches below the horizon, and its answers are interpolated.
_PITCHES = np.radians(np.arange(-40, 91, 10.0))
_FINE_PITCHES = np.radians(np.arange(-40, 90, 0.5))
_FINELY = CubicSpline(_PITCHES, np.eye(len(_PITCHES)))(_FINE_PITCHES)
_ROLLS = np.radians(np.arange(-180, 180, 0.5))
_USUAL_PITCH, _PITCH_SIGMA = np.radians([12, 25])
# Most images are level to within the first angle, and a few to within the second. Either may be
# on its side.
_ROLL_SIGMAS, _ROLL_SHARES = np.radians([2, 15]), np.array([0.85, 0.15])
_ON_ITS_SIDE_COST = 6.0
# In an image that is known to be upright, more roll than this is the people's own lean.
_MOST_UPRIGHT_ROLL = np.radians(30)
# A camera that has turned by this much has a roll of its own again.
_SAME_HEADING = np.radians(20)
_USUAL_HEIGHT_M, _HEIGHT_SIGMA_M = 1.6, 1.0
# Turns the network's mean log sigmas into a cost, such that one sighting is worth about 7 degrees.
_UNCERTAINTY_COST = 4.0
# Sightings that lie within about this share of their size of each other tell the same.
_SAME_POSITION = 1.0
# The network's errors are a detector's own, and more sightings than this do not average them out.
_INDEPENDENT_POSES = 4
_ROUGH_FLOOR_M = 0.03


@dataclass(frozen=True, eq=False)
class CameraTilt:
    """How a camera stands."""

    up: Floats  # (3,) unit, on the camera's axes
    height: float  # metres above the floor, if the people are average adults
    # Of an `upright` image: the clockwise degrees, in quarter turns, that would stand people up.
    people_turned: int = 0
    spread_m: float = 0.0  # of the people over the floor: the further apart, the surer the tilt


def estimate_tilt(
    camera: Camera,
    sightings: Sightings,
    model: DepthModel,
    *,
    upright: bool = False,
    path: Sequence[Camera] = (),
) -> CameraTilt:
    """From at least one of the camera's sightings, all `usable`, of any moments.

    An `upright` image is not on its side, however its people look. If the camera has moved, the
    sightings' views index its `path`.
    """
    rotations = [own.rotation @ camera.rotation.T for own in path] or [np.eye(3)]
    view, path = sightings.view * bool(path), path or [camera]
    # The intrinsics are undone once, and not again for each pitch that is tried.
    slopes = np.empty(sightings.keypoints.shape)
    for index, own in enumerate(path):
        slopes[view == index] = own.normalised(sightings.keypoints[view == index])
    sightings = replace(sightings, view=view, keypoints=slopes)

    def cameras(up: Floats) -> list[Camera]:
        first = _rotation(up)
        return [Camera("", camera.size, np.eye(3), own @ first, np.zeros(3)) for own in rotations]

    seen = VirtualViews.of(sightings, Rig(tuple(cameras(_up(0, 0)))))
    positions = np.column_stack([seen.axes[:, 2] / np.median(seen.zoom), 6 * np.log(seen.zoom)])
    weight = _shares(positions / _SAME_POSITION)
    directions, rolling = seen.direction @ _rotation(_up(0, 0)).T, _rolling(np.array(rotations))
    leans, sigma = _leans(directions, seen.confidence)
    rolls, leaning = _rolls(leans / sigma, weight, rolling)
    usual, turned = np.abs(_PITCHES - _USUAL_PITCH).argmin(), 0
    if upright and abs(rolls[usual]) > _MOST_UPRIGHT_ROLL:
        turned = 90 * round(float(np.degrees(rolls[usual])) / 90) % 360
        standing = np.abs(leans[usual, len(_ROLLS) // 2]) < _MOST_UPRIGHT_ROLL
        rolling += np.where(np.abs(_ROLLS) > _MOST_UPRIGHT_ROLL, np.inf, 0)
        rolls, leaning = _rolls(standing * leans / sigma, weight, rolling)

    copies = sightings[np.tile(np.arange(len(sightings)), len(_PITCHES))]
    copies = replace(copies, view=(len(path) * np.arange(len(_PITCHES))[:, None] + view).ravel())
    guesses = Rig(tuple(own for up in _up(_PITCHES, rolls) for own in cameras(up)))
    rays = estimate_rays(copies, guesses, model)

    def finely(values: Floats) -> Floats:
        return _FINELY @ values.reshape(len(_PITCHES), -1)

    uncertainty = finely(_uncertainty(rays)) @ weight * min(1, _INDEPENDENT_POSES / weight.sum())
    own_heights, log_sigmas = map(finely, _heights(rays))
    heights, uneven = _common_height(own_heights, log_sigmas, weight)
    cost = _UNCERTAINTY_COST * uncertainty + uneven + finely(leaning)[:, 0]
    cost += _student_loss((_FINE_PITCHES - _USUAL_PITCH) / _PITCH_SIGMA)
    cost += _student_loss((heights - _USUAL_HEIGHT_M) / _HEIGHT_SIGMA_M)
    pitch = _FINE_PITCHES[cost.argmin()]
    roll = np.interp(pitch, _PITCHES, np.unwrap(rolls))
    places = (rays.root_range[:, None] * rays.root_direction).reshape(len(_PITCHES), -1, 3)
    spread = np.linalg.norm(places[np.abs(_PITCHES - pitch).argmin(), :, :2].std(0))
    return CameraTilt(_up(pitch, roll), float(heights[cost.argmin()]), turned, float(spread))


def height_above_floor(
    camera: Camera, up: Floats, sightings: Sightings, model: DepthModel
) -> float:
    """As `CameraTilt.height`, for a camera whose `up` is known."""
    heights, sigmas = _heights(lift_view(sightings, levelled(camera, up), model))
    return float(_common_height(heights[None], sigmas[None], np.ones(len(heights)))[0][0])


def levelled(camera: Camera, up: Floats, height: float = 0.0) -> Camera:
    """The camera above the origin of a Z-up world, facing +Y. `up` (3,) is on its own axes."""
    rotation = _rotation(up)
    return replace(camera, rotation=rotation, translation=-height * rotation[:, 2])


def pitch_and_roll(up: Floats) -> tuple[float, float]:
    """Degrees below the horizon, and clockwise as seen from behind, from `CameraTilt.up`."""
    return math.degrees(math.asin(np.clip(-up[2], -1, 1))), math.degrees(_roll(up))


def field_of_view_degrees(camera: Camera) -> float:
    """The angle that the image's longer side spans, through its centre."""
    size = np.array(camera.size)
    half = size / 2 * np.eye(2)[size.argmax()]
    return degrees_between(*camera.directions(size / 2 + [-half, half]))


def _up(pitch: Floats | float, roll: Floats | float) -> Floats:
    parts = -np.cos(pitch) * np.sin(roll), -np.cos(pitch) * np.cos(roll), -np.sin(pitch)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


@cache
def _every_up() -> Floats:
    """(pitches, rolls, 3)."""
    return _up(_PITCHES[:, None], _ROLLS)


def _roll(up: Floats) -> float:
    return math.atan2(-up[0], -up[1])


def _rotation(up: Floats) -> Floats:
    """Its columns are right, forward and up."""
    (x, y, z), cos, sin = up, math.cos(_roll(up)), math.sin(_roll(up))
    return np.array([[cos, z * sin, x], [-sin, z * cos, y], [0, -x * sin - y * cos, z]])


def _student_loss(sigmas: Floats) -> Floats:
    """Minus the log of a density with heavy tails: Student's, with three degrees of freedom."""
    return 2 * cauchy_loss(sigmas**2 / 3)


def _shares(positions: Floats) -> Floats:
    """Weights (N,) such that positions (N, D) within about one of each other count once."""
    return 1 / np.exp(-(np.linalg.norm(positions[:, None] - positions, axis=-1) ** 2) / 2).sum(1)


def _rolling(rotations: Floats) -> Floats:
    """The cost (pitches, rolls) of the rolls that a camera has after those rotations (N, 3, 3)."""
    weight = _shares(rotations[:, 2] / _SAME_HEADING)
    sines = _every_up() @ rotations[:, 0].T
    # The first frame's own roll has a prior already.
    return _student_loss(sines / _ROLL_SIGMAS[0]) @ weight * (1 - 1 / weight.sum())


def _leans(directions: Floats, confidence: Floats) -> tuple[Floats, Floats]:
    """How far bodies with rays (S, 23, 3) lean (pitches, rolls, S), and their sigmas (S,)."""
    rising, sight = np.zeros((len(directions), 3)), unit(directions[:, SHOULDERS].sum(1))
    sigma = np.full(len(directions), np.inf)
    for *ends, degrees in reversed(_AXES):
        counts = [(confidence[:, end] > 0)[..., None] for end in ends]
        known = np.ravel(counts[0].all(1) & counts[1].any(1))
        low, high = (
            unit((directions[:, e] * c).sum(1)[known]) for e, c in zip(ends, counts, strict=True)
        )
        rising[known], sight[known] = high - low, unit(high + low)
        sigma[known] = np.radians(degrees)
    sigma = np.hypot(sigma, _POSTURE_SHARE * _unevenness(directions, confidence))
    ups = _every_up()
    return np.arctan2(ups @ np.cross(sight, rising).T, ups @ rising.T), sigma


def _rolls(leans: Floats, weight: Floats, rolling: Floats) -> tuple[Floats, Floats]:
    """For each pitch, the roll that makes the `leans`, in sigmas, least, and its cost."""
    off_square = (_ROLLS + np.pi / 4) % (np.pi / 2) - np.pi / 4
    cost = _student_loss(leans) @ weight * max(1, np.sqrt(len(weight) / weight.sum()))
    usual = np.exp(-((off_square[:, None] / _ROLL_SIGMAS) ** 2) / 2) @ (_ROLL_SHARES / _ROLL_SIGMAS)
    cost += rolling - np.log(usual)
    cost += _ON_ITS_SIDE_COST * (np.abs(_ROLLS) > np.pi / 4)
    # A level camera and a tilted one can fit equally well, and the best would jump between them.
    aside = (_ROLLS - _ROLLS[cost.argmin(1), None] + np.pi) % (2 * np.pi) - np.pi
    chance = np.exp(cost.min(1, keepdims=True) - cost) * (np.abs(aside) < np.pi / 4)
    mean = np.abs(aside - np.average(aside, 1, chance, keepdims=True)).argmin(1)
    at = np.arange(len(mean)), mean
    return _ROLLS[mean], _student_loss(leans[at]) @ weight + rolling[at]


def _unevenness(directions: Floats, confidence: Floats) -> Floats:
    """(S,): the widest angle in the image between the trunk and a leg. Zero if none is seen."""
    hips = directions[:, HIPS].mean(1, keepdims=True)
    trunk, legs = (
        directions[:, SHOULDERS].mean(1, keepdims=True) - hips,
        hips - directions[:, ANKLES],
    )
    angles = np.arctan2(np.linalg.norm(np.cross(trunk, legs), axis=-1), (trunk * legs).sum(-1))
    return (angles * (confidence[:, ANKLES] > 0)).max(1)


def _uncertainty(rays: Rays) -> Floats:
    root = np.log(rays.range_sigma * rays.drop_sigma * rays.root_range) / 2
    return root + np.log(rays.depth_sigma * rays.lateral_sigma).mean(1)


def _heights(rays: Rays) -> tuple[Floats, Floats]:
    """How far the camera is above each sighting's ground, and the log of that height's sigma."""
    height = rays.root_range * (rays.drop - rays.root_direction[:, 2])
    variance = height**2 * (rays.range_sigma**2 + ADULT_SIZE_SIGMA**2) + _ROUGH_FLOOR_M**2
    return height, np.log(variance + (rays.drop_sigma * rays.root_range) ** 2) / 2


def _common_height(heights: Floats, log_sigmas: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """For each row of (N, S), the height that most sightings agree on, and its cost."""
    sigmas, common = np.exp(log_sigmas), np.median(heights, axis=1, keepdims=True)
    for _ in range(5):
        reweighted = weight / (3 * sigmas**2 + (heights - common) ** 2)
        common = np.average(heights, 1, reweighted, keepdims=True)
    # Without the second term, a pitch that makes every height uncertain would seem to fit best.
    cost = _student_loss((heights - common) / sigmas) + log_sigmas * (1 - 1 / max(weight.sum(), 1))
    return common[:, 0], cost @ weight
