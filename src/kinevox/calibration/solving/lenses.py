"""The lenses of a calibration file, for the cameras of a recording that has none."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints, pictures
from kinevox.formats.calibrations import read_lenses
from kinevox.formats.calibrations.calibration import Entry
from kinevox.formats.footage import Footage, listed, pair, recognise
from kinevox.formats.pictures.source import PictureSource
from kinevox.formats.recording import Recording
from kinevox.formats.sizes import fit_to_footage

# Keypoints stray outside a picture, but not to this many times its size.
_STRAY = 1.3


def pictures_of(recording: Recording) -> list[Footage[PictureSource] | None]:
    """Each view's video or folder of images, also where its keypoints are read from files."""
    paths = {*recording.videos, *map(Path, recording.sources.values())}
    paired = pair(recording.rig.names, recognise(sorted(paths), pictures.FORMATS))
    return [paired.get(name) for name in recording.rig.names]


def with_lenses(recording: Recording, path: Path) -> Recording:
    """Lenses pair with the footage by name. A file with only one serves every camera."""
    lenses = {lens.name: lens for lens in read_lenses(path)}
    sources = [Path(recording.sources[name]) for name in recording.rig.names]
    footage = [*recognise(sources, keypoints.FORMATS), *recognise(sources, pictures.FORMATS)]
    paired = {item.path: lenses[name] for name, item in pair(list(lenses), footage).items()}
    cameras = []
    for camera, source, filmed in zip(
        recording.rig.cameras, sources, pictures_of(recording), strict=True
    ):
        lens = next(iter(lenses.values())) if len(lenses) == 1 else paired.get(source)
        if lens is None:
            raise KinevoxError(
                f"{path} has no lens for camera {camera.name}, only for {listed(list(lenses))}. "
                "Name the footage after those, or choose the cameras with --cameras."
            )
        lens = _fitted(replace(lens, name=camera.name), camera, filmed, path)
        cameras.append(replace(lens, rotation=camera.rotation, translation=camera.translation))
    rig = replace(recording.rig, cameras=tuple(cameras), unknown=recording.rig.unknown - {"lenses"})
    return replace(recording, rig=rig)


def _fitted(
    lens: Camera, stand_in: Camera, filmed: Footage[PictureSource] | None, path: Path
) -> Camera:
    guessed = np.allclose(lens.size, 2 * lens.matrix[:2, 2], rtol=0, atol=1)
    if filmed:
        return fit_to_footage(Entry(lens, sized=not guessed), filmed.open(), None)[0]
    if (np.divide(stand_in.size, lens.size) > _STRAY).any():
        raise KinevoxError(
            f"The keypoints of camera {lens.name} lie far outside the {lens.size[0]}x"
            f"{lens.size[1]} picture that {path} describes. Give lenses for pictures of the size "
            "and direction that they were detected in."
        )
    width, height = np.maximum(lens.size, stand_in.size).tolist() if guessed else lens.size
    return replace(lens, size=(width, height))
