"""A result that is open on a page."""

import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import kinevox
from kinevox.app.folder import Folder
from kinevox.app.history import History
from kinevox.app.stills import Stills, recording_in
from kinevox.core.hand import HAND_BONES, HAND_POINTS
from kinevox.core.skeleton import JOINTS
from kinevox.display.filming import as_filmed
from kinevox.formats.exports.selection import require_valid
from kinevox.report.contents import ResultView
from kinevox.report.packing import pack

_OPEN_RESULTS = 2  # as two tabs may compare takes, and a long one takes hundreds of megabytes


class Review:
    """Requests come on several threads. Whoever edits holds the `lock`."""

    def __init__(self, folder: Folder, path: Path) -> None:
        original = kinevox.load(path, mapped=True)
        require_valid(original, path)
        self.path, self.history, self.lock = path, History(folder, original), threading.Lock()
        self._folder, self._view = folder, ResultView(self.history.result)
        self._stills: Stills | None = None
        self._opening = threading.Lock()

    @property
    def view(self) -> ResultView:
        """Of the edited result."""
        with self.lock:
            if self._view.result is not self.history.result:
                self._view = ResultView(self.history.result)
            return self._view

    @property
    def stills(self) -> Stills:
        with self._opening:
            original = self.history.original
            self._stills = self._stills or Stills(original, recording_in(self._folder, original))
            return self._stills

    def motion(self, **more: Any) -> bytes:
        view = self.view
        return pack(view.header() | asdict(self.history.edits) | more, view.arrays())

    def frame(self, number: int) -> bytes:
        """Each camera's image together with its skeletons, so that they cannot get out of step."""
        result, images = self.history.result, self.stills.of(number)
        cameras, tracks, points = result.rig_in(number).cameras, [], []
        for camera, rows in (as_filmed(result, each, number) for each in cameras):
            joints = result.joints[rows].astype(float)
            if result.hands is not None:  # their points follow the body's
                joints = np.concatenate([joints, *result.hands[rows].swapaxes(0, 1)], 1)
            tracks.append(result.track[rows].tolist())
            # As shares of the image's width and height, from its corner.
            points.append((camera.project(joints) + 0.5) / camera.size)
        sides = () if result.hands is None else (0, 1)
        header = {
            "cameras": [camera.name for camera in cameras],
            "tracks": tracks,  # of each view, as one that dropped frames shows another moment
            "pointCount": points[0].shape[1],
            "fingers": [(JOINTS + side * HAND_POINTS + HAND_BONES).tolist() for side in sides],
            "found": self.stills.recording is not None,
        }
        return pack(header, images | {"points": np.concatenate(points, dtype=np.float32)})

    def close(self) -> None:
        if self._stills:
            self._stills.close()


class Reviews:
    """The latest results that were asked for. One whose file has changed is read again."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._open: dict[tuple[Path, int, int], Review] = {}

    def of(self, name: str) -> Review:
        path = self._folder.find(name)
        stat = path.stat()
        key = (path, stat.st_mtime_ns, stat.st_size)
        with self._lock:
            self._open[key] = review = self._open.pop(key, None) or Review(self._folder, path)
            if len(self._open) > _OPEN_RESULTS:
                self._open.pop(next(iter(self._open))).close()
            return review

    def close(self) -> None:
        for review in self._open.values():
            review.close()
