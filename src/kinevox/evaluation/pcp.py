"""PCP3D on Shelf and Campus, by the protocol that the papers use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from kinevox.core import skeleton
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import EARS, NOSE, SHOULDERS
from kinevox.datasets.files import read_mat
from kinevox.evaluation.skeletons import Skeletons, errors_by_frame
from kinevox.formats.reading import reading

DataSet = Literal["shelf", "campus"]

TEST_FRAMES = {"shelf": [*range(300, 601)], "campus": [*range(350, 471), *range(650, 751)]}
# The truth's joints are these of ours, then the head's bottom and top.
_LIMB_JOINTS = [
    *(skeleton.RIGHT_ANKLE, skeleton.RIGHT_KNEE, skeleton.RIGHT_HIP),
    *(skeleton.LEFT_HIP, skeleton.LEFT_KNEE, skeleton.LEFT_ANKLE),
    *(skeleton.RIGHT_WRIST, skeleton.RIGHT_ELBOW, skeleton.RIGHT_SHOULDER),
    *(skeleton.LEFT_SHOULDER, skeleton.LEFT_ELBOW, skeleton.LEFT_WRIST),
]
LIMBS = slice(len(_LIMB_JOINTS))
ACTOR_HIPS = [_LIMB_JOINTS.index(skeleton.RIGHT_HIP), _LIMB_JOINTS.index(skeleton.LEFT_HIP)]
# Lower and upper legs and arms, the head, and the trunk from the mid-hip (14) to the head.
_PARTS = np.array(
    [(0, 1), (1, 2), (3, 4), (4, 5), (6, 7), (7, 8), (9, 10), (10, 11), (12, 13), (14, 12)]
)
# Shelf's fourth actor is seldom in view, and the papers leave him out.
_SCORED_ACTORS = 3


@dataclass(frozen=True)
class PcpScores:
    """Percent of parts whose ends are, on average, within half the part's length of the truth."""

    pcp: float
    pcp_by_actor: list[float]


def read_actors(path: Path, data_set: DataSet) -> Skeletons:
    """The test frames of the data set's `actorsGT.mat`: 14 joints, metres."""
    with reading(path, f"the truth of {data_set}", f"Name {data_set}'s own actorsGT.mat."):
        rows = [
            (frame, actor, poses[frame].reshape(14, 3))
            for actor, poses in enumerate(read_mat(path, "actor3D"))
            for frame in TEST_FRAMES[data_set]
            if poses[frame].size
        ]
        return Skeletons(*map(np.array, zip(*rows, strict=True)))


def as_actor(joints: Floats, data_set: DataSet) -> Floats:
    """Our joints (N, 23, 3), Z up, as the truth's (N, 14, 3). Each set has its own head."""
    nose, ears, shoulders = joints[:, NOSE], joints[:, EARS].mean(1), joints[:, SHOULDERS].mean(1)
    bottom = (shoulders + ears) / 2
    top = ears + (ears - bottom)
    if data_set == "shelf":
        bottom = (3 * (shoulders + nose) / 2 + bottom) / 4
        top = (3 * (shoulders + (nose - shoulders) * [0.75, 0.75, 1.5]) + top) / 4
    return np.concatenate([joints[:, _LIMB_JOINTS], bottom[:, None], top[:, None]], axis=1)


def score_pcp(truth: Skeletons, found: Skeletons) -> PcpScores:
    """Compare each actor with the nearest found person. With nobody found, every part is wrong."""
    correct = np.zeros(len(truth))
    for true_rows, found_rows, error in errors_by_frame(truth, found):
        if error.size:
            true, nearest = truth.joints[true_rows], found.joints[found_rows[error.argmin(1)]]
            true, nearest = (
                np.concatenate([p, p[:, ACTOR_HIPS].mean(1, keepdims=True)], 1)
                for p in (true, nearest)
            )
            lengths = np.linalg.norm(true[:, _PARTS[:, 0]] - true[:, _PARTS[:, 1]], axis=-1)
            end_errors = np.linalg.norm(true - nearest, axis=-1)[:, _PARTS].mean(-1)
            correct[true_rows] = (end_errors <= lengths / 2).mean(1)
    actors = np.unique(truth.identity)[:_SCORED_ACTORS]
    by_actor = [100 * float(correct[truth.identity == actor].mean()) for actor in actors]
    return PcpScores(float(np.mean(by_actor)), by_actor)
