import json
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from kinevox.core.skeleton import COCO_JOINTS, JOINT_NAMES, LEFT_HIP, LEFT_SHOULDER

# Each skeleton as its makers list it, written out apart from the product's index tables.
_FEET = "left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel"
_ARMS = "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
_LEGS = "right_hip right_knee right_ankle left_hip left_knee left_ankle"
_FACE = "right_eye left_eye right_ear left_ear"
_COCO = " ".join(JOINT_NAMES[:COCO_JOINTS])
SKELETONS = {
    "COCO-17": _COCO,
    "COCO-18": f"{_ARMS} {_LEGS} {_FACE}",
    "BODY_25": f"{_ARMS} pelvis {_LEGS} {_FACE} {_FEET}",
    "BODY_25B": f"{_COCO} neck head {_FEET}",
    "Halpe-26": f"{_COCO} head neck pelvis left_big_toe right_big_toe left_small_toe "
    "right_small_toe left_heel right_heel",
    "COCO-WholeBody": f"{_COCO} {_FEET}" + " head" * 110,
    "MediaPipe": "nose head left_eye head head right_eye head left_ear right_ear head head "
    + " ".join(JOINT_NAMES[LEFT_SHOULDER:LEFT_HIP])
    + " head" * 6
    + " "
    + " ".join(JOINT_NAMES[LEFT_HIP:COCO_JOINTS])
    + " left_heel right_heel left_big_toe right_big_toe",
    "Human3.6M": f"pelvis {_LEGS} pelvis neck nose head left_shoulder left_elbow left_wrist "
    "right_shoulder right_elbow right_wrist",
}
_MIDLINE = {"nose": 12, "head": 2, "neck": 23, "pelvis": 58}
_LEFT_SIDE = {
    **{"eye": (2, 10), "ear": (5, 11), "shoulder": (11, 24), "elbow": (15, 40), "wrist": (17, 55)},
    **{"hip": (7, 58), "knee": (8, 80), "ankle": (8, 104)},
    **{"big_toe": (9, 112), "small_toe": (13, 111), "heel": (7, 107)},
}
BODY_PX = {name: (80, y) for name, y in _MIDLINE.items()} | {
    f"{side}_{name}": (80 + sign * x, y)
    for name, (x, y) in _LEFT_SIDE.items()
    for side, sign in [("left", 1), ("right", -1)]
}
GREY_STEP = 6  # an image's brightness counts its frames


@dataclass
class Studio:
    """Writes the files of a recording."""

    folder: Path
    body = np.array([BODY_PX[name] for name in JOINT_NAMES], float)

    def path(self, name):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def calibration(self, *cameras, size=(160, 120), name="calibration.toml", focal=200):
        width, height = size
        tables = [
            f'[table{index}]\nname = "{camera}"\nsize = [{width}.0, {height}.0]\n'
            f"matrix = [[{focal}, 0, {(width - 1) / 2}], [0, {focal}, {(height - 1) / 2}], "
            f"[0, 0, 1]]\ndistortions = [0, 0, 0, 0]\nrotation = [0, {index / 10}, 0]\n"
            "translation = [0, 0, 3]\n"
            for index, camera in enumerate(cameras)
        ]
        self.path(name).write_text("\n".join([*tables, "[metadata]\nerror = 0.0\n"]), "utf-8")
        return self.path(name)

    def person(self, skeleton="BODY_25", shift=0):
        points = [BODY_PX[name] for name in SKELETONS[skeleton].split()]
        return [value for x, y in points for value in (x + shift, y, 0.9)]

    def openpose(self, name, frames, people=None):
        """By default one person, who stands as many pixels to the right as the frame's number."""
        for number in frames:
            rows = [self.person(shift=number)] if people is None else people
            content = {"version": 1.3, "people": [{"pose_keypoints_2d": row} for row in rows]}
            self.path(f"{name}/take2_{number}_keypoints.json").write_text(json.dumps(content))

    def coco(self, name, frames):
        rows = [{"image_id": frame, "keypoints": self.person("COCO-17")} for frame in frames]
        self.path(name).write_text(json.dumps(rows))

    def image(self, number, size=(160, 120)):
        """Grey by its number, with a red top left corner and some texture along the bottom."""
        image = np.full((size[1], size[0], 3), 20 + GREY_STEP * number, np.uint8)
        image[:16, :16] = (255, 0, 0)
        image[-16:] = np.random.default_rng(number // 4).integers(0, 255, (16, size[0], 1))
        return image

    def number_in(self, image):
        return None if image is None else round((image[40:60, 40:60].mean() - 19) / GREY_STEP)

    def images(self, name, frames, size=(160, 120)):
        for number in frames:
            _, data = cv2.imencode(".png", self.image(number, size)[..., ::-1])
            self.path(f"{name}/{number}.png").write_bytes(data.tobytes())

    def video(self, name, count=6, fps=30, size=(160, 120), times=None, rotation=0):
        path = self.path(name)
        options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
        with av.open(str(path), "w", options=options) as container:
            settings = {"preset": "veryfast", "x264-params": "keyint=8:bframes=2:b-adapt=0"}
            stream = container.add_stream("libx264", rate=fps, options=settings)
            stream.codec_context.width, stream.codec_context.height = size
            if rotation:
                stream.set_display_rotation(rotation)
            if times:
                stream.codec_context.time_base = Fraction(1, 1000)
            for number in range(len(times) if times else count):
                frame = av.VideoFrame.from_ndarray(self.image(number, size), format="rgb24")
                if times:
                    frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path / "Aufnahme über 走")


@pytest.fixture(scope="session")
def new_studio(tmp_path_factory):
    """For property tests, each of whose examples needs a folder of its own."""
    return lambda: Studio(tmp_path_factory.mktemp("recording"))
