"""What an image format gives for one camera."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Protocol

from kinevox.core.arrays import Floats
from kinevox.core.image import AnyImage
from kinevox.formats.video.audio import Audio


class ImageSource(Protocol):
    """One camera's images.

    Frames are counted on the recording's clock, which runs at `fps`, and on which this camera's
    frame 0 was filmed at `offset_s`.
    """

    path: Path
    files: tuple[Path, ...]  # every file or folder that it reads
    size: tuple[int, int]  # width and height of the first image, as a player shows it
    stored_size: tuple[int, int]  # the same, before pixels that are not square are stretched
    fps: float | None  # the rate at which it was filmed; None if it has no clock
    quarter_turns: int  # counter-clockwise, by which a rotation tag rotates what is stored

    def times(self) -> Floats:
        """When each image was filmed, in seconds from the first. Empty if it has no clock."""

    def numbers(self, fps: float, offset_s: float = 0) -> Sequence[int] | None:
        """The frames that it should hold, or None if only decoding would tell."""

    def read(
        self, frames: range, fps: float, offset_s: float = 0
    ) -> Generator[tuple[int, AnyImage], None, None]:
        """The images that it has among `frames`, in order, each with its number."""

    def audio(self, max_s: float) -> Audio | None:
        """The start of its audio, if it has any."""

    def sped_up(self, factor: float) -> "ImageSource":
        """The same images, taken to have been filmed at `factor` times its rate."""


def size_of(image: AnyImage) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


def limited_size(size: tuple[int, int], longest_px: int) -> tuple[int, int]:
    """The size, scaled down if need be so that neither side exceeds `longest_px`."""
    scale = min(longest_px / max(size), 1)
    width, height = (max(round(side * scale), 1) for side in size)
    return width, height
