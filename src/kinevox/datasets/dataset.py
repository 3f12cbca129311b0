"""What every data set's reader gives."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, overload

import numpy as np

from kinevox.core.labelled import LabelledImage
from kinevox.formats.cameras import resolve_camera

Split = Literal["train", "test"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One split. It holds no file open, so it can be pickled and shared between processes.

    Each image has a labelled person. A row with a box and no keypoints marks people who are
    there but have no labels: it is neither a sample nor background.
    """

    name: str
    images: Sequence[LabelledImage]
    scored: tuple[int, ...] = ()  # the joints that it labels in 3D


@dataclass(frozen=True)
class DatasetFormat:
    """One publisher's layout."""

    description: str  # its name, and the file that it is known by
    recognises: Callable[[Path], bool]
    open: Callable[[Path, Split, Sequence[str] | None], Dataset]


class LazyImages(Sequence[LabelledImage]):
    """Builds each image on demand, from a few large arrays that workers can share."""

    @abstractmethod
    def image(self, index: int) -> LabelledImage:
        """`index` is from 0 and in range."""

    @overload
    def __getitem__(self, index: int) -> LabelledImage: ...
    @overload
    def __getitem__(self, index: slice) -> list[LabelledImage]: ...
    def __getitem__(self, index: int | slice) -> LabelledImage | list[LabelledImage]:
        chosen = range(len(self))[index]
        return list(map(self.image, chosen)) if isinstance(chosen, range) else self.image(chosen)


class Concatenated(LazyImages):
    """Several sequences of images, end to end."""

    def __init__(self, parts: Iterable[LazyImages]) -> None:
        self._parts = list(parts)
        self._starts = np.cumsum([0, *map(len, self._parts)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def image(self, index: int) -> LabelledImage:
        part = int(np.searchsorted(self._starts, index, side="right")) - 1
        return self._parts[part].image(index - int(self._starts[part]))


def chosen_cameras(
    path: Path, requested: Sequence[str] | None, known: Sequence[str], default: Sequence[str] = ()
) -> list[str]:
    """The cameras to read, by the data set's own names and in its order."""
    chosen = {resolve_camera(name, known, path) for name in requested or default or known}
    return [name for name in known if name in chosen]
