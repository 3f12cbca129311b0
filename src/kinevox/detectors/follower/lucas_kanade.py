"""Lucas-Kanade optical flow on an articulated body model.

A window around a wrist is mostly background and sticks to it. So the samples lie along the parts
of the body, and each moves with the two nodes at its part's ends.
"""

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.jit import kernel, long_kernel
from kinevox.core.skeleton import (
    ANKLES,
    ARMS,
    BIG_TOES,
    FACE,
    HEELS,
    HIPS,
    JOINTS,
    KNEES,
    LEFT_ANKLE,
    LEFT_BIG_TOE,
    LEFT_ELBOW,
    LEFT_HIP,
    LEFT_KNEE,
    LEFT_SHOULDER,
    LEFT_WRIST,
    NOSE,
    RIGHT_ANKLE,
    RIGHT_BIG_TOE,
    RIGHT_ELBOW,
    RIGHT_HIP,
    RIGHT_KNEE,
    RIGHT_SHOULDER,
    RIGHT_WRIST,
    SHOULDERS,
    SMALL_TOES,
)

# The side of the greyscale crop, at about 2 cm a pixel. Lengths below are in these pixels.
SIDE = 128
# The joints of each node, which move together.
_GROUPS: list[list[int]] = [
    FACE.tolist(),
    *([joint] for joint in [*ARMS, *HIPS, *KNEES]),
    *np.column_stack([ANKLES, HEELS]).tolist(),
    *np.column_stack([BIG_TOES, SMALL_TOES]).tolist(),
]
NODES = len(_GROUPS)
NODE_OF = np.array([next(k for k, g in enumerate(_GROUPS) if j in g) for j in range(JOINTS)])
NODE_JOINT = np.array([group[0] for group in _GROUPS])
# Each part of the body: the joints at its ends, and half its width.
_PARTS = np.array(
    [
        *[(NOSE, NOSE, 4), (*SHOULDERS, 3), (*HIPS, 4)],
        *[(LEFT_SHOULDER, LEFT_HIP, 4), (RIGHT_SHOULDER, RIGHT_HIP, 4)],
        *[(LEFT_SHOULDER, LEFT_ELBOW, 3.5), (RIGHT_SHOULDER, RIGHT_ELBOW, 3.5)],
        *[(LEFT_ELBOW, LEFT_WRIST, 3), (RIGHT_ELBOW, RIGHT_WRIST, 3)],
        *[(LEFT_HIP, LEFT_KNEE, 4.5), (RIGHT_HIP, RIGHT_KNEE, 4.5)],
        *[(LEFT_KNEE, LEFT_ANKLE, 3.5), (RIGHT_KNEE, RIGHT_ANKLE, 3.5)],
        *[(LEFT_ANKLE, LEFT_BIG_TOE, 3), (RIGHT_ANKLE, RIGHT_BIG_TOE, 3)],
    ]
)
ENDS, _HALF_WIDTH = _PARTS[:, :2].astype(int), _PARTS[:, 2]
# A part's samples: from 0 at one end to 1 at the other, and from -1 to 1 across it.
_ALONG, _ACROSS = (g.ravel() for g in np.meshgrid(np.linspace(0, 1, 9), np.linspace(-1, 1, 5)))
END_NODES = NODE_OF[ENDS]
PARTS_AT = np.eye(NODES)[END_NODES].max(1).T  # (nodes, parts)

_MAX_ITERATIONS, _TOLERANCE_PX = 4, 0.05
# The scale of the Cauchy loss, in grey levels. It down-weights background and occluded samples.
_CAUCHY_SCALE = 12.0
# Priors against the aperture problem, as along a plain sleeve: a part's two ends move alike, and
# each keeps its velocity. Each weighs as much as a sample with this gradient, in grey levels a
# pixel.
_SMOOTHNESS, _MOTION_PRIOR = 10.0, 4.0
_INCIDENCE = np.diff(np.eye(NODES)[END_NODES], axis=1)[:, 0]
_REGULARISER = np.kron(
    _SMOOTHNESS**2 * (_INCIDENCE.T @ _INCIDENCE) + _MOTION_PRIOR**2 * np.eye(NODES), np.eye(2)
)
# The gradient that noise and compression alone give to a textureless surface.
_GRADIENT_FLOOR = 1.5


