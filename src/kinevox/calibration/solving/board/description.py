"""A calibration board, as a user describes it."""

import re
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError

_UNITS_M = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "inch": 0.0254, "inches": 0.0254}
_LENGTH = re.compile(rf"(\d*[.,]?\d+)\s*({'|'.join(_UNITS_M)})\b")
_COUNTS = re.compile(r"(\d{1,3})\s*[x*\N{MULTIPLICATION SIGN}]\s*(\d{1,3})\b")
_KIND = re.compile(r"charuco|(?:chess|checker|chequer) ?board")
_SQUARES = (3, 40)  # along a side
_SQUARE_M = (0.002, 1.0)
_LONGEST_TEXT = 200


@dataclass(frozen=True)
class Board:
    charuco: bool
    columns: int  # of squares
    rows: int
    square_m: float

    @classmethod
    def parse(cls, text: str) -> "Board":
        """From words such as "charuco 7x5 40mm" or "chessboard 10x7 2.5 cm", in any order."""
        rest, parts = text.lower()[: _LONGEST_TEXT + 1], []
        for pattern in (_KIND, _COUNTS, _LENGTH):
            parts.append(pattern.search(rest))
            rest = pattern.sub(" ", rest, count=1)
        kind, counts, length = parts
        if not (kind and counts and length) or rest.strip(" ,:;\t") or len(text) > _LONGEST_TEXT:
            raise KinevoxError(
                f"--board {text[:_LONGEST_TEXT]!r} is not understood. Give its kind, its squares "
                'and the side of one in mm, cm, m or in: "charuco 7x5 40mm" or '
                '"chessboard 10x7 25mm".'
            )
        square_m = float(length[1].replace(",", ".")) * _UNITS_M[length[2]]
        board = cls(kind[0] == "charuco", int(counts[1]), int(counts[2]), square_m)
        board._check(text)
        return board

    def __str__(self) -> str:
        kind = "ChArUco board" if self.charuco else "chessboard"
        return f"{kind} of {self.columns}x{self.rows} squares of {1000 * self.square_m:g} mm"

    @property
    def corners(self) -> Floats:
        """(K, 3) metres about the middle: the inner corners, row by row. Z points inwards."""
        rows, columns = np.indices((self.rows - 1, self.columns - 1)).reshape(2, -1)
        corners = self.square_m * np.column_stack([columns, rows, 0 * rows])
        return corners - corners.mean(0)

    def _check(self, text: str) -> None:
        fewest = _SQUARES[0] + (not self.charuco)
        if not all(fewest <= count <= _SQUARES[1] for count in (self.columns, self.rows)):
            raise KinevoxError(
                f"--board {text!r}: a side must have {fewest} to {_SQUARES[1]} squares."
            )
        if not _SQUARE_M[0] <= self.square_m <= _SQUARE_M[1]:
            raise KinevoxError(
                f"--board {text!r}: no board has squares of {self.square_m:g} m. Check the unit."
            )
        if not self.charuco and (self.columns + self.rows) % 2 == 0:
            raise KinevoxError(
                f"A {self} looks the same upside down, so cameras cannot agree on its corners. "
                "Use one with an odd and an even number of squares, or a ChArUco board."
            )
