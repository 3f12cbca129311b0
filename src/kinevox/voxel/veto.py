"""Rejects false positives and duplicates, by visibility in the other cameras."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.jit import distance, dot, kernel
from kinevox.core.person import Person
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, LEFT_HIP, RIGHT_HIP, TORSO
from kinevox.geometry.occlusion import lies_on
from kinevox.geometry.rays import Rays, ray_distance, ray_residual

# A detector is not expected to find someone at the image's edge, or a few pixels tall.
_EDGE_M = 0.3
_SMALLEST_ADULT_PX = 30
# Someone hides a place if they stand this much nearer, and this close to the line of sight.
_IN_FRONT_M = 0.2
_HIDING_M = 0.35
_OBJECTIONS_PER_AGREEING_VIEW = 4
# Sightings that lie this close to a better-seen person's joints are that person again.
_DOUBLE_M = 0.11
# So are these, if that person stands in the same place and was missed in just those views.
_POOR_DOUBLE_M = 0.28
_SAME_PLACE_M = 0.6
# Two people in one place hide each other alike. A ghost has under this share of the confidence.
_GHOST_SHARE = 0.5


def with_vetoes(people: Sequence[Person], rig: Rig, views: Ints) -> list[Person]:
    """Marks the people whom the `views` that have data contradict, or others explain.

    A camera objects when it has a clear view of a person's place and sighted nobody there. One
    objection outweighs one sighting, but sightings that agree are rarely chance, and furniture
    hides people too.
    """
    centroids = np.array([person.joints for person in people])[:, TORSO].mean(1)
    seen_by = np.array([person.rows for person in people]) >= 0
    focal = np.array([camera.matrix[1, 1] for camera in rig.cameras])
    contradicted = _vetoed(centroids, seen_by, views, rig.centres, rig.frustums, focal)
    contradicted |= _ghosts(people, centroids)
    marked = []
    for person, against in zip(people, contradicted, strict=True):
        hidden = not against and _is_hidden(person, people)
        marked.append(replace(person, vetoed=True, hidden=hidden) if against or hidden else person)
    return marked


def _is_hidden(person: Person, people: Sequence[Person]) -> bool:
    """Whether their only sighting lies on the body of someone whom that view sees better."""
    own = person.sightings
    for other in people if len(own) == 1 else ():
        if other is not person and other.rows[own.view[0]] >= 0:
            row = other.sightings.view.tolist().index(own.view[0])
            keypoints, theirs = other.sightings.keypoints[row], other.sightings.confidence[row]
            ours = own.confidence[0]
            if lies_on(own.keypoints[0], ours, keypoints, theirs) and (
                ours[ours > 0].mean() < theirs[theirs > 0].mean()
            ):
                return True
    return False


def _ghosts(people: Sequence[Person], centroids: Floats) -> Mask:
    """(P,): those in the place of someone triangulated, who is seen better in every view.

    A detector can read a faint second pose into one body, and such poses agree across the views.
    Someone real is vetoed only while so hidden, and their other frames outweigh that.
    """
    confidence = np.zeros((len(people), len(people[0].rows)))
    for own, person in zip(confidence, people, strict=True):
        own[person.sightings.view] = person.sightings.confidence[:, BODY].mean(1)
    total = confidence.sum(1)
    near = np.linalg.norm(centroids[:, None] - centroids, axis=-1) < _SAME_PLACE_M
    fainter = (confidence[:, None] <= confidence).all(-1) & (total[:, None] < _GHOST_SHARE * total)
    return (near & fainter & (np.count_nonzero(confidence, 1) > 1)).any(1)


@kernel
def _vetoed(
    centroids: Floats, seen_by: Mask, views: Ints, centres: Floats, frustums: Floats, focal: Floats
) -> Mask:
    vetoes, sight = np.zeros(len(centroids), np.bool_), np.zeros(3)
    for p, centroid in enumerate(centroids):
        objections = 0
        for view in views:
            reach = distance(centroid, centres[view])
            clear = not seen_by[p, view] and 1.7 * focal[view] / reach > _SMALLEST_ADULT_PX
            for side in frustums[view]:
                clear &= dot(side, centroid) + side[3] > _EDGE_M
            for i in range(3):
                sight[i] = (centroid[i] - centres[view, i]) / reach
            for q, other in enumerate(centroids):
                if clear and seen_by[q, view]:
                    along, squared = ray_residual(other, centres[view], sight)
                    clear = not (0 < along < reach - _IN_FRONT_M and squared < _HIDING_M**2)
            objections += clear
        vetoes[p] = objections > _OBJECTIONS_PER_AGREEING_VIEW * (seen_by[p].sum() - 1)
    return vetoes


def is_double(rays: Rays, joints: Floats, size: float, better: Sequence[Person]) -> bool:
    """Whether a person's rays and joints are only more of someone who was seen `better`."""
    if not better:
        return False
    others = np.array([other.joints for other in better]), np.array([o.rows for o in better])
    return _is_double(
        rays.view, rays.origin, rays.direction, rays.confidence, joints, size, *others
    )


@kernel
def _is_double(
    view: Ints,
    origin: Floats,
    direction: Floats,
    confidence: Floats,
    joints: Floats,
    size: float,
    others: Floats,
    their_rows: Ints,
) -> bool:
    root = (joints[LEFT_HIP] + joints[RIGHT_HIP]) / 2
    for p, other in enumerate(others):
        poorly = distance(root, (other[LEFT_HIP] + other[RIGHT_HIP]) / 2) < _SAME_PLACE_M * size
        total = weights = 0.0
        for s in range(len(view)):
            poorly &= their_rows[p, view[s]] < 0
            for k in BODY:
                off = min(ray_distance(other[k], origin[s], direction[s, k]) / size, _SAME_PLACE_M)
                total, weights = total + confidence[s, k] * off, weights + confidence[s, k]
        if total / weights < (_POOR_DOUBLE_M if poorly else _DOUBLE_M):
            return True
    return False
