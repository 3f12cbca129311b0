"""Finds a board's corners in images, through OpenCV."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from typing import Any

import cv2
import numpy as np

from kinevox.calibration.solving.board.description import Board
from kinevox.core.arrays import Floats, Image

# Each holds the smaller dictionaries of its family.
_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL")
_MARKER_SHARE = 0.72  # of a square. It only guides the search for the corners between markers.
_FEWEST_CORNERS = 6
_SUBPIXEL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.005)

CornerSearch = Callable[[np.ndarray], Floats]  # a grey image to corners (K, 2), NaN where unseen
# One step of the search: the board and its finder, if it shows in a grey image.
Guess = Callable[[np.ndarray], tuple[Board, CornerSearch] | None]


class CornerFinder:
    """Tries what the description leaves open, a little in each image, until a board shows.

    That is a ChArUco board's dictionary, which side comes first, OpenCV's legacy pattern and
    inverted colours, or whether a chessboard was counted by its squares or by its inner corners.
    """

    def __init__(self, board: Board) -> None:
        self.board = board  # as it turned out to be
        self._find: CornerSearch | None = None
        self._guesses: Iterator[Guess] = cycle(
            [partial(_guess_charuco, board, name) for name in _DICTIONARIES]
            if board.charuco
            else [partial(_guess_chessboard, board)]
        )

    @property
    def settled(self) -> bool:
        return self._find is not None

    def find(self, image: Image) -> Floats | None:
        """(K, 2) pixels, NaN where unseen. None if too little of the board shows."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        if self._find is None:
            if (guessed := next(self._guesses)(grey)) is None:
                return None
            self.board, self._find = guessed
        corners = self._find(grey)
        return corners if _fixes_a_pose(self.board, corners) else None


def _mostly_seen(corners: Floats) -> bool:
    return bool(np.isfinite(corners[:, 0]).mean() > 0.5)


def _fixes_a_pose(board: Board, corners: Floats) -> bool:
    seen = board.corners[np.isfinite(corners[:, 0]), :2]
    enough = len(seen) >= min(_FEWEST_CORNERS, len(corners))
    # A line of corners, even with one beside it, does not.
    return enough and all((np.unique(a, return_counts=True)[1] > 1).sum() > 1 for a in seen.T)


def _guess_charuco(board: Board, name: str, grey: np.ndarray) -> tuple[Board, CornerSearch] | None:
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))
    layouts = dict.fromkeys(
        (each, legacy and each.rows % 2 == 0)
        for each in (board, replace(board, columns=board.rows, rows=board.columns))
        for legacy in (False, True)
    )
    for inverted, mirrored in product((False, True), repeat=2):
        plain = _as_generated(grey, inverted, mirrored)
        # The markers take nearly all the time, and are the same for every layout.
        outlines, ids, _ = cv2.aruco.ArucoDetector(dictionary).detectMarkers(plain)
        for each, legacy in layouts if ids is not None else ():
            pattern = cv2.aruco.CharucoBoard(
                (each.columns, each.rows), 1, _MARKER_SHARE, dictionary
            )
            pattern.setLegacyPattern(legacy)
            detector = cv2.aruco.CharucoDetector(pattern)
            if _mostly_seen(_charuco(each, detector, plain, markerCorners=outlines, markerIds=ids)):
                return each, partial(_either_side, each, detector, inverted)
    return None


def _either_side(
    board: Board, detector: cv2.aruco.CharucoDetector, inverted: bool, grey: np.ndarray
) -> Floats:
    """A two-sided board has its mirror image on the back, so both sides have the same corners."""
    corners = _charuco(board, detector, _as_generated(grey, inverted, False))
    if not _fixes_a_pose(board, corners):
        corners = _charuco(board, detector, _as_generated(grey, inverted, True))
        corners[:, 0] = grey.shape[1] - 1 - corners[:, 0]
    return corners


def _as_generated(grey: np.ndarray, inverted: bool, mirrored: bool) -> np.ndarray:
    """The image in which such a print looks like the pattern that OpenCV generates."""
    grey = cv2.bitwise_not(grey) if inverted else grey
    return cv2.flip(grey, 1) if mirrored else grey


def _charuco(
    board: Board, detector: cv2.aruco.CharucoDetector, grey: np.ndarray, **markers: Any
) -> Floats:
    corners = np.full((len(board.corners), 2), np.nan)
    pixels, which, _, _ = detector.detectBoard(grey, **markers)
    if which is not None:
        corners[which.ravel().astype(int)] = pixels.reshape(-1, 2)
    return corners


def _guess_chessboard(board: Board, grey: np.ndarray) -> tuple[Board, CornerSearch] | None:
    # The larger first: a part of a board can pass for a smaller one, but never the reverse.
    for each in replace(board, columns=board.columns + 1, rows=board.rows + 1), board:
        if _mostly_seen(_chessboard(each, grey)):
            return each, partial(_chessboard, each)
    return None


def _chessboard(board: Board, grey: np.ndarray) -> Floats:
    shape = board.columns - 1, board.rows - 1
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
    found, pixels = cv2.findChessboardCorners(grey, shape, flags=flags)
    if not found:
        return np.full((len(board.corners), 2), np.nan)
    grid = pixels.reshape(*shape[::-1], 2)
    nearest = min(np.linalg.norm(np.diff(grid, axis=axis), axis=-1).min() for axis in (0, 1))
    reach = int(np.clip(nearest / 3, 2, 10))
    grid = cv2.cornerSubPix(grey, pixels, (reach, reach), (-1, -1), _SUBPIXEL).reshape(grid.shape)
    # OpenCV starts from any corner. Every camera must start from the same: seen from the front,
    # and with a dark square first.
    if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
        grid = grid[::-1]
    x, y = ((grid[:-1, :-1] + grid[1:, 1:]) / 2).round().astype(int).transpose(2, 0, 1)
    first_colour = np.indices(x.shape).sum(0) % 2 == 0
    if grey[y, x][first_colour].mean() > grey[y, x][~first_colour].mean():
        grid = grid[::-1, ::-1]
    return grid.reshape(-1, 2).astype(float)
