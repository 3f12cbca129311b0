"""A result's scores on each real data set."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.skeleton import root
from kinevox.evaluation import pcp
from kinevox.evaluation.panoptic import as_body, read_bodies
from kinevox.evaluation.precision import score_precision
from kinevox.evaluation.skeletons import Skeletons, errors_by_frame
from kinevox.evaluation.tracks import score_tracks


def evaluate_actors(
    result: Result, truth_file: Path, data_set: pcp.DataSet, *, fit_scale: bool = False
) -> dict[str, Any]:
    """Shelf or Campus. Their truth leaves some people out, and those count as false people."""
    truth = pcp.read_actors(truth_file, data_set)
    tested = np.isin(result.frame, pcp.TEST_FRAMES[data_set])
    joints = result.joints.astype(float)
    if fit_scale:
        true_roots = replace(truth, joints=truth.joints[:, pcp.ACTOR_HIPS].mean(1, keepdims=True))
        joints = _scaled(result, joints, true_roots)
    found = _rows(result, pcp.as_actor(joints, data_set), tested)
    true_limbs, found_limbs = (replace(s, joints=s.joints[:, pcp.LIMBS]) for s in (truth, found))
    tracks = score_tracks(true_limbs, found_limbs)
    return asdict(pcp.score_pcp(truth, found)) | asdict(tracks)


def evaluate_panoptic(result: Result, sequence: Path) -> dict[str, Any]:
    """A Panoptic sequence, on the frames that have truth and that the result processed."""
    bodies = read_bodies(sequence)
    processed = np.isin(bodies.frame, result.processed_frames)
    if not processed.any():
        raise KinevoxError(
            f"The truth in {sequence} is for frames {bodies.frame.min()} to {bodies.frame.max()}, "
            "and the result has none of them. Name the result of this sequence."
        )
    truth = Skeletons(bodies.frame[processed], bodies.identity[processed], bodies.joints[processed])
    scored = np.isin(result.frame, truth.frame)
    found = _rows(result, as_body(result.joints.astype(float)), scored)
    precision = score_precision(truth, found, result.confidence[scored].mean(1))
    return asdict(precision) | asdict(score_tracks(truth, found))


def _rows(result: Result, joints: Floats, rows: Mask) -> Skeletons:
    return Skeletons(result.frame[rows], result.track[rows], joints[rows])


def _scaled(result: Result, joints: Floats, true_roots: Skeletons) -> Floats:
    """Scale about the one camera, by the median ratio of true to found range along the same ray."""
    if len(result.metadata.rig) != 1:
        raise KinevoxError(
            "Only a result from one camera has a scale to fit. Leave --fit-scale out."
        )
    centre = result.metadata.rig.centres[0]
    true, found = true_roots.joints - centre, root(joints)[:, None] - centre
    true_range, found_range = (
        np.linalg.norm(part, axis=-1, keepdims=True) for part in (true, found)
    )
    directions = (
        replace(true_roots, joints=true / true_range),
        Skeletons(result.frame, result.track, found / found_range),
    )
    ratios = [
        true_range[true_rows] / found_range[found_rows[angles.argmin(1)]]
        for true_rows, found_rows, angles in errors_by_frame(*directions)
        if angles.size
    ]
    return centre + (joints - centre) * (np.median(np.concatenate(ratios)) if ratios else 1)
