"""The 3D view: the floor, the cameras and the people, from a fixed viewpoint above."""

import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera, aimed_camera
from kinevox.core.result import Result
from kinevox.core.rig import Rig
from kinevox.core.skeleton import root
from kinevox.display.backdrop import blank_canvas
from kinevox.display.drawing import draw_lines, draw_people, project_scaled

_GRID_COLOUR, _CAMERA_COLOUR = (62, 66, 78), (150, 155, 170)
_VIEW_ANGLE = np.radians(40)
_ELEVATION = np.radians(22)
_CAMERA_SYMBOL_M = 0.25
_MAX_GRID_LINES = 40
_MAX_ROWS = 10_000  # of a result: enough to tell where its people go


class SceneView:
    """Frames the floor that people use in the whole result, so that the image holds still."""

    def __init__(self, result: Result, size: tuple[int, int]) -> None:
        self._rig = result.metadata.rig
        rig = self._rig.upright()
        roots = _roots(result) if len(result) else rig.centres
        low, high = np.percentile(roots, [2, 98], axis=0)
        middle, radius = (low + high) / 2, float(np.linalg.norm(high - low)) / 2 + 1.3
        # From a little to the side of the first camera, which shows the depth that it cannot.
        heading = np.arctan2(*(rig.centres[0] - middle)[1::-1]) + 0.6
        away = np.array([np.cos(heading), np.sin(heading), np.tan(_ELEVATION)])
        eye = middle + away * radius / np.tan(_VIEW_ANGLE / 2)
        self._camera = aimed_camera("scene", eye, middle, _VIEW_ANGLE, size)
        self._backdrop = blank_canvas(size)
        grid = project_scaled(size, self._camera, _grid(middle, radius + 1))
        draw_lines(self._backdrop, grid, _GRID_COLOUR)
        self._size, self._is_moving = size, bool(len(result.camera_path))
        if not self._is_moving:
            self._draw_cameras(self._backdrop, self._rig)

    def draw(self, joints: Floats, tracks: Ints, rig: Rig, hands: Floats | None = None) -> Image:
        """People (P, 23, 3) on the calibration's axes, and the cameras of their frame."""
        canvas = self._backdrop.copy()
        if self._is_moving:
            self._draw_cameras(canvas, rig)
        hands = None if hands is None else rig.upright_points(hands)
        draw_people(canvas, self._camera, rig.upright_points(joints), tracks, hands)
        return canvas

    def _draw_cameras(self, canvas: Image, rig: Rig) -> None:
        frustums = np.concatenate(list(map(_frustum, rig.upright().cameras)))
        draw_lines(canvas, project_scaled(self._size, self._camera, frustums), _CAMERA_COLOUR)


def _roots(result: Result) -> Floats:
    """(N, 3). Passers-by whom one camera sees in the distance would shrink everyone else."""
    # At random, as every nth row could be the same person's.
    rows = np.random.default_rng(0).permutation(len(result))[:_MAX_ROWS]
    views = result.views[rows].max(1)
    return result.metadata.rig.upright_points(
        root(result.joints[rows[views >= min(views.max(), 2)]])
    )


def _frustum(camera: Camera) -> Floats:
    """(8, 2, 3): the edges of a small pyramid that opens where the camera looks."""
    corners = camera.directions(np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]) * camera.size)
    corners = camera.centre + _CAMERA_SYMBOL_M * corners
    return np.array(
        [(corners[i], end) for i in range(4) for end in (corners[i - 1], camera.centre)]
    )


def _grid(middle: Floats, radius: float) -> Floats:
    """(N, 2, 3): the sides of the floor's squares, a metre wide unless that would be too many."""
    step = np.ceil(2 * radius / _MAX_GRID_LINES)
    ticks = step * np.arange(-np.ceil(radius / step), np.ceil(radius / step) + 1)
    x, y = np.meshgrid(ticks + round(middle[0]), ticks + round(middle[1]))
    nodes = np.dstack([x, y, np.zeros_like(x)])
    sides = [np.stack([lines[:-1], lines[1:]], axis=2) for lines in (nodes, nodes.swapaxes(0, 1))]
    return np.concatenate(sides).reshape(-1, 2, 3)
