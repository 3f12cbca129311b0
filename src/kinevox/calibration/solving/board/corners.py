"""Finds a board's corners in pictures, through OpenCV."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle

import cv2
import numpy as np

from kinevox.calibration.solving.board.description import Board
from kinevox.core.arrays import Floats, Image

# Each holds the smaller dictionaries of its family.
_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL")
_MARKER_SHARE = 0.72  # of a square. It only guides the search for the corners between markers.
_FEWEST_CORNERS = 6
_SUBPIXEL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.005)

Finder = Callable[[np.ndarray], Floats]  # a grey picture to corners (K, 2), NaN where unseen


class CornerFinder:
    """Tries what the description leaves open, a little in each picture, until a board shows.

    That is a ChArUco board's dictionary, which side comes first and OpenCV's older layout, or
    whether a chessboard was counted by its squares or by its inner corners.
    """

    def __init__(self, board: Board) -> None:
        self.board = board  # as it turned out to be
        self._find: Finder | None = None
        self._guesses = cycle(_charucos(board) if board.charuco else _chessboards(board))

    @property
    def settled(self) -> bool:
        return self._find is not None

    def find(self, image: Image) -> Floats | None:
        """(K, 2) pixels, NaN where unseen. None if too little of the board shows."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        if self._find is None:
            for board, find in next(self._guesses):
                if 2 * np.isfinite(find(grey)[:, 0]).sum() > len(board.corners):
                    self.board, self._find = board, find
                    break
            else:
                return None
        corners = self._find(grey)
        seen = self.board.corners[np.isfinite(corners[:, 0]), :2]
        enough = len(seen) >= min(_FEWEST_CORNERS, len(corners))
        # A line of corners, even with one beside it, does not fix a pose.
        spread = enough and all((np.unique(a, return_counts=True)[1] > 1).sum() > 1 for a in seen.T)
        return corners if spread else None


def _charucos(board: Board) -> list[list[tuple[Board, Finder]]]:
    layouts = dict.fromkeys(
        (each, older and each.rows % 2 == 0)
        for each in (board, replace(board, columns=board.rows, rows=board.columns))
        for older in (False, True)
    )
    return [
        [(each, _charuco(each, name, older)) for each, older in layouts] for name in _DICTIONARIES
    ]


def _charuco(board: Board, dictionary: str, older: bool) -> Finder:
    markers = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{dictionary}"))
    pattern = cv2.aruco.CharucoBoard((board.columns, board.rows), 1, _MARKER_SHARE, markers)
    pattern.setLegacyPattern(older)
    detector = cv2.aruco.CharucoDetector(pattern)

    def find(grey: np.ndarray) -> Floats:
        corners = np.full((len(board.corners), 2), np.nan)
        pixels, which, _, _ = detector.detectBoard(grey)
        if which is not None:
            corners[which.ravel().astype(int)] = pixels.reshape(-1, 2)
        return corners

    return find


def _chessboards(board: Board) -> list[list[tuple[Board, Finder]]]:
    # The larger first: a part of a board can pass for a smaller one, but never the reverse.
    counted = replace(board, columns=board.columns + 1, rows=board.rows + 1), board
    return [[(each, partial(_chessboard, each)) for each in counted]]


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
