"""Runs the pipeline on synthetic takes and lines the results up with their truth."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.settings import Settings
from kinevox.core.skeleton import BODY, JOINTS
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.evaluation.skeletons import Skeletons
from kinevox.evaluation.synthetic_takes import SyntheticTake
from kinevox.pipeline import Pipeline
from kinevox.training.motions import FPS

# Takes follow each other this many frames apart, so that identities need not carry over.
_TAKE_STRIDE = 1_000_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several takes, one after another."""

    truth: Skeletons
    found: Skeletons
    confidence: Floats  # (N,) of each found person


def on_body(run: Comparison) -> tuple[Skeletons, Skeletons]:
    """The true and the found people's 13 body joints, the nearest to what the papers score."""
    truth, found = (replace(part, joints=part.joints[:, BODY]) for part in (run.truth, run.found))
    return truth, found


def compare(
    takes: Iterable[SyntheticTake],
    settings: Settings,
    weights: Path | None = None,
    detector: str = DEFAULT_DETECTOR,
) -> Comparison:
    truths, founds, confidences = [], [], []
    for index, take in enumerate(takes):
        pipeline = Pipeline(take.rig, settings, detector=detector, weights=weights)
        result = pipeline.result([pipeline.observe(frame) for frame in take.frames], FPS)
        moment, person = np.indices(take.people.shape[:2]).reshape(2, -1)
        frame = result.processed_frames[moment]
        start = index * _TAKE_STRIDE
        truths.append((start + frame, person, take.people.reshape(-1, JOINTS, 3)))
        founds.append((start + result.frame, result.track, result.joints))
        confidences.append(result.confidence.mean(1))
    truth, found = (
        Skeletons(*map(np.concatenate, zip(*rows, strict=True))) for rows in (truths, founds)
    )
    return Comparison(truth, found, np.concatenate(confidences))
