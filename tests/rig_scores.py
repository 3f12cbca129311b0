"""A solved rig against the true one, whose world has another origin, heading and scale."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.result import Result
from kinevox.core.rig import Rig


@dataclass(frozen=True, eq=False)
class Similarity:
    """Takes X to `scale * rotation @ X + translation`."""

    scale: float
    rotation: Floats
    translation: Floats

    @classmethod
    def between(cls, points: Floats, targets: Floats, *, rigid: bool = False) -> "Similarity":
        """The least-squares fit of at least three points (N, 3) to their targets."""
        own, true = points - points.mean(0), targets - targets.mean(0)
        rotation = Rotation.align_vectors(true, own)[0].as_matrix()
        scale = 1.0 if rigid else float((own @ rotation.T * true).sum() / (own * own).sum())
        return cls(scale, rotation, targets.mean(0) - scale * rotation @ points.mean(0))

    def __call__(self, points: Floats) -> Floats:
        return self.scale * points @ self.rotation.T + self.translation

    def of_result(self, result: Result) -> Result:
        """Only its joints move."""
        return replace(result, joints=self(result.joints))


@dataclass(frozen=True, eq=False)
class RigScore:
    alignment: Similarity
    centre_mm: float  # the mean error of the cameras' centres, once aligned
    scale_error: float  # as a fraction
    focal_error: float  # the worst camera's, as a fraction
    tilt_degrees: float  # between the two worlds' Z axes


def score_rig(rig: Rig, truth: Rig, *, rigid: bool = False) -> RigScore:
    """For the same cameras in the same order. Two are aligned with the help of their axes."""

    def marks(of: Rig) -> Floats:
        if len(of) > 2:
            return of.centres
        reach = np.linalg.norm(of.centres[0] - of.centres[1])
        return np.vstack([of.centres, *(c.centre + reach * c.rotation for c in of.cameras)])

    alignment = Similarity.between(marks(rig), marks(truth), rigid=rigid)
    focals = np.array([[camera.matrix[0, 0] for camera in each.cameras] for each in (rig, truth)])
    return RigScore(
        alignment,
        1000 * float(np.linalg.norm(alignment(rig.centres) - truth.centres, axis=1).mean()),
        1 / alignment.scale - 1,
        float(np.abs(focals[0] / focals[1] - 1).max()),
        float(np.degrees(np.arccos(min(alignment.rotation[2, 2], 1)))),
    )
