"""What a whole take shows of each track: its body, colours and ends, and who it was seen with."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.rig import Rig
from kinevox.core.sighting import COLOURS
from kinevox.core.skeleton import BODY, LIMB_BONES, MIRROR, TORSO, TORSO_BONES, body_size, root
from kinevox.tracking.journal import Journal, sighting_rows

# Pairs of bones, a left one and a right: trunk, upper arm, forearm, thigh and shank.
_BONES = np.array([TORSO_BONES[1:3], *(LIMB_BONES[[i, i + 2]] for i in (0, 1, 4, 5))])
# Movement is measured over this long. Joints that stray this far from their means move fully, which
# counts this many times as much as keeping still.
_SPAN_S, _MOVING_M, _MOVING_WEIGHT = 1.0, 0.1, 3.0
# Two torsos cannot have their centres this near, for average adults.
_SAME_PLACE_M = 0.25
_RANGE_ERROR_M = 1.0  # of someone in one view

PROFILE = np.dtype(
    [
        ("number", "i8"),
        ("shot", "i8"),
        ("size", "f8"),
        ("size_sigma", "f8"),
        ("evidence", "f8"),
        ("first", "i8"),  # it is seen in the frames from `first` up to `stop`
        ("stop", "i8"),
        ("frames", "i8"),
        ("times", "f8", (2,)),  # when it was first and last seen
        ("places", "f8", (2, 3)),  # and where its root was
        ("salience", "f8"),  # apparent size times movement, summed over its sightings
        ("proportions", "f8", (len(_BONES),)),  # log length against the size, summed over frames
        ("triangulated", "f8"),  # how many frames those are
        ("colours", "f8", COLOURS),  # summed over sightings
        ("coloured", "f8", (COLOURS[0],)),  # how many those are
    ]
)


@dataclass(frozen=True, eq=False)
class Profiles:
    """The counters' keys are pairs of indices into `tracks`, the lower first."""

    tracks: np.ndarray  # of `PROFILE`, by number
    together: Counter[tuple[int, int]]  # the frames in which both are in one place
    apart: Counter[tuple[int, int]]  # and those in which each is clearly in their own


def profiles(journal: Journal, rig: Rig, fps: float, *, raw: bool) -> Profiles:
    """Of the believable tracks, or for `raw` output of all. The `rig` is upright."""
    ended = np.concatenate([p if raw else p[p["believable"]] for p in journal.tracks.pieces()])
    ended = ended[np.argsort(ended["number"])]
    found = Profiles(np.zeros(len(ended), PROFILE), Counter(), Counter())
    for name in ("number", "shot", "size", "size_sigma", "evidence"):
        found.tracks[name] = ended[name]
    step = math.ceil(_SPAN_S * fps)
    for start in range(0, len(journal), step):
        frames, people, sightings = journal.read(start, start + step)
        people = people[np.isin(people["track"], ended["number"]) & ~(raw & people["vetoed"])]
        tracks = np.searchsorted(ended["number"], people["track"])
        for index in np.unique(tracks).tolist():
            own = people[tracks == index]
            _add_ends(found.tracks[index], own, start, frames["time"])
            _add_body(found.tracks[index], own, sightings, rig)
        _add_meetings(found, people, tracks, sightings, rig)
    return found


def _add_ends(track: np.void, own: np.ndarray, start: int, times: Floats) -> None:
    if not track["frames"]:
        track["first"] = start + own["frame"][0]
        track["times"][0], track["places"][0] = times[own["frame"][0]], root(own["joints"][0])
    track["stop"], track["frames"] = start + own["frame"][-1] + 1, track["frames"] + len(own)
    track["times"][1], track["places"][1] = times[own["frame"][-1]], root(own["joints"][-1])


def _add_body(track: np.void, own: np.ndarray, sightings: np.ndarray, rig: Rig) -> None:
    seen, counts = sightings[sighting_rows(own)], own["stop"] - own["first"]
    known = np.isfinite(seen["colours"]).all(-1)
    track["colours"] += np.nansum(seen["colours"], 0)
    track["coloured"] += known.sum(0)

    joints = own["joints"][(own["views"][:, _BONES] > 1).all((1, 2, 3))]
    lengths = np.linalg.norm(np.diff(joints[:, _BONES], axis=-2), axis=-1).mean((2, 3))
    track["proportions"] += np.log(lengths / body_size(joints)[:, None]).sum(0)
    track["triangulated"] += len(joints)

    ranges = np.linalg.norm(
        root(own["joints"]).repeat(counts, 0) - rig.centres[seen["view"]], axis=1
    )
    nearness = own["assumed_size"].repeat(counts) / ranges
    for view in np.unique(seen["view"]).tolist():
        here = seen["view"] == view
        moved_m = _movement_px(seen[here]) / rig.cameras[view].matrix[1, 1] / nearness[here].mean()
        weight = 1 + (_MOVING_WEIGHT - 1) * min(moved_m / _MOVING_M, 1)
        track["salience"] += weight * nearness[here].sum()


def _movement_px(seen: np.ndarray) -> float:
    """The mean distance of one view's keypoints from their means, whichever side is the left."""
    points = np.sort([seen["keypoints"][:, BODY], seen["keypoints"][:, MIRROR[BODY]]], 0)
    weights = np.minimum(seen["confidence"][:, BODY], seen["confidence"][:, MIRROR[BODY]]) + 1e-9
    means = (weights[..., None] * points).sum(1, keepdims=True) / weights.sum(0)[:, None]
    return float(np.average(np.linalg.norm(points - means, axis=-1).mean(0), weights=weights))


def _add_meetings(
    found: Profiles, people: np.ndarray, tracks: Ints, sightings: np.ndarray, rig: Rig
) -> None:
    centres, sizes = people["joints"][:, TORSO].mean(1), found.tracks["size"][tracks]
    counts, seen_by = people["stop"] - people["first"], np.zeros((len(people), len(rig)), bool)
    seen_by[np.arange(len(people)).repeat(counts), sightings["view"][sighting_rows(people)]] = True
    rays = unit(centres - rig.centres[seen_by.argmax(1)]) * (counts == 1)[:, None]
    for shift in range(1, np.bincount(people["frame"]).max(initial=0)):
        a = np.flatnonzero(people["frame"][shift:] == people["frame"][:-shift])
        b, pairs = a + shift, np.sort([tracks[a], tracks[a + shift]], 0).T
        offset, in_one_image = centres[a] - centres[b], (seen_by[a] & seen_by[b]).any(1)
        # One view leaves a range open, so two tracks in different views need only be in line.
        for ray in (rays[a], rays[b]):
            along = np.vecdot(offset, ray).clip(-_RANGE_ERROR_M, _RANGE_ERROR_M)
            offset -= ray * (along * ~in_one_image)[:, None]
        near = np.linalg.norm(offset, axis=1) < _SAME_PLACE_M * np.maximum(sizes[a], sizes[b])
        found.together.update(map(tuple, pairs[near].tolist()))
        found.apart.update(map(tuple, pairs[~near].tolist()))
