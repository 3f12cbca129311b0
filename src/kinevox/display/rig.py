"""A rig's floor plan: its cameras, the area that they cover, and where the people went."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image
from kinevox.core.colours import track_colour
from kinevox.core.result import Result
from kinevox.core.rig import Rig
from kinevox.core.skeleton import root
from kinevox.display.drawing import BACKGROUND, WHITE, draw_text, save_image

_SIDE_PX, _CELLS = 900, 300
# A camera covers a floor point if it sees these heights above it: an adult's knees and shoulders.
_HEIGHTS_M = (0.5, 1.4)
_MARGIN = 1.3  # the plan's side against that of the cameras and the people
_MIN_SIDE_M = 8.0
_SHADES = np.array([BACKGROUND, (40, 48, 66), (42, 84, 96), (52, 122, 104)], np.uint8)
_LEGEND = ("one camera", "two", "three or more")
_GRID_COLOUR, _FAULT_COLOUR = (84, 90, 102), (255, 90, 80)
_SYMBOL_PX = 34


class FloorPlan:
    """A square around the cameras and the people, seen from above."""

    def __init__(self, rig: Rig, result: Result | None, faulty: Collection[str]) -> None:
        """The `faulty` cameras are marked, and add no coverage."""
        self._cameras, self._faulty = rig.upright().cameras, faulty
        self._roots: Floats = np.zeros((0, 2))
        self._tracks = np.zeros(0, int)
        if result:
            self._roots = rig.upright_points(root(result.joints))[:, :2]
            self._tracks = result.track
        positions = np.vstack([rig.upright().centres[:, :2], self._roots])
        self._side = max(_MARGIN * float(np.ptp(positions, axis=0).max()), _MIN_SIDE_M)
        self._top_left = (positions.min(0) + positions.max(0) + [-self._side, self._side]) / 2
        steps = (np.arange(_CELLS) + 0.5) * self._side / _CELLS
        axes = self._top_left[0] + steps, self._top_left[1] - steps, _HEIGHTS_M
        points = np.stack(np.meshgrid(*axes), axis=-1)
        self._coverage = np.zeros((_CELLS, _CELLS), int)
        for camera in self._cameras:
            self._coverage += camera.sees(points).all(-1) & (camera.name not in faulty)

    def area(self, cameras: int) -> float:
        """The square metres of the plan that at least so many cameras cover."""
        return float((self._coverage >= cameras).mean()) * self._side**2

    def save(self, path: Path) -> None:
        """In the image format that the extension names."""
        save_image(self.draw(), path)

    def draw(self) -> Image:
        shades = _SHADES[np.minimum(self._coverage, len(_SHADES) - 1)]
        canvas = shades.repeat(_SIDE_PX // _CELLS, 0).repeat(_SIDE_PX // _CELLS, 1)
        step = 10 ** np.ceil(np.log10(self._side / 50))
        first = self._pixels(np.round(self._top_left / step) * step)
        for x, y in first + np.arange(0, self._side + step, step)[:, None] / self._metres_per_px:
            cv2.line(canvas, (round(x), 0), (round(x), _SIDE_PX), _GRID_COLOUR)
            cv2.line(canvas, (0, round(y)), (_SIDE_PX, round(y)), _GRID_COLOUR)
        for position, track in zip(self._pixels(self._roots).tolist(), self._tracks, strict=True):
            cv2.circle(canvas, position, 2, track_colour(int(track)), -1, cv2.LINE_AA)
        for camera in self._cameras:
            colour = _FAULT_COLOUR if camera.name in self._faulty else WHITE
            sides = camera.directions(np.array([[0, 0.5], [1, 0.5]]) * camera.size)[:, :2]
            ends = camera.centre[:2] + _SYMBOL_PX * self._metres_per_px * np.vstack([[0, 0], sides])
            corners = self._pixels(ends)
            cv2.polylines(canvas, [corners], True, colour, 2, cv2.LINE_AA)
            x, y = corners[0].tolist()
            draw_text(
                canvas, camera.name, (x - 20, y + (22 if y > corners[:, 1].mean() else -12)), colour
            )
        draw_text(canvas, f"From above, in squares of {step:g} m. Covered by:", (10, 22))
        for row, (words, shade) in enumerate(zip(_LEGEND, _SHADES[1:], strict=True)):
            canvas[33 + 22 * row : 51 + 22 * row, 9:27] = WHITE
            canvas[34 + 22 * row : 50 + 22 * row, 10:26] = shade
            draw_text(canvas, words, (34, 48 + 22 * row))
        return canvas

    @property
    def _metres_per_px(self) -> float:
        return self._side / _SIDE_PX

    def _pixels(self, positions: Floats) -> np.ndarray:
        return np.round((positions - self._top_left) * [1, -1] / self._metres_per_px).astype(
            np.int32
        )