def sample_points(joints: Floats) -> Floats:
    """(parts, samples, 2) on a person's joints (23, 2), and a little beyond each part's ends."""
    start, end = joints[ENDS.T]
    axis = end - start + [0, 1e-6]
    axis *= (_HALF_WIDTH / np.hypot(*axis.T))[:, None]
    points = (start - axis)[:, None] + _ALONG[:, None] * (end - start + 2 * axis)[:, None]
    return (points + _ACROSS[:, None] * axis[:, None, ::-1] * [1, -1]).astype(np.float32)


@long_kernel
def align(
    grey: Floats, points: Floats, template: Floats, visible: Mask, start: Floats, prior: Floats
) -> tuple[Floats, Floats]:
    """Gauss-Newton from `start`: the nodes' displacements, and each part's residual in pixels."""
    shift = start.copy()
    for _ in range(_MAX_ITERATIONS):
        hessian, gradient = _REGULARISER.copy(), np.zeros(shift.size)
        for i, j in np.ndindex(hessian.shape):
            gradient[i] += hessian[i, j] * (shift[j // 2, j % 2] - prior[j // 2, j % 2])
        residuals = _add_samples(grey, points, template, visible, shift, hessian, gradient)
        _solve(hessian, gradient)
        for i in range(shift.size):
            shift[i // 2, i % 2] -= gradient[i]
        if np.abs(gradient).max() < _TOLERANCE_PX:
            break
    return shift, residuals


@kernel
def _solve(matrix: Floats, vector: Floats) -> None:
    """Gauss-Jordan on a positive definite system, into `vector`. LAPACK is slow to load."""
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
    template: Floats,
    visible: Mask,
    shift: Floats,
    hessian: Floats,
    gradient: Floats,
) -> Floats:
    """Adds to the normal equations of one Gauss-Newton step. Returns each part's residual."""
    residuals = np.zeros(len(points))
    for part in range(len(points)):
        if not visible[part]:
            continue
        a, b = END_NODES[part, 0], END_NODES[part, 1]
        unknowns = (2 * a, 2 * a + 1, 2 * b, 2 * b + 1)
        squared_residuals = squared_gradients = 0.0
        for sample, far in enumerate(_ALONG):
            near = 1 - far
            x = points[part, sample, 0] + near * shift[a, 0] + far * shift[b, 0]
            y = points[part, sample, 1] + near * shift[a, 1] + far * shift[b, 1]
            x, y = min(max(x, 0.0), SIDE - 1.001), min(max(y, 0.0), SIDE - 1.001)
            i, j = int(y), int(x)
            upper = grey[i, j] + (x - j) * (grey[i, j + 1] - grey[i, j])
            lower = grey[i + 1, j] + (x - j) * (grey[i + 1, j + 1] - grey[i + 1, j])
            residual = upper + (y - i) * (lower - upper) - template[part, sample, 0]
            dx, dy = template[part, sample, 1], template[part, sample, 2]
            weight = 1 / (1 + (residual / _CAUCHY_SCALE) ** 2)
            jacobian = (near * dx, near * dy, far * dx, far * dy)
            for m in range(4):
                gradient[unknowns[m]] += weight * jacobian[m] * residual
                for n in range(4):
                    hessian[unknowns[m], unknowns[n]] += weight * jacobian[m] * jacobian[n]
            squared_residuals += residual**2
            squared_gradients += dx**2 + dy**2 + _GRADIENT_FLOOR**2
        residuals[part] = np.sqrt(squared_residuals / squared_gradients)
    return residuals
