"""The 3D view: the floor, the cameras and the people, from a fixed spot above."""

import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import aimed_camera
from kinevox.core.result import Result
from kinevox.core.skeleton import root
from kinevox.display.drawing import draw_lines, draw_people

BACKGROUND = (24, 26, 32)
_GRID_COLOUR, _CAMERA_COLOUR = (62, 66, 78), (150, 155, 170)
_VIEW_ANGLE = np.radians(40)
_ELEVATION = np.radians(22)
_CAMERA_SYMBOL_M = 0.25
_MOST_GRID_LINES = 40


class SceneView:
    """Frames the floor that people use in the whole result, so that the picture holds still."""

    def __init__(self, result: Result, size: tuple[int, int]) -> None:
        rig = result.metadata.rig
        self._to_upright, upright = rig.to_upright, rig.upright()
        # Passers-by whom one camera sees in the distance would shrink everyone else.
        views = result.views.max(1, initial=0)
        well_seen = result.joints[views >= min(views.max(initial=0), 2)]
        places = root(self._upright(well_seen)) if len(result) else upright.centres
        low, high = np.percentile(places, [2, 98], axis=0)
        middle, reach = (low + high) / 2, float(np.linalg.norm(high - low)) / 2 + 1.3
        # From a little to the side of the first camera, which shows the depth that it cannot.
        heading = np.arctan2(*(upright.centres[0] - middle)[1::-1]) + 0.6
        away = np.array([np.cos(heading), np.sin(heading), np.tan(_ELEVATION)])
        eye = middle + away * reach / np.tan(_VIEW_ANGLE / 2)
        self._camera = aimed_camera("scene", eye, middle, _VIEW_ANGLE, size)
        self._backdrop = np.full((size[1], size[0], 3), BACKGROUND, np.uint8)
        draw_lines(self._backdrop, self._camera, _grid(middle, reach + 1), _GRID_COLOUR)
        for camera in upright.cameras:
            corners = camera.directions(np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]) * camera.size)
            corners = camera.centre + _CAMERA_SYMBOL_M * corners
            edges = [(corners[i], end) for i in range(4) for end in (corners[i - 1], camera.centre)]
            draw_lines(self._backdrop, self._camera, np.array(edges), _CAMERA_COLOUR)

    def draw(self, joints: Floats, tracks: Ints) -> Image:
        """People (P, 23, 3) on the calibration's axes."""
        canvas = self._backdrop.copy()
        draw_people(canvas, self._camera, self._upright(joints), tracks)
        return canvas

    def _upright(self, points: Floats) -> Floats:
        return points @ self._to_upright[:3, :3].T + self._to_upright[:3, 3]


def _grid(middle: Floats, reach: float) -> Floats:
    """(N, 2, 3): the sides of the floor's squares, a metre wide unless that would be too many."""
    step = np.ceil(2 * reach / _MOST_GRID_LINES)
    ticks = step * np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
    nodes = np.stack(np.meshgrid(ticks + round(middle[0]), ticks + round(middle[1]), [0]), -1)[
        :, :, 0
    ]
    sides = [np.stack([lines[:-1], lines[1:]], axis=2) for lines in (nodes, nodes.swapaxes(0, 1))]
    return np.concatenate(sides).reshape(-1, 2, 3)
