"""Bakes the renderer's mesh from Anny (NAVER, Apache-2.0; MakeHuman's assets, CC0).

pip install anny==0.6.2
python tools/bake_body.py
"""

import anny
import numpy as np
import torch
from anny.keypoints import KeypointsRegressor

from kinevox.core.skeleton import HIPS, JOINT_NAMES, body_size, root
from kinevox.training.rendering.mesh import PATH, SEGMENTS

BODIES = 32
PHENOTYPES = {
    "gender": (0, 1),
    "age": (0.35, 1),
    "muscle": (0.1, 1),
    "weight": (0.1, 1),
    "height": (0.25, 0.7),
    "proportions": (0, 1),
}
# By how Anny's bones begin: the shares of their skin that our segments take.
SHARES = {
    ("root", "pelvis", "spine05"): {"pelvis": 1},
    ("spine04",): {"pelvis": 0.8, "chest": 0.2},
    ("spine03",): {"pelvis": 0.55, "chest": 0.45},
    ("spine02",): {"pelvis": 0.25, "chest": 0.75},
    ("spine01", "clavicle"): {"chest": 1},
    ("shoulder",): {"chest": 0.6, "upper_arm": 0.4},
    ("neck",): {"neck": 1},
    ("head", "eye"): {"head": 1},
    ("upperarm",): {"upper_arm": 1},
    ("lowerarm", "wrist", "finger", "metacarpal"): {"forearm": 1},
    ("upperleg",): {"thigh": 1},
    ("lowerleg",): {"shin": 1},
    ("foot", "toe"): {"foot": 1},
}
# The bone whose head is each limb joint's centre.
CENTRES = {
    "shoulder": "upperarm01",
    "elbow": "lowerarm01",
    "wrist": "wrist",
    "hip": "upperleg01",
    "knee": "lowerleg01",
    "ankle": "foot",
}
# The rig's hips are 22 cm apart, to deform the skin well. Femoral heads are about 17.
HIP_WIDTH_SHARE = 0.77


def joint_centres(joints, heads, bones):
    """The keypoints, with the rig's joint centres in place of the limbs' surface landmarks."""
    centres = joints.copy()
    for index, name in enumerate(JOINT_NAMES):
        side, _, part = name.partition("_")
        if part in CENTRES:
            centres[:, index] = heads[:, bones.index(f"{CENTRES[part]}.{side[0].upper()}")]
    centres[:, HIPS, 0] *= HIP_WIDTH_SHARE
    return centres


def segment_shares(bones):
    shares = np.zeros((len(bones), len(SEGMENTS)))
    for row, bone in zip(shares, bones, strict=True):
        [parts] = (parts for starts, parts in SHARES.items() if bone.startswith(starts))
        for part, share in parts.items():
            row[SEGMENTS.index(part if part in SEGMENTS else part + bone[-2:])] = share
    return shares


def main():
    rng = np.random.default_rng(0)
    shapes = {name: torch.tensor(rng.uniform(*span, BODIES)) for name, span in PHENOTYPES.items()}
    full, small = anny.Anny(), anny.Anny(topology="notoes_collapse10pc")
    regressor = KeypointsRegressor.coco(full, list(JOINT_NAMES))
    rest = full(phenotype_kwargs=shapes)
    joints = regressor({"vertices": rest["rest_vertices"]}).numpy()
    centres = joint_centres(joints, rest["rest_bone_heads"].numpy(), list(full.bone_labels))
    vertices = small(phenotype_kwargs=shapes)["rest_vertices"].numpy()
    origin, size = root(joints)[:, None], body_size(joints)[:, None, None]
    shares = segment_shares(small.bone_labels)[small.vertex_bone_indices.numpy()]
    np.savez_compressed(
        PATH,
        vertices=((vertices - origin) / size).astype(np.float16),
        joints=((joints - origin) / size).astype(np.float32),
        centres=((centres - origin) / size).astype(np.float32),
        faces=small.faces.numpy().astype(np.uint16),
        skin=(small.vertex_bone_weights.numpy()[..., None] * shares).sum(1).astype(np.float16),
    )


if __name__ == "__main__":
    main()
