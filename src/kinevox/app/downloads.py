"""Exports of an edited result, written among the app's records for the browser to fetch."""

import os
import secrets
import shutil
import threading
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import kinevox
from kinevox.app.folder import Folder
from kinevox.app.review import Review
from kinevox.core.errors import KinevoxError
from kinevox.outputs import export_endings
from kinevox.runner.batch.report import relaying

_KIND = "exports"
_KEPT = 8  # exports, of which a browser may still be fetching some
# Each ending's group, title and use. One that is lacking here is offered all the same.
_DESCRIPTIONS = {
    ".html": ("Share", "Report", "One file that opens offline, and prints"),
    ".mp4": ("Share", "Video", "The footage with skeletons, and in 3D"),
    ".png": ("Share", "Image", "The video's first frame with anyone in it"),
    ".pdf": ("Share", "Plot of angles", "For print"),
    ".svg": ("Share", "Plot of angles", "To edit"),
    "-angles.png": ("Share", "Plot of angles", "For slides"),
    ".mot": ("Biomechanics", "OpenSim motion", "Joint angles, with a scaled model"),
    ".trc": ("Biomechanics", "OpenSim markers", "For your own inverse kinematics"),
    ".c3d": ("Biomechanics", "C3D", "Markers and events, for Visual3D"),
    ".glb": ("Animation", "glTF", "For Blender and game engines"),
    ".fbx": ("Animation", "FBX", "For Unity and Unreal. It needs Blender"),
    ".bvh": ("Animation", "BVH", "A skeleton's motion"),
    "-summary.csv": ("Tables", "Summary", "A row of means for each person"),
    "-angles.csv": ("Tables", "Joint angles", "A row for each frame"),
    "-gait.csv": ("Tables", "Strides", "Times, lengths and speeds"),
    "-cycles.csv": ("Tables", "Gait cycles", "Angles over each stride"),
    "-repetitions.csv": ("Tables", "Repetitions", "Squats, rises and jumps"),
    "-com.csv": ("Tables", "Centre of mass", "A row for each frame"),
    ".csv": ("Data", "Joint positions", "A row for each joint and frame"),
    ".json": ("Data", "JSON", "For other programs"),
    ".npz": ("Data", "Result", "With the edits, for kinevox and NumPy"),
    ".rrd": ("Data", "Rerun", "For its viewer"),
}
_SYNONYMS = (".jpg", ".jpeg", "-angles.jpg")  # of the PNGs


@dataclass(frozen=True)
class ExportRequest:
    ending: str
    track: int | None = None  # whom a format for one person holds


def formats() -> list[dict[str, Any]]:
    """Every export that `kinevox.save` has."""
    endings = {key: solo for key, solo in export_endings().items() if key not in _SYNONYMS}
    described = _DESCRIPTIONS | {
        ending: ("Data", ending.rpartition(".")[2].upper(), "")
        for ending in endings
        if ending not in _DESCRIPTIONS
    }
    return [
        {"ending": ending, "solo": endings[ending], "group": group, "title": title, "use": use}
        for ending, (group, title, use) in described.items()
        if ending in endings
    ]


class Downloads:
    """One export is written at a time."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._files: dict[str, list[Path]] = {}
        self.progress: float | None = None  # of the export at hand, from 0 to 1, if it says
        self._cancelled = False
        self.close()

    def write(self, review: Review, request: ExportRequest) -> dict[str, Any]:
        """The files' addresses and names, the one that was asked for first, and what was said."""
        endings, result = export_endings(), review.history.result
        if request.ending not in endings:
            raise KinevoxError(f"There is no such export. Choose from {', '.join(endings)}.")
        if endings[request.ending] and request.track is not None:
            result = kinevox.only_tracks(result, [request.track])
        if not (recording := review.stills.recording):  # or `save` would look outside the folder
            result = replace(result, metadata=replace(result.metadata, sources={}))
        key, said = secrets.token_hex(8), list[str]()
        path = self._folder.own(_KIND, key) / f"{review.path.stem}{request.ending}"
        like = Path(f"take{request.ending}")  # as the stem's last word could pick another format

        def advance(done: int) -> None:
            if self._cancelled:
                raise KinevoxError("The export was stopped.")
            self.progress = done / len(result.processed_frames)

        with self._lock:
            self.progress, self._cancelled = None, False
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    with relaying(said.append):
                        kinevox.save(result, path, recording, advance, like=like)
                except KinevoxError as error:
                    raise KinevoxError(_by_name(str(error), path)) from error
            said += dict.fromkeys(f"Warning: {warning.message}" for warning in caught)
            self._files[key] = files = [path, *sorted({*path.parent.iterdir()} - {path})]
            if len(self._files) > _KEPT:
                shutil.rmtree(self._files.pop(next(iter(self._files)))[0].parent, True)
        return {
            "files": [{"name": f.name, "address": f"file/{key}/{n}"} for n, f in enumerate(files)],
            "said": [self._folder.shortened(_by_name(text, path)) for text in said],
        }

    def file(self, key: str, number: int) -> Path:
        if number >= len(files := self._files.get(key, [])):
            raise KinevoxError("That file is no longer kept. Export it again.")
        return files[number]

    def cancel(self) -> None:
        """Stop the export at hand, if it is one that reports its progress."""
        self._cancelled = True

    def close(self) -> None:
        shutil.rmtree(self._folder.own(_KIND), ignore_errors=True)


def _by_name(message: str, path: Path) -> str:
    return message.replace(f"{path.parent}{os.sep}", "")
