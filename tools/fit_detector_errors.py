"""Measures how BlazePose errs on the renders of `film_detector.py`.

python tools/fit_detector_errors.py FOLDER

It prints its keypoints' offsets from the body model's, for `body/offsets.py`, and writes the rest
as the error model that the motion prior is trained with.
"""

import sys
from pathlib import Path

import numpy as np

from kinevox.body.model import CARRIERS, OPPOSITE_SEGMENTS
from kinevox.core.camera import level_axes
from kinevox.core.skeleton import BODY, FACE, JOINT_NAMES, JOINTS, LEGS, MIRROR, SEGMENTS, root
from kinevox.detectors.blazepose import BlazePose
from kinevox.training.detector_errors import PATH, STORED_UNITS, regressors

OWN = CARRIERS[SEGMENTS : SEGMENTS + JOINTS]
# Errors beyond these count linearly (Huber): across the ray, in depth and in confidence.
HUBER = np.array([0.02, 0.02, 0.08, 0.2])
RIDGE = 20.0
UNMEASURED = [*FACE, *np.flatnonzero(~BlazePose.joints)]
FLIP = np.array([1, -1, 1])


def load(folder):
    """The sequences in which the person was never lost, each followed by its mirror image."""
    files = [dict(np.load(path)) for path in sorted(Path(folder).glob("*.npz"))]
    data = {key: np.array([each[key] for each in files]) for key in files[0]}
    found = data["confidence"].any(-1).all(-1)
    print(f"{found.sum()} of {len(found)} sequences are whole")
    data = {key: values[found] for key, values in data.items()}
    mirrored = {
        key: data[key][:, :, MIRROR] for key in ("joints", "directions", "confidence", "depth")
    }
    mirrored |= {key: mirrored[key] * FLIP for key in ("joints", "directions")}
    mirrored["rotations"] = data["rotations"][:, :, OPPOSITE_SEGMENTS] * FLIP * FLIP[:, None]
    mirrored["centre"] = data["centre"] * FLIP
    return {key: np.concatenate([data[key], mirrored[key]]) for key in data}


def errors(data):
    """The true pose on each frame's own axes, those axes, and the errors (N, T, 23, 4).

    Legs that were exchanged are put right first, as training exchanges them itself.
    """
    true = data["joints"] - data["centre"][:, None, None]
    axes, ranges = level_axes(root(true)), np.linalg.norm(true, axis=-1)
    orders = np.array(
        [
            np.arange(JOINTS),
            np.where(np.isin(np.arange(JOINTS), LEGS[2:]), MIRROR, np.arange(JOINTS)),
        ]
    )
    gaps = [
        np.linalg.norm(data["directions"][:, :, o] * ranges[..., None] - true, axis=-1)
        for o in (*orders, MIRROR)
    ]
    costs = np.array(gaps)[..., BODY].mean(-1) * np.array([1, 1.3, 1.3])[:, None, None]
    choice = costs.argmin(0)
    legs, whole = (choice == 1).mean(), (choice == 2).mean()
    print(f"Legs are exchanged in {legs:.1%} of frames, and the whole body in {whole:.1%}")
    order = orders[(choice == 1).astype(int)]
    directions = np.take_along_axis(data["directions"], order[..., None], 2)
    confidence, depth = (np.take_along_axis(data[key], order, 2) for key in ("confidence", "depth"))
    across = ((directions * ranges[..., None] - true) @ axes.mT)[..., :2]
    depth = depth - (ranges - np.linalg.norm(root(true), axis=-1)[..., None])
    kept = (choice < 2).all(1)
    found = np.concatenate([across, depth[..., None], confidence[..., None]], -1)
    return (
        ((true - root(true)[:, :, None]) @ axes.mT)[kept],
        (axes[:, :, None] @ data["rotations"])[kept],
        found[kept],
    )


def robust_fit(design, values, huber, ridge=0.0):
    weight = np.ones(len(values))
    for _ in range(6):
        weighted = design.T * weight
        fit = np.linalg.solve(
            weighted @ design + ridge * np.eye(design.shape[1]), weighted @ values
        )
        weight = 1 / np.maximum(np.abs(values - design @ fit) / huber, 1)
    return fit


def main(folder):
    pose, rotations, found = errors(load(folder))
    turns = rotations[:, :, OWN]
    offsets = np.array(
        [
            robust_fit(turns[:, :, k, :2].reshape(-1, 3), found[:, :, k, :2].ravel(), HUBER[0])
            for k in range(JOINTS)
        ]
    )
    offsets[UNMEASURED] = 0
    for name, offset in zip(JOINT_NAMES, offsets, strict=True):
        if offset.any() and not name.startswith("right"):
            millimetres = tuple((1000 * offset).round().astype(int).tolist())
            print(f'"{name.removeprefix("left_")}": {millimetres},')
    found[..., :3] -= np.matvec(turns, offsets)
    design = regressors(pose.reshape(-1, JOINTS, 3), rotations.reshape(-1, SEGMENTS, 3, 3)).astype(
        np.float32
    )
    columns = found.reshape(len(design), -1).T
    bias = np.array(
        [
            robust_fit(design, c, h, RIDGE)
            for c, h in zip(columns, np.tile(HUBER, JOINTS), strict=True)
        ]
    )
    residuals = found - (design @ bias.T).reshape(found.shape)
    for name, values in (("Errors", found), ("Residuals", residuals)):
        print(name, "(mean absolute):", np.abs(values[:, :, BODY]).mean((0, 1, 2)).round(3))
    half = len(residuals) // 2  # the others are their mirror images
    np.savez_compressed(
        PATH,
        bias=bias.T.astype(np.float16),
        residuals=(residuals[:half] / STORED_UNITS).round().clip(-32000, 32000).astype(np.int16),
        facing=rotations[:half, :, 0, :, 0].mean(1).astype(np.float16),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
