"""A simulated 2D detector, with the faults that real ones have."""

from dataclasses import dataclass

import numpy as np

from kinevox.core import skeleton
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import FACE, HIPS, JOINTS, MIRROR, SHOULDERS, body_size, root
from kinevox.geometry.lifting import usable

# What occludes a joint: a nearer person's trunk, head and thighs, as joints to average at each
# end of a capsule, and its radius in metres.
_CAPSULE_STARTS = np.array(
    [SHOULDERS, skeleton.EARS, [skeleton.LEFT_HIP] * 2, [skeleton.RIGHT_HIP] * 2]
)
_CAPSULE_ENDS = np.array([HIPS, SHOULDERS, [skeleton.LEFT_KNEE] * 2, [skeleton.RIGHT_KNEE] * 2])
_CAPSULE_RADII_M = np.array([0.15, 0.09, 0.07, 0.07])


@dataclass(frozen=True)
class Faults:
    """How a detector errs. The rates are of joints or of sightings, as each line says."""

    noise_m: float = 0.0  # per axis, at the person's range
    uneven: bool = False  # noise and confidence differ by joint and sighting, and go together
    outliers: float = 0.0  # joints that are off by `outlier_m`
    outlier_m: float = 0.15
    mirrored: float = 0.0  # sightings with left and right exchanged
    crossed: float = 0.0  # sightings with only the arms or legs exchanged, or both on one side
    missed: float = 0.0  # sightings
    dropped: float = 0.0  # joints
    furniture: float = 0.0  # sightings with one side hidden
    people_hide: bool = False  # joints behind nearer people are hidden
    guesses: float = 0.0  # sightings whose hidden joints are hallucinated, not left out
    lacks: tuple[int, ...] = ()  # joints that the detector's skeleton does not have

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Faults":
        """Anything from a near-perfect detector to a poor one."""
        no_feet, no_small_toes = tuple(skeleton.FEET.tolist()), tuple(skeleton.SMALL_TOES.tolist())
        skeletons: list[tuple[int, ...]] = [(), (), no_feet, no_feet, no_small_toes]
        return cls(
            noise_m=rng.uniform(0.004, 0.028),
            uneven=rng.random() < 0.85,
            outliers=rng.uniform(0, 0.05),
            outlier_m=rng.uniform(0.08, 0.25),
            mirrored=rng.uniform(0, 0.02),
            crossed=rng.uniform(0, 0.06),
            missed=rng.uniform(0, 0.15),
            dropped=rng.uniform(0, 0.08),
            furniture=rng.uniform(0, 0.35),
            people_hide=True,
            guesses=rng.choice([0, 0.5, 1]),
            lacks=skeletons[rng.integers(len(skeletons))],
        )


def observe(
    rng: np.random.Generator, rig: Rig, people: Floats, faults: Faults, false: Floats | None = None
) -> tuple[Sightings, Ints]:
    """The sightings of `people` (P, 23, 3), and the person that each is of.

    `false` (V, 23, 3) gives each view something that only it takes for a person, or NaN for
    nothing. Those sightings are of person -1.
    """
    views, count = len(rig), len(people)
    shown = np.broadcast_to(people, (views, count, JOINTS, 3))
    hidden = np.zeros((views, count + 1, JOINTS), bool)
    if faults.people_hide and count > 1:
        hidden[:, :count] = _behind_people(rig.centres, people)
    extra = np.full((views, JOINTS, 3), np.nan) if false is None else false
    shown = np.concatenate([shown, extra[:, None]], axis=1)
    pixels = np.stack([camera.project(s) for camera, s in zip(rig.cameras, shown, strict=True)])
    distance = np.linalg.norm(root(shown) - rig.centres[:, None], axis=-1)
    focal = np.array([camera.matrix[0, 0] for camera in rig.cameras])
    # Someone who stands right at the camera is no longer recognisable as a person.
    found = np.isfinite(pixels).all((2, 3)) & (distance > 1)
    view, person = np.nonzero(found & (rng.random(found.shape) >= faults.missed))
    px_per_m = focal[view] / distance[view, person] * body_size(shown[view, person]) ** 0.5
    points, confidence = _corrupt(rng, pixels[view, person], px_per_m, hidden[view, person], faults)
    limits = np.array([camera.size for camera in rig.cameras])[view, None]
    confidence *= ((points >= 0) & (points <= limits)).all(-1)
    unknown = np.full(confidence.shape, np.nan)
    sightings = Sightings(view, points, confidence, unknown, unknown)
    kept = usable(sightings)
    return sightings[kept], np.where(person == count, -1, person)[kept]


