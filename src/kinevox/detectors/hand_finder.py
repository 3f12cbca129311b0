"""Looks for hands at the wrists of known bodies, and follows them from frame to frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.camera import Camera
from kinevox.core.frame import Frame
from kinevox.core.skeleton import ELBOWS, WRISTS
from kinevox.core.threads import spread
from kinevox.detectors.crop import Crop
from kinevox.detectors.hand_landmarks import HandLandmarker, Landmarks, crop_around
from kinevox.hands.model import HAND_LENGTH_M
from kinevox.hands.sightings import HAND_SIGHTING, arm_size, owners

# A hand is read in the views that show it largest, and only if it is long enough to have fingers.
_MOST_VIEWS, LEAST_LENGTH_PX = 4, 24
# A rough crop is centred this share of the forearm past the wrist, and is so many hands wide.
_PAST_WRIST, _ROUGH_LENGTHS = 0.3, 1.6
# MediaPipe's own threshold, and the presence below which a second crop is worth its time.
_MIN_PRESENCE, _SURE_PRESENCE = 0.5, 0.9
_FOLLOWED_S = 0.11  # a hand can turn over in any longer time

_Key = tuple[int, int, int]  # track, side, view


@dataclass(frozen=True, eq=False)
class HandMemory:
    """All that a finder carries from one frame to the next."""

    time: float = 0.0
    crops: dict[_Key, Crop] = field(default_factory=dict)  # with centres from the body's wrist


@dataclass(frozen=True, eq=False)
class _Wrist:
    """In one view."""

    owner: int  # as `owners` numbers them
    pixel: Floats
    rough: Crop


class HandFinder:
    def __init__(self) -> None:
        self._model, self.memory = HandLandmarker(), HandMemory()

    def find(
        self, frame: Frame, tracks: Ints, joints: Floats, cameras: Sequence[Camera]
    ) -> np.ndarray:
        """Records of `HAND_SIGHTING`, for people (P, 23, 3) in the world of the `cameras`."""
        cameras = [_fitted(camera, frame, view) for view, camera in enumerate(cameras)]
        wrists = dict(_wrists(frame, tracks, joints, cameras))
        keys = {(wrist.owner, key[2]): key for key, wrist in wrists.items()}
        earlier = self.memory.crops if frame.time - self.memory.time <= _FOLLOWED_S else {}
        hands: list[Landmarks] = []

        def read(crops: dict[_Key, Crop | None]) -> dict[_Key, Landmarks]:
            """The best hand so far of each wrist, whichever crop it was found in."""
            jobs = [(crop, wrists[key].rough) for key, crop in crops.items()]
            read = spread(partial(self._read, frame), jobs)
            hands.extend(hand for hand in read if hand.presence > _MIN_PRESENCE)
            owner = owners(_records(frame, hands, cameras), joints, cameras).tolist()
            pairs = zip(owner, hands, strict=True)
            return {keys[own, hand.view]: hand for own, hand in pairs if (own, hand.view) in keys}

        found = read(
            {
                key: _moved(earlier[key], own.pixel) if key in earlier else None
                for key, own in wrists.items()
            }
        )
        # A doubtful hand gets the other kind of crop: the forearm's, or else its own.
        again = {
            key: None if key in earlier else crop_around(found[key])
            for key in wrists
            if (found[key].presence < _SURE_PRESENCE if key in found else key in earlier)
        }
        found = read(again) if again else found
        crops = {key: _moved(crop_around(hand), -wrists[key].pixel) for key, hand in found.items()}
        self.memory = HandMemory(frame.time, crops)
        return _records(frame, [*found.values()], cameras)

    def _read(self, frame: Frame, crops: tuple[Crop | None, Crop]) -> Landmarks:
        exact, rough = crops
        return self._model.estimate(frame.images, exact or self._model.recrop(frame.images, rough))


def _moved(crop: Crop, pixels: Floats) -> Crop:
    return replace(crop, centre=crop.centre + pixels)


def _fitted(camera: Camera, frame: Frame, view: int) -> Camera:
    """Footage beside keypoint files may have another resolution than they do."""
    image = frame.images[view] if frame.images else None
    if image is None or image.shape[1::-1] == camera.size:
        return camera
    height, width = image.shape[:2]
    return camera.resized((width, height), width / camera.size[0], height / camera.size[1])


def _wrists(
    frame: Frame, tracks: Ints, joints: Floats, cameras: Sequence[Camera]
) -> Iterator[tuple[_Key, _Wrist]]:
    """Those that are worth a crop."""
    wrists, elbows = (joints[:, pair].reshape(-1, 3).astype(float) for pair in (WRISTS, ELBOWS))
    centres = wrists + _PAST_WRIST * (wrists - elbows)
    lengths_px = np.zeros((len(wrists), len(cameras)))
    for view, (image, camera) in enumerate(zip(frame.images, cameras, strict=False)):
        if image is not None:
            px_per_m = camera.matrix[0, 0] / np.linalg.norm(wrists - camera.centre, axis=1)
            lengths_px[:, view] = camera.sees(centres) * px_per_m
    lengths_px *= HAND_LENGTH_M * arm_size(joints).repeat(2)[:, None]
    for owner, lengths in enumerate(lengths_px):
        for view in np.argsort(-lengths, kind="stable")[:_MOST_VIEWS].tolist():
            wrist, centre = cameras[view].project(np.array([wrists[owner], centres[owner]]))
            if lengths[view] >= LEAST_LENGTH_PX and np.linalg.norm(centre - wrist) > 0:
                up = unit(centre - wrist) * _ROUGH_LENGTHS * lengths[view] / 2
                key = int(tracks[owner // 2]), owner % 2, view
                yield key, _Wrist(owner, wrist, Crop(view, centre, up))


def _records(frame: Frame, hands: Sequence[Landmarks], cameras: Sequence[Camera]) -> np.ndarray:
    records = np.zeros(len(hands), HAND_SIGHTING)
    for index, hand in enumerate(hands):
        slopes = cameras[hand.view].normalised(hand.pixels)
        records[index] = frame.number, hand.view, slopes, hand.depths, hand.presence, hand.right
    return records
