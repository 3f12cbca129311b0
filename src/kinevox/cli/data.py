"""The data that `train` and `evaluate` take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

if TYPE_CHECKING:
    from kinevox.formats.datasets import Dataset
    from kinevox.training.motions import MotionBank

Cameras = Annotated[str | None, Option(metavar="A,B", help="Use only these cameras.")]


def camera_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def open_data(
    path: Path, split: Literal["train", "val", "test"], cameras: str | None
) -> "MotionBank | Dataset":
    """A motion bank, a public data set, or a result with its footage. Only a bank has `val`."""
    from kinevox.training.motions import MotionBank

    if MotionBank.is_in(path):
        return MotionBank.load(path, split)
    from kinevox.formats.datasets import open_dataset

    return open_dataset(path, "train" if split == "train" else "test", camera_names(cameras))
