"""One damped Gauss-Newton step of the model's coordinates, whatever the terms of the cost are."""

import numpy as np

from kinevox.body.kinematics import Motion, exp, from_pelvis
from kinevox.body.normal_equations import FITTED, ROTATIONS, SHIFT, Factorisation, System
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import SEGMENTS

# Levenberg's damping, as a prior on each step in metres or radians, and the longest step taken.
_DAMPING, _LONGEST_STEP = 0.5**-2, 0.6
_HELD = 1e12


class Iteration:
    """A body with `vectors` (48, 3) in a motion, and the `system` that terms are added to."""

    def __init__(self, motion: Motion, vectors: Floats) -> None:
        self._motion, self.system = motion, System.zeros(len(motion))
        self.rotations, axes = motion.rotations_and_axes()
        self._axes = np.hstack([motion.orientation.mT, axes[:, FITTED]])
        self._places = from_pelvis(self.rotations, vectors)
        self.points = motion.position[:, None] + self._places[:, SEGMENTS:]  # (T, 27, 3)
        self.system.unknowns.bands[0] += _DAMPING

    def factorised(self) -> tuple[Factorisation, Floats]:
        """The matrix of the terms so far, and their gradient (T, UNKNOWNS)."""
        matrix = Factorisation.of(self.system, self._places, self._axes)
        by_points = matrix.on_unknowns(self.system.points.gradient[..., None])[..., 0]
        return matrix, self.system.unknowns.gradient + by_points

    def solved(self, held: int = 0) -> Motion:
        """The next motion, whose first `held` frames stay as they are."""
        self.system.unknowns.bands[0, :held] += _HELD
        matrix, gradient = self.factorised()
        return self.advanced(matrix.back(-matrix.forward(gradient[..., None])[:, 0]))

    def advanced(self, step: Floats) -> Motion:
        """By a step (T, UNKNOWNS)."""
        motion, turns = self._motion, step[:, ROTATIONS].clip(-_LONGEST_STEP, _LONGEST_STEP)
        angles = motion.angles.copy()
        angles[:, FITTED] += turns[:, 3:]
        orientation = motion.orientation @ exp(turns[:, :3])
        return Motion(motion.position + step[:, SHIFT], orientation, angles)
