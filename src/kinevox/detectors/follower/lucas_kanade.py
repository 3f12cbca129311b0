"""Lucas and Kanade's optical flow on a jointed figure.

A window around a wrist is mostly background and sticks to it. So the samples lie along the parts
of the body, and each moves with the two knots at its part's ends.
"""

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.jit import kernel, long_kernel
from kinevox.core.skeleton import JOINTS

# The crop in grey, at about 2 cm a pixel. Lengths below are in these pixels.
SIDE = 128
# The joints that move together: the head, the limbs' and torso's, a heel with its ankle, the toes.
_GROUPS = [range(5), *([j] for j in range(5, 15)), (15, 19), (16, 22), (17, 18), (20, 21)]
KNOTS = len(_GROUPS)
KNOT_OF = np.array([next(k for k, g in enumerate(_GROUPS) if j in g) for j in range(JOINTS)])
KNOT_JOINT = np.array([group[0] for group in _GROUPS])
# Each part of the body: the joints at its ends, and half its width.
_PARTS = np.array(
    [
        *[(0, 0, 4), (5, 6, 3), (11, 12, 4), (5, 11, 4), (6, 12, 4)],
        *[(5, 7, 3.5), (6, 8, 3.5), (7, 9, 3), (8, 10, 3)],
        *[(11, 13, 4.5), (12, 14, 4.5), (13, 15, 3.5), (14, 16, 3.5), (15, 17, 3), (16, 20, 3)],
    ]
)
ENDS, _HALF_WIDTH = _PARTS[:, :2].astype(int), _PARTS[:, 2]
# A part's samples: from 0 at one end to 1 at the other, and from -1 to 1 across it.
_ALONG, _ACROSS = (g.ravel() for g in np.meshgrid(np.linspace(0, 1, 9), np.linspace(-1, 1, 5)))
END_KNOTS = KNOT_OF[ENDS]
PARTS_AT = np.eye(KNOTS)[END_KNOTS].max(1).T  # (knots, parts)

_STEPS, _SETTLED = 4, 0.05  # at most so many, or until one is so short
# Grey levels by which a sample may differ before it counts less, as background or as hidden.
_NOISE = 12.0
# Where the picture does not tell, as along a plain sleeve, a part's two ends move alike, and each
# as it last did. These weigh as much as a sample with such a slope, in grey levels a pixel.
_ALIKE, _AS_BEFORE = 10.0, 4.0
_STRETCH = np.diff(np.eye(KNOTS)[END_KNOTS], axis=1)[:, 0]
_STIFFNESS = np.kron(_ALIKE**2 * (_STRETCH.T @ _STRETCH) + _AS_BEFORE**2 * np.eye(KNOTS), np.eye(2))
# The slope that noise and compression alone give to a plain surface.
_LEAST_SLOPE = 1.5


def sample_points(joints: Floats) -> Floats:
    """(parts, samples, 2) on a person's joints (23, 2), and a little beyond each part's ends."""
    start, end = joints[ENDS.T]
    axis = end - start + [0, 1e-6]
    axis *= (_HALF_WIDTH / np.hypot(*axis.T))[:, None]
    points = (start - axis)[:, None] + _ALONG[:, None] * (end - start + 2 * axis)[:, None]
    return (points + _ACROSS[:, None] * axis[:, None, ::-1] * [1, -1]).astype(np.float32)


@long_kernel
def align(
    grey: Floats, points: Floats, levels: Floats, seen: Mask, start: Floats, guess: Floats
) -> tuple[Floats, Floats]:
    """Gauss-Newton steps from `start`: the knots' shift, and each part's mismatch."""
    shift = start.copy()
    for _ in range(_STEPS):
        normal, pull = _STIFFNESS.copy(), np.zeros(shift.size)
        for i, j in np.ndindex(normal.shape):
            pull[i] += normal[i, j] * (shift[j // 2, j % 2] - guess[j // 2, j % 2])
        mismatch = _add_samples(grey, points, levels, seen, shift, normal, pull)
        _solve(normal, pull)
        for i in range(shift.size):
            shift[i // 2, i % 2] -= pull[i]
        if np.abs(pull).max() < _SETTLED:
            break
    return shift, mismatch


@kernel
def _solve(matrix: Floats, vector: Floats) -> None:
    """Leaves the solution of a positive definite system in `vector`. LAPACK is slow to load."""
    for i in range(len(vector)):
        for j in range(len(vector)):
            if j != i and matrix[j, i] != 0:
                factor = matrix[j, i] / matrix[i, i]
                vector[j] -= factor * vector[i]
                for k in range(i, len(vector)):
                    matrix[j, k] -= factor * matrix[i, k]
    for i in range(len(vector)):
        vector[i] /= matrix[i, i]


@kernel
def _add_samples(
    grey: Floats,
    points: Floats,
    levels: Floats,
    seen: Mask,
    shift: Floats,
    normal: Floats,
    pull: Floats,
) -> Floats:
    """Adds to the normal equations of one Gauss-Newton step, and returns each part's mismatch."""
    mismatch = np.zeros(len(points))
    for part in range(len(points)):
        if not seen[part]:
            continue
        a, b = END_KNOTS[part, 0], END_KNOTS[part, 1]
        unknowns = (2 * a, 2 * a + 1, 2 * b, 2 * b + 1)
        errors = slopes = 0.0
        for sample, far in enumerate(_ALONG):
            near = 1 - far
            x = points[part, sample, 0] + near * shift[a, 0] + far * shift[b, 0]
            y = points[part, sample, 1] + near * shift[a, 1] + far * shift[b, 1]
            x, y = min(max(x, 0.0), SIDE - 1.001), min(max(y, 0.0), SIDE - 1.001)
            i, j = int(y), int(x)
            upper = grey[i, j] + (x - j) * (grey[i, j + 1] - grey[i, j])
            lower = grey[i + 1, j] + (x - j) * (grey[i + 1, j + 1] - grey[i + 1, j])
            error = upper + (y - i) * (lower - upper) - levels[part, sample, 0]
            dx, dy = levels[part, sample, 1], levels[part, sample, 2]
            weight = 1 / (1 + (error / _NOISE) ** 2)
            row = (near * dx, near * dy, far * dx, far * dy)
            for m in range(4):
                pull[unknowns[m]] += weight * row[m] * error
                for n in range(4):
                    normal[unknowns[m], unknowns[n]] += weight * row[m] * row[n]
            errors += error**2
            slopes += dx**2 + dy**2 + _LEAST_SLOPE**2
        mismatch[part] = np.sqrt(errors / slopes)
    return mismatch