def _corrupt(
    rng: np.random.Generator, points: Floats, px_per_m: Floats, hidden: Mask, faults: Faults
) -> tuple[Floats, Floats]:
    count = len(points)
    shape = (count, JOINTS)

    def some_sightings(rate: float) -> Mask:
        return rng.random((count, 1)) < rate

    hidden = hidden | (some_sightings(faults.furniture) & _one_side(rng, points))
    sigma = np.full(shape, faults.noise_m)
    confidence = np.full(shape, 0.85)
    outlier = rng.random(shape) < faults.outliers
    if faults.uneven:
        log_scale = rng.normal(0, 0.35, shape) + rng.normal(0, 0.25, (count, 1))
        sigma *= np.exp(log_scale)
        sigma[:, HIPS] *= 1.4
        sigma[:, FACE] *= 0.7
        confidence = (
            rng.uniform(0.65, 0.95, (count, 1)) - 0.15 * log_scale + rng.normal(0, 0.06, shape)
        )
        confidence *= np.where(outlier, rng.uniform(0.3, 1, shape), 1)
        # Some detectors leave out the side of the face that faces away.
        hidden[:, FACE] |= some_sightings(0.4) & (rng.random((count, len(FACE))) < 0.4)
    guessed = hidden & some_sightings(faults.guesses)
    sigma = np.where(guessed, sigma + rng.uniform(0.01, 0.09, shape), sigma)
    confidence *= np.where(guessed, rng.uniform(0.15, 0.8, shape), ~hidden)
    heading = rng.uniform(0, 2 * np.pi, shape)
    offsets = rng.normal(size=(*shape, 2)) * sigma[..., None]
    offsets += (
        faults.outlier_m * outlier[..., None] * np.stack([np.cos(heading), np.sin(heading)], -1)
    )

    source = np.where(some_sightings(faults.mirrored), MIRROR, np.arange(JOINTS))
    for row in np.flatnonzero(some_sightings(faults.crossed)):
        limb = skeleton.LEGS[2:] if rng.random() < 0.7 else skeleton.ARMS[2:]
        moved = [limb, limb[limb < MIRROR[limb]], limb[limb > MIRROR[limb]]][rng.integers(3)]
        source[row, moved] = MIRROR[source[row, moved]]
    rows = np.arange(count)[:, None]
    confidence = confidence[rows, source] * (rng.random(shape) >= faults.dropped)
    confidence[:, list(faults.lacks)] = 0
    return points[rows, source] + offsets * px_per_m[:, None, None], confidence.clip(0, 1)


def _one_side(rng: np.random.Generator, points: Floats) -> Mask:
    """The joints beyond a random line through each sighting, most often the lowest ones."""
    count = len(points)
    heading = np.where(rng.random(count) < 0.4, np.pi / 2, rng.uniform(0, 2 * np.pi, count))
    along = (points * np.stack([np.cos(heading), np.sin(heading)], -1)[:, None]).sum(-1)
    return along > (along.max(1) - rng.uniform(0.05, 0.55, count) * np.ptp(along, axis=1))[:, None]


def _behind_people(centres: Floats, people: Floats) -> Mask:
    """(V, P, 23): the joints whose line of sight passes through someone else first."""
    count = len(people)
    along = np.linspace(0.1, 0.9, 3)[:, None, None, None]
    starts, ends = (people[:, joints].mean(2) for joints in (_CAPSULE_STARTS, _CAPSULE_ENDS))
    balls = (starts + along * (ends - starts)).transpose(1, 0, 2, 3).reshape(count, -1, 3)
    radii = (body_size(people)[:, None] * np.tile(_CAPSULE_RADII_M, len(along))).ravel()
    to_balls = balls.reshape(-1, 3) - centres[:, None]
    to_joints = people.reshape(-1, 3) - centres[:, None]
    ranges = np.linalg.norm(to_joints, axis=-1, keepdims=True)
    passes = (to_joints / ranges) @ to_balls.transpose(0, 2, 1)
    grazes = np.sqrt(np.maximum((to_balls**2).sum(-1) - radii**2, 0))[:, None]
    blocked = ((passes > grazes) & (passes < ranges)).reshape(
        len(centres), count, JOINTS, count, -1
    )
    return (blocked.any(-1) & ~np.eye(count, dtype=bool)[:, None]).any(-1)
