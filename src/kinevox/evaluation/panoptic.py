"""The 3D truth of a CMU Panoptic sequence, in its publisher's layout."""

from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import SHOULDERS, root
from kinevox.evaluation.skeletons import Skeletons
from kinevox.formats.reading import parse_json, read_text, reading

# The papers score the first 15 of Panoptic's 19 joints, where its confidence is above this.
_JOINTS = 15
_MIN_CONFIDENCE = 0.1
_MID_HIP = 2
_LIMIT_MB = 10  # a frame takes a few kB


def read_bodies(folder: Path) -> Skeletons:
    """`body3DScene_*.json` in or below `folder`, in metres on the calibration's axes."""
    rows = []
    for path in sorted(folder.rglob("body3DScene_*.json")):
        with reading(path, "a Panoptic frame", "Download it again."):
            for body in parse_json(read_text(path, _LIMIT_MB))["bodies"]:
                joints = np.array(body["joints19"], float).reshape(19, 4)[:_JOINTS]
                known = joints[:, 3:] > _MIN_CONFIDENCE
                if known[_MID_HIP]:
                    frame = int(path.stem.rpartition("_")[2])
                    rows.append(
                        (frame, int(body["id"]), np.where(known, joints[:, :3] / 100, np.nan))
                    )
    if not rows:
        raise KinevoxError(
            f"{folder} holds no people in body3DScene_*.json files. Name a Panoptic sequence with "
            "its hdPose3d_stage1_coco19 folder unpacked."
        )
    return Skeletons(*map(np.array, zip(*rows, strict=True)))


def as_body(joints: Floats) -> Floats:
    """Our joints (N, 23, 3) as Panoptic's: neck, nose, mid-hip, the left limbs, the right limbs."""
    middle = np.stack([joints[:, SHOULDERS].mean(1), joints[:, 0], root(joints)], axis=1)
    return np.concatenate([middle, joints[:, 5:17:2], joints[:, 6:17:2]], axis=1)
