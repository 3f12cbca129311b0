"""What a whole take shows of each track: its body, colours and ends, and who it was seen with."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.camera_path import filmed_by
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
# A track that takes someone over from a failing one may lie beside it for this long, and this near.
HANDOVER_S, _HANDOVER_M = 0.4, 0.7
_MISPLACED_M = 3.0  # one view errs by less

PROFILE = np.dtype(
    [
        ("number", "i8"),
        ("believable", "?"),
        ("shot", "i8"),
        ("size", "f8"),
        ("size_sigma", "f8"),
        ("evidence", "f8"),
        ("first", "i8"),  # it is seen in the frames from `first` up to `stop`
        ("stop", "i8"),
        ("frames", "i8"),
        ("times", "f8", (2,)),  # when it was first and last seen without a veto
        ("places", "f8", (2, 3)),  # and where its root was
        ("views", "i8"),  # the most that saw it at once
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
    """Of the promising tracks, or for `raw` output of all. The `rig` is upright."""
    ended = journal.ended(None if raw else "promising")
    found = Profiles(np.zeros(len(ended), PROFILE), Counter(), Counter())
    for name in ("number", "shot", "size", "size_sigma", "evidence"):
        found.tracks[name] = ended[name]
    found.tracks["believable"] = ended["believable"] | raw
    step, far = math.ceil(_SPAN_S * fps), set[tuple[int, int]]()
    for start in range(0, len(journal), step):
        frames, people, sightings = journal.read(start, start + step)
        people = people[np.isin(people["track"], ended["number"]) & ~(raw & people["vetoed"])]
        tracks = np.searchsorted(ended["number"], people["track"])
        for index in np.unique(tracks).tolist():
            own = people[tracks == index]
            _add_ends(found.tracks[index], own, start, frames["time"])
            _add_body(found.tracks[index], own, sightings)
            found.tracks["salience"][index] += _salience(own, frames, sightings, rig)
        far |= _add_overlaps(found, frames, people, tracks, sightings, rig)
    for pair in found.apart.keys() - far:
        shorter = found.tracks["frames"][[*pair]].min()
        if found.apart[pair] < min(HANDOVER_S * fps, shorter / 2):
            del found.apart[pair]
    return found


def _add_ends(track: np.void, own: np.ndarray, start: int, times: Floats) -> None:
    if not track["frames"]:
        track["first"], track["times"] = start + own["frame"][0], np.nan
    track["stop"], track["frames"] = start + own["frame"][-1] + 1, track["frames"] + len(own)
    if len(own := own[~own["vetoed"]]):
        track["views"] = max(track["views"], (own["stop"] - own["first"]).max())
        ends = [0, -1] if np.isnan(track["times"][0]) else [-1]
        track["times"][ends] = times[own["frame"][ends]]
        track["places"][ends] = root(own["joints"][ends])


def _add_body(track: np.void, own: np.ndarray, sightings: np.ndarray) -> None:
    seen = sightings[sighting_rows(own)]
    known = np.isfinite(seen["colours"]).all(-1)
    track["colours"] += np.nansum(seen["colours"], 0)
    track["coloured"] += known.sum(0)

    joints = own["joints"][(own["views"][:, _BONES] > 1).all((1, 2, 3))]
    lengths = np.linalg.norm(np.diff(joints[:, _BONES], axis=-2), axis=-1).mean((2, 3))
    track["proportions"] += np.log(lengths / body_size(joints)[:, None]).sum(0)
    track["triangulated"] += len(joints)


def _salience(own: np.ndarray, frames: np.ndarray, sightings: np.ndarray, rig: Rig) -> float:
    seen, own = sightings[sighting_rows(own)], own.repeat(own["stop"] - own["first"])
    cameras, index = filmed_by(rig, frames[own["frame"]], seen["view"].astype(int))
    offsets = own["joints"] - cameras.centres[index, None]
    nearness, total = own["assumed_size"] / np.linalg.norm(root(offsets), axis=1), 0.0
    for view in np.unique(seen["view"]):
        here = seen["view"] == view
        # Bearings leave out the noise in one camera's depths.
        moved_m = _spread(unit(offsets[here]), seen["confidence"][here]) / nearness[here].mean()
        total += (1 + (_MOVING_WEIGHT - 1) * min(moved_m / _MOVING_M, 1)) * nearness[here].sum()
    return float(total)


def _spread(joints: Floats, confidence: Floats) -> float:
    """The mean distance of joints (T, 23, 3) from their means, whichever side is the left."""
    points = np.sort([joints[:, BODY], joints[:, MIRROR[BODY]]], 0)
    weights = np.minimum(confidence[:, BODY], confidence[:, MIRROR[BODY]]) + 1e-9
    means = (weights[..., None] * points).sum(1, keepdims=True) / weights.sum(0)[:, None]
    return float(np.average(np.linalg.norm(points - means, axis=-1).mean(0), weights=weights))


def _add_overlaps(
    found: Profiles,
    frames: np.ndarray,
    people: np.ndarray,
    tracks: Ints,
    sightings: np.ndarray,
    rig: Rig,
) -> set[tuple[int, int]]:
    """Gives the pairs that were too clearly apart for a handover."""
    far = set[tuple[int, int]]()
    centres, sizes = people["joints"][:, TORSO].mean(1), found.tracks["size"][tracks]
    counts, seen_by = people["stop"] - people["first"], np.zeros((len(people), len(rig)), bool)
    seen_by[np.arange(len(people)).repeat(counts), sightings["view"][sighting_rows(people)]] = True
    cameras, index = filmed_by(rig, frames[people["frame"]], seen_by.argmax(1))
    rays = unit(centres - cameras.centres[index])
    for shift in range(1, np.bincount(people["frame"]).max(initial=0)):
        a = np.flatnonzero(people["frame"][shift:] == people["frame"][:-shift])
        b, pairs = a + shift, np.sort([tracks[a], tracks[a + shift]], 0).T
        offset, in_one_image = centres[a] - centres[b], (seen_by[a] & seen_by[b]).any(1)
        # Two who are in one image alone are told apart by their bearings, as depths are vague.
        alone = in_one_image & (counts[a] == 1) & (counts[b] == 1)
        offset -= rays[a] * (np.vecdot(offset, rays[a]) * alone)[:, None]
        distance = np.linalg.norm(offset, axis=1)
        # Noisy views of one person can split into two groups, which then share no image.
        reach = np.where(in_one_image, _SAME_PLACE_M, _HANDOVER_M)
        near = distance < reach * np.maximum(sizes[a], sizes[b])
        # Two tracks in different views may be one person, if one view has misplaced them.
        placed = (np.minimum(counts[a], counts[b]) > 1) | (distance > _MISPLACED_M)
        apart = ~near & (placed | in_one_image)
        found.together.update(map(tuple, pairs[near].tolist()))
        found.apart.update(map(tuple, pairs[apart].tolist()))
        # A track that began on a stray sighting may go on to take someone over.
        clearly = (placed | (distance > _HANDOVER_M)) & ~(people["vetoed"][a] | people["vetoed"][b])
        far.update(map(tuple, pairs[apart & clearly].tolist()))
    return far
